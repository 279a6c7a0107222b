"""Programs of one expression. Most bugs need no more, and the reducer cannot carry a type upwards."""

from collections.abc import Iterator

from covfuzz.grammar import Grammar, Node
from covfuzz.targets.opencl.language.builder import Builder
from covfuzz.targets.opencl.language.data import MOST_ITEMS
from covfuzz.targets.opencl.language.repair import repair, type_node
from covfuzz.targets.opencl.types import Type

_MOST = 32
_READS = ("stored_value", "neighbour")
_INPUTS = 4


def lone_expression(grammar: Grammar, expression: Node, type_: Type) -> Node:
    """A program that stores it, for as many edge values as a launch can have."""
    program = grammar.parse(f"opencl 1 int v0 = in 0 gsize {MOST_ITEMS} lsize 1 data edges 0")
    program.children[0][0].children[::2] = type_node(grammar, type_), expression
    repair(grammar, program)
    return program


def shortcuts(grammar: Grammar, program: Node) -> Iterator[Node]:
    """Each operation alone on inputs, and then each whole expression, the inner ones first."""
    typed = Builder(program).typed
    expressions = {id(part.node) for part in typed}

    def on_inputs(node: Node, is_alone: bool) -> Node:
        copy, count = node.copy(), 0
        pairs = list(zip(node.walk(), copy.walk(), strict=True))
        for old, new in pairs[1:]:
            if old.kind in _READS or (is_alone and id(old) in expressions):
                new.become(grammar.node("input", "0"))
        for part in copy.walk():
            if part.kind == "input" and is_alone:
                part.children[0], count = str(count % _INPUTS), count + 1
        return copy

    operations = [p for p in typed if p.node.production.rule in ("operation", "compare", "rearrangement")]
    operations.sort(key=lambda part: part.node.kind == "cast")
    candidates = {
        f"{part.type} {node}": (node, part.type)
        for is_alone in (True, False)
        for part in operations
        for node in [on_inputs(part.node, is_alone)]
    }
    for node, type_ in list(candidates.values())[:_MOST]:
        yield lone_expression(grammar, node, type_)
