"""Declares what a `set` or a `point` needs. The binder gives it some name, but mostly one of another kind."""

from covfuzz.grammar import Node
from covfuzz.grammar.tree import nodes_of
from covfuzz.targets.sdfg.language.syntax import GRAMMAR, name_of, number, use
from covfuzz.targets.sdfg.repair.context import Context

_CONTROL = ("for", "if", "plain_region", "set", "point")
_SETTABLE = ("let", "symbol", "symbol_argument")


def provide_for_updates(context: Context, blocks: list[Node]) -> None:
    nodes = [node for block in blocks if block.kind in _CONTROL for node in nodes_of(block)]
    assigned = {name_of(node) for node in nodes if node.kind == "set"}
    if assigned:
        settable = (node for node in nodes_of(context.graph) if node.kind in _SETTABLE)
        if not assigned <= set(map(name_of, settable)):
            blocks.insert(0, GRAMMAR.node("let", context.fresh_definition("def_symbol_variable"), number(1)))
    declarations = context.declarations
    point = next((node for node in nodes if node.kind == "point"), None)
    arrays = [node for node in declarations if node.kind == "array"]
    if point and arrays and not any(node.kind == "reference" for node in nodes_of(context.graph)):
        first = GRAMMAR.node("whole", use(name_of(arrays[-1]), "data"))
        declarations.append(GRAMMAR.node("reference", context.fresh_definition("def_data"), first))
