"""The odds of the grammar's choices: many writes to few tensors, and many ways for them to alias."""

SIZE = 110

_LISTS: dict[str, float] = (
    {"order": 1.2, "allocs": 8, "layout": 0.25, "copies": 0.02}
    | {"argument": 0.35, "readonly": 0.3, "statement": 9, "inner": 1.8, "result": 3.5, "def_tensor": 3}
    | {"carried": 0.6, "parameter": 0.8, "passed": 1.5, "yielded": 1.5, "input": 1.3, "output": 0.2}
    | {"addend": 0.6, "DIMENSION": 0.4, "index": 1.2, "range": 2, "step": 0.2, "mask": 0.25}
)
_CHOICES: dict[str, float] = (
    {"fuzzer": 4, "bottom-up": 1.5}
    | {"assign": 6, "let": 3.5, "print_element": 0.5, "print_tensor": 0.5}
    | {"insert": 5, "fill": 2, "extract_slice": 2.5, "insert_slice": 2.5, "transfer": 1.5, "matmul": 1.5}
    | {"splat": 0.4, "from_elements": 0.3, "generate": 0.3, "clone": 0.4, "concat": 0.4, "pad": 0.4}
    | {"reshape": 0.5, "materialize": 0.1, "like": 3, "number": 2.5}
    | {"for_scope": 2.5, "if": 1.5, "call_closed_scope": 2, "update_scope": 1.5, "generic": 2.5}
    | {"same": 4, "fixed": 3, "i": 1.5, "j": 0.4, "part": 3}
)
WEIGHTS = _LISTS | _CHOICES
