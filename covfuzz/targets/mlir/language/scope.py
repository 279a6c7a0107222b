"""Resolves the operands of a statement. In repair, a name that does not fit gives way to one that does."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from dataclasses import dataclass, field

from covfuzz.grammar import Node
from covfuzz.targets.mlir.language.operands import Condition, Index, Place, Range, Scalar, Slice
from covfuzz.targets.mlir.language.values import Counter, Shape, Type, Value

_LATEST = 3
"""Repair picks among this many of the latest values, so that statements work on each other's results."""


class Misfit(Exception):
    """The program is ill typed at this name."""

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(f"{name} {cause}")
        self.name = name


@dataclass
class Scope:
    repairs: bool
    mentions: list[tuple[Node, Value]]
    """Of the whole program: each definition and use so far."""
    values: dict[str, Value] = field(default_factory=dict)
    counters: tuple[Counter, ...] = ()

    def inner(self, counter: Counter | None = None) -> Scope:
        counters = (*self.counters, counter) if counter else self.counters
        return Scope(self.repairs, self.mentions, dict(self.values), counters)

    def pick(self, use: Node, fits: Callable[[Shape], bool] | None = None, need: str = "") -> Value:
        value = self.values.get(use.children[0])
        if not value or (fits and not fits(value.type.shape)):
            name = use.children[0]
            suitable = [known for known, its in self.values.items() if not fits or fits(its.type.shape)]
            if not (self.repairs and suitable):
                raise Misfit(
                    name, f"is {list(value.type.shape)}, but {need}" if value else "names no tensor here"
                )
            use.children[0] = suitable[-1 - zlib.crc32(name.encode()) % min(len(suitable), _LATEST)]
            value = self.values[use.children[0]]
        self.mentions.append((use, value))
        return value

    def pick_shaped(self, use: Node, shape: Shape) -> Value:
        return self.pick(use, shape.__eq__, f"must be {list(shape)}")

    def type(self, node: Node) -> Type:
        if node.kind == "like":
            return self.pick(node.children[0]).type
        shape, dynamic = zip(*map(read_number, node.children[0]), strict=True)
        return Type(shape, dynamic)

    def scalar(self, node: Node) -> Scalar:
        if node.kind == "number":
            return Scalar(int(node.children[0]))
        use, place, *addend = node.children
        return Scalar(int(addend[0]) if addend else 0, self.place(use, place))

    def condition(self, node: Node) -> Condition:
        if node.kind == "in_trip":
            return Condition(int(node.children[0]), self.counters[-1] if self.counters else None)
        return Condition(node.kind == "false")

    def place(self, use: Node, place: Node) -> Place:
        tensor = self.pick(use)
        return Place(tensor, self.indices(place, tensor.type.shape))

    def indices(self, place: Node, bounds: Shape) -> list[Index]:
        given = [self._index(node, bound) for node, bound in zip(place.children[0], bounds, strict=False)]
        return given + [Index(bound) for bound in bounds[len(given) :]]

    def slice(self, use: Node, ranges: Node) -> Slice:
        tensor, nodes = self.pick(use), ranges.children[0]
        parts = whole_ranges(tensor.type)
        for dimension, (node, size) in enumerate(zip(nodes, tensor.type.shape, strict=False)):
            if node.kind == "single":
                parts[dimension] = Range(self._index(node.children[0], size), 1, is_dropped=True)
            elif node.kind == "part":
                offset, length, step = node.children
                count, is_dynamic = read_number(length)
                count = min(count, size)
                stride = fitting_step(step, count, size)
                index = self._index(offset, size - (count - 1) * stride)
                parts[dimension] = Range(index, count, stride, is_dynamic)
        parts[-1].is_dropped &= not all(part.is_dropped for part in parts)
        return Slice(tensor, parts)

    def _index(self, node: Node, bound: int) -> Index:
        if node.kind == "fixed":
            number, is_dynamic = read_number(node.children[0])
            return Index(bound, number, is_dynamic=is_dynamic)
        depth = 1 if node.kind == "i" else 2
        return Index(bound, counter=self.counters[-depth] if len(self.counters) >= depth else None)


def read_number(text: str) -> tuple[int, bool]:
    """The number, and whether it is hidden."""
    return int(text.lstrip("?")), text[0] == "?"


def whole_ranges(type_: Type) -> list[Range]:
    return [Range(Index(1), size, is_dynamic=hidden) for size, hidden in zip(*type_, strict=True)]


def fitting_step(step: list[Node], count: int, size: int) -> int:
    wanted = int(step[0].children[0]) if step else 1
    return min(wanted, (size - 1) // (count - 1)) if count > 1 else wanted
