"""The notable constructs of a program. They tell apart bugs that have the same symptom."""

from covfuzz.grammar import Node

# Constructs that take the same path through DaCe share a trait, so that one bug is not split up.
_KINDS = {
    "alias": ("view",),
    "reference": ("reference",),
    "stream": ("stream",),
    "structure": ("structure",),
    "table": ("table",),
    "layout": ("column_major", "padded", "spaced"),
    "offset": ("offset",),
    "storage": ("register", "thread_local", "heap", "aligned", "zeroed"),
    "lifetime": ("state_lifetime", "sdfg_lifetime", "global_lifetime", "persistent"),
    "half": ("f16",),
    "boolean": ("bool", "True", "False"),
    "conflict resolution": ("+=", "*=", "minimum_update", "maximum_update", "accumulation"),
    "conditional write": ("guard",),
    "subscript": ("subscript",),
    "step": ("step",),
    "descending": ("down",),
    "division": ("floor_divide", "modulo"),
    "extremum": ("minimum", "maximum"),
    "nested": ("nested",),
    "library node": ("reduce", "matmul", "transpose"),
    "copy": ("copy", "fetch"),
    "assignment on an edge": ("let", "set"),
    "loop": ("for",),
    "branch": ("if", "leave"),
    "region": ("region", "plain_region"),
    "empty memlet": ("ordered",),
    "symbol objects": ("symbol_objects",),
    "implicit symbols": ("implicit_symbols",),
    "direct edges": ("direct_edges",),
    "function settings": ("inline_functions", "functions_by_name", "separate_functions"),
    "optimized": ("optimized_build",),
}
_TRAITS = {kind: trait for trait, kinds in _KINDS.items() for kind in kinds}


def traits(tree: Node) -> set[str]:
    found = {_TRAITS[node.kind] for node in tree.walk() if node.kind in _TRAITS}
    # Every program has the traits of one that has none, which would hide all others.
    return found or {"plain"}
