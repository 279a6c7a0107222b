"""What tells one wrong result from another: the ways in which the program's tensors can alias."""

from itertools import combinations

from covfuzz.grammar import Node
from covfuzz.targets.mlir.language.nodes import blocks_of, header_of, name_of, results_of, yields_of

# A construct has the traits of the plainer ones that it can stand in for, so their bugs explain its own.
_TRAITS = {
    "for": ("loop",),
    "while": ("loop", "while"),
    "forall": ("forall", "slice"),
    "if": ("branch",),
    "select": ("branch",),
    "call": ("call",),
    "update": ("slice",),
    "extract_slice": ("slice",),
    "insert_slice": ("slice",),
    "collapse": ("reshape",),
    "expand": ("reshape",),
    "reshape": ("reshape",),
    "cast": ("cast",),
    "empty": ("empty",),
    "constant": ("unwritable",),
    "readonly": ("unwritable",),
    "generic": ("generic",),
    "reduce": ("reduce",),
    "matmul": ("matmul",),
    "transfer": ("transfer",),
    "materialize": ("materialize",),
    "pad": ("pad",),
    "concat": ("concat",),
    "generate": ("generate",),
    "clone": ("clone",),
    "identity-layout-map": ("identity layout",),
    "copy-before-write": ("copy-before-write",),
}
_NEW_BUFFERS = ("splat", "constant", "empty", "from_elements", "generate", "clone", "concat", "pad")
_UNWRITABLE = 0

_Origins = dict[str, set[int]]
"""By name, the buffers that a tensor would be in if nothing were copied: each is the id of a node."""


def traits(tree: Node) -> set[str]:
    """Reduction replaces each construct by a plainer one where it can, so those that remain matter."""
    found = {trait for node in tree.walk() for trait in _TRAITS.get(node.kind, ())}
    _trace(tree.children[2], {name_of(node.children[0]): _own(node) for node in tree.children[1]}, found)
    return found


def _own(node: Node) -> set[int]:
    is_unwritable = node.kind == "constant" or (node.kind in ("argument", "parameter") and node.children[2])
    return {id(node), _UNWRITABLE} if is_unwritable else {id(node)}


def _trace(statements: list[Node], origins: _Origins, found: set[str]) -> None:
    for statement in statements:
        if not (names := results_of(statement)):
            continue
        operation = statement.children[1]
        if blocks_of(statement):
            results = _through_blocks(statement, origins, found)
        elif operation.kind in _NEW_BUFFERS:
            results = [_own(operation)]
        elif operation.kind == "generic":
            results = [origins[name_of(output.children[0])] for output in operation.children[1]]
        else:
            parts = operation.children[0] if operation.kind == "again" else operation.children
            uses = [
                origins[name_of(part)] for part in parts if isinstance(part, Node) and part.production.uses
            ]
            results = [set().union(*uses) if operation.kind in ("again", "select") else uses[-1]] * len(names)
        origins.update(zip(names, results, strict=False))


def _through_blocks(statement: Node, origins: _Origins, found: set[str]) -> list[set[int]]:
    """The origins of its results. What it lets out of its blocks is among the traits."""
    kind, header = statement.children[1].kind, header_of(statement)
    initial = {id(node): origins[name_of(node.children[1])] for node in header}
    visible = set().union(*origins.values(), initial) - {_UNWRITABLE}
    results = [set() if kind == "call" else set(start) for start in initial.values()]
    for block in blocks_of(statement):
        inner = origins | {name_of(node.children[0]): _own(node) for node in header}
        _trace(block.children[0], inner, found)
        yields = [inner[name_of(use)] for use in yields_of(block)]
        results += [set() for _ in yields[len(results) :]]
        for result, buffers in zip(results, yields * (kind != "update"), strict=False):
            result.update(*(initial.get(buffer, {buffer}) for buffer in buffers))
        holder = _TRAITS[kind][0]
        if holder in ("loop", "call") and any(_UNWRITABLE in buffers for buffers in yields):
            found.add(f"{holder} yields what is unwritable")
        if any((a & b) - {_UNWRITABLE} for a, b in combinations(yields, 2)):
            found.add(f"{holder} yields one buffer twice")
        if holder in ("loop", "forall") and any(
            (b & visible) - {own} for own, b in zip(initial, yields, strict=False)
        ):
            found.add(f"{holder} yields another's buffer")
    return results
