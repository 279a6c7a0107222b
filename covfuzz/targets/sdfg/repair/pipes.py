"""`pipe` is how the generator asks for a statement that consumes what the one before it produces."""

from collections.abc import Iterator

from covfuzz.grammar import Node
from covfuzz.targets.sdfg.language.effects import destination
from covfuzz.targets.sdfg.language.syntax import ELEMENTS, GRAMMAR, number
from covfuzz.targets.sdfg.repair.accesses import UNNAMED

_ACCESSES = (*ELEMENTS, "whole", "part")


def without_pipes(statements: list[Node]) -> Iterator[Node]:
    for node in statements:
        if node.kind in ("pipe", "map_pipe"):
            *earlier, producer = without_pipes(node.children[:1])
            consumer, *later = without_pipes(node.children[1:])
            _connect(producer, consumer)
            yield from (*earlier, producer, consumer, *later)
        else:
            yield node


def _connect(producer: Node, consumer: Node) -> None:
    if producer.kind == consumer.kind == "map":
        rank = min(len(producer.children[2]), len(consumer.children[2]))
        del producer.children[2][rank:], consumer.children[2][rank:]
    for assignment in _assignments(producer)[-1:]:
        assignment.children[1] = GRAMMAR.node("update.=")
    for assignment in [] if _accesses(consumer, written=False) else _assignments(consumer)[-1:]:
        assignment.children[2] = GRAMMAR.node("element.load", GRAMMAR.node("unnamed", UNNAMED), [number(0)])
    for access in [*_accesses(producer, written=True)[-1:], *_accesses(consumer, written=False)[:1]]:
        if access.kind not in ELEMENTS:
            access.become(GRAMMAR.node("whole", access.children[0]))
        access.children[0] = GRAMMAR.node("unnamed", UNNAMED)


def _assignments(statement: Node) -> list[Node]:
    return [node for node in statement.walk() if node.kind == "assignment"]


def _accesses(statement: Node, written: bool) -> list[Node]:
    """Of a nested SDFG, its arguments. Not the reads inside an index."""
    scope = statement.children[0] if statement.kind == "nested" else [statement]
    nodes = [node for part in scope for node in part.walk()]
    targets = {id(destination(node)) for node in nodes}
    accesses = [n for n in nodes if n.kind in _ACCESSES and n.production.rule != "index_atom"]
    return [access for access in accesses if (id(access) in targets) == written or statement.kind == "nested"]
