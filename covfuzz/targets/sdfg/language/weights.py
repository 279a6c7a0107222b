"""The odds of the grammar's rules. Common constructs are frequent, and every other one stays possible."""

_SHAPE_OF_PROGRAMS = {
    "setting": 0.3,
    "global_declaration": 2.2,
    "inner_declaration": 0.3,
    "local_declaration": 0.25,
    "top_block": 1.9,
    "inner_block": 0.6,
    "block": 1.4,
    "statement": 1.9,
    "scoped_statement": 0.45,
    "extra_range": 0.45,
    "argument": 0.9,
    "member": 0.7,
    "index": 0.45,
    "slice": 0.7,
}
_DECLARATIONS = {
    "array": 5,
    "temp": 4.5,
    "symbol": 1.5,
    "scalar": 0.6,
    "view": 1.2,
    "constant": 0.3,
    "table": 0.25,
    "reference": 0.3,
    "stream": 0.45,
    "structure": 0.15,
    "shape": 2.5,
    "attribute": 0.2,
    "flat": 0.5,
    "layout": 3,
    "storage": 2,
    "lifetime": 1.5,
    "offset": 0.4,
    "dtype.f64": 12,
    "dtype.i32": 4,
    "dtype.i64": 2,
    "f16": 0.15,
    "c128": 0.15,
    "i16": 0.5,
    "u8": 0.4,
    "u32": 0.4,
}
_CONTROL_FLOW = {
    "state": 12,
    "inner_state": 20,
    "control": 6.5,
    "let": 1.3,
    "set": 0.4,
    "for_scope": 2.4,
    "if": 1.5,
    "plain_region": 0.15,
    "leave": 0.4,
    "point": 0.3,
    "alternative": 0.2,
    "extra_guard": 0.1,
    "ordered": 0.15,
    "bottom_tested": 0.1,
    "down": 0.035,
    "step": 0.2,
}
_DATAFLOW = {
    "assignment": 1,
    "compound": 4.5,
    "scoped_assignment": 14,
    "map_scope": 3.5,
    "copy": 1.6,
    "fetch": 0.4,
    "tasklet": 0.4,
    "nested_closed_scope": 1.6,
    "library_node": 0.6,
    "consume_scope": 0.12,
    "pipe": 1.4,
    "map_pipe": 1.2,
    "reduce": 2,
    "=": 14,
    "+=": 3,
    "*=": 0.4,
    "minimum_update": 0.4,
    "maximum_update": 0.4,
    "guard": 0.1,
    "accumulation": 0.1,
    "schedule": 0.25,
    "generator_habit": 0,
    "tuned_schedule": 0.5,
    "data_argument": 3,
    "unnamed": 0.5,
    "subscript": 0.12,
}
_EXPRESSIONS = {
    "index_term": 9,
    "index_atom": 25,
    "index_atom.number": 9,
    "use_symbol": 12,
    "index_atom.group": 0.6,
    "index_atom.minimum": 0.3,
    "index_atom.maximum": 0.2,
    "index_atom.load": 0.8,
    "value_term": 3.5,
    "value.add": 1.3,
    "value.subtract": 0.4,
    "value_atom": 10,
    "divide": 0.3,
    "value_atom.number": 10,
    "element": 45,
    "truth": 1.5,
    "conjunction": 12,
    "test": 10,
    "compare": 8,
}
_COMMON = _SHAPE_OF_PROGRAMS | _DECLARATIONS | _CONTROL_FLOW | _DATAFLOW | _EXPRESSIONS

FOR_VALIDATION = _COMMON | {"apply": 0, "fault": 1 / 3, "broken_rule": 7, "rewiring": 1.5, "region": 0.6}
FOR_VALIDATION |= {
    "via": 0,
    "optimized_build": 0,
    "setting": 0.6,
    "check": 2.5,
    "place": 3,
    "attribute": 0.35,
}

FOR_SERIALIZATION = _COMMON | {
    "apply": 0,
    "fault": 0,
    "check": 0,
    "optimized_build": 0,
    "region": 0.6,
    "attribute": 0.35,
}

_NOT_ON_THE_HOST = dict.fromkeys(("device_storage", "gpu", "fpga", "c128"), 0.0)
FOR_RUNNING = (
    _COMMON
    | _NOT_ON_THE_HOST
    | {"apply": 0, "fault": 0, "check": 0, "via": 0, "transient": 50, "option": 0.5}
)

FOR_SIMPLIFICATION = {"apply": 0.7, "top_block": 3, "control": 9, "let": 2, "set": 1.5, "if": 2}
"""On top of `FOR_RUNNING`. Most of simplify's passes work on states, edges and symbols."""

FOR_CODE_GENERATION = {"setting": 0.8, "generator_habit": 4, "optimized_build": 0.6, "attribute": 0.7}
FOR_CODE_GENERATION |= {"schedule": 0.7, "tuned_schedule": 4, "accumulation": 0.4, "local_declaration": 0.6}
FOR_CODE_GENERATION |= {"storage": 5, "zeroed": 2, "nested_closed_scope": 2.5, "set": 0.15, "down": 0.015}
"""On top of `FOR_RUNNING`: what only the code generator looks at."""
