"""The odds of the grammar's choices: mostly integer expressions, on a few work-items."""

SIZE = 70

WEIGHTS: dict[str, float] = (
    {"definition*": 2.5, "step*": 2, "declaration*": 0.15, "statement*": 0.4, "width*": 1.3}
    | {"line": 12, "box": 0.5, "edges": 6, "small": 2, "arange": 0.3}
    | {"declaration": 5, "variable": 6, "member*": 1.5, "expression*": 1.5, "local": 3}
    | {"statement": 5, "publish": 0.7, "barrier": 0.25, "all_dead": 0.3, "all_if": 0.4, "all_function": 0.2}
    | {"all_loop_scope": 0.5, "assign": 2, "update": 4, "loop_scope": 1.5, "switch": 0.4, "function": 0.6}
    | {"dead": 0.9, "atomically": 0.6, "block_scope*": 0.5, "jump*": 0.5, "exit*": 0.5, "plain": 2}
    | {
        "stored": 6,
        "value": 12,
        "input": 4,
        "constant": 1.3,
        "read": 2.5,
        "operation": 3.6,
        "rearrangement": 0.6,
    }
    | {
        "id": 0.3,
        "x": 6,
        "call": 0.2,
        "neighbour": 0.12,
        "number": 2,
        "table": 2,
        "lowest": 0.5,
        "highest": 0.5,
    }
    | {"apply1": 1.5, "apply2": 8, "apply3": 1.3, "cast": 0.8, "upsample": 0.2, "bits": 0.1, "mask": 0.2}
    | {"default": 6}
    | dict.fromkeys(("xor", "and", "or", "add", "sub", "mul", "shl", "shr", "not", "neg"), 2)
    | dict.fromkeys(("fabs", "floor", "ceil", "trunc", "rint", "round", "fmin", "fmax", "copysign"), 0.25)
    | {"fma": 0.4, "mul24": 0.5, "mad24": 0.5}
    | {"int": 2, "uint": 2, "float": 0.8, "double": 0.5, "x2": 2, "x4": 3, "x16": 0.5}
)
