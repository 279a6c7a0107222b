"""Which containers a part of a program reads and writes, by name."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from covfuzz.grammar import Node
from covfuzz.targets.sdfg.language.syntax import name_of

_DESTINATIONS = {"assignment": 0, "copy": 1, "fetch": 0, "reduce": 3, "matmul": 2, "transpose": 1}


class Effects(NamedTuple):
    reads: set[str]
    writes: set[str]


def effects(node: Node) -> Effects:
    found = Effects(set(), set())
    _collect(node, found)
    return found


def destination(node: Node) -> Node | None:
    """The access that a simple statement writes."""
    return node.children[_DESTINATIONS[node.kind]] if node.kind in _DESTINATIONS else None


def _collect(value: Any, found: Effects) -> None:
    if type(value) is list:
        for item in value:
            _collect(item, found)
    elif type(value) is not Node:
        return
    elif value.kind == "use_data":
        found.reads.add(str(value.children[0]))
    elif target := destination(value):
        found.writes.add(name_of(target))
        _collect([target.children[1:], *(child for child in value.children if child is not target)], found)
    elif value.kind == "map":
        _collect(value.children[:3], found)
        _collect_scope(value.children[3], value.children[4], found)
    elif value.kind == "graph":
        _collect_scope(value.children[0], value.children[1], found)
    elif value.kind == "consume":
        _collect_scope([value], value.children[2], found)
        # Consuming empties the stream.
        found.reads.add(name_of(value.children[1]))
        found.writes.add(name_of(value.children[1]))
    elif value.kind == "nested":
        inside = effects(value.children[1])
        for argument in value.children[0]:
            if argument.kind == "data_argument":
                is_read, is_written = directions(name_of(argument), inside)
                found.reads.update([name_of(argument.children[1])] * is_read)
                found.writes.update([name_of(argument.children[1])] * is_written)
    else:
        _collect(value.children, found)


def pointed_at(graph: Node, reference: str) -> set[str]:
    """The containers that `point` sets a reference to."""
    points = (node for node in graph.walk() if node.kind == "point" and name_of(node) == reference)
    return {name_of(point.children[1]) for point in points}


def directions(argument: str, inside: Effects) -> tuple[bool, bool]:
    """Whether an argument of a nested SDFG is an input, and whether an output. An unused one is an input."""
    return argument in inside.reads or argument not in inside.writes, argument in inside.writes


def _collect_scope(declarations: Iterable[Node], body: list[Node], found: Effects) -> None:
    """What the scope declares is hidden, and its views stand for their sources."""
    inside = Effects(set(), set())
    _collect(body, inside)
    for names, outside in zip(inside, found, strict=True):
        for declaration in reversed(list(declarations)):
            if name_of(declaration) in names:
                names.remove(name_of(declaration))
                names.update([name_of(declaration.children[1])] if declaration.kind == "view" else [])
        outside.update(names)
