"""Vector types, and how the language spells them."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from covfuzz.errors import UsageError
from covfuzz.grammar import Node

MAX_LANES = 64
_FLOATS = {"f16": "half", "bf16": "bfloat", "f32": "float", "f64": "double"}
_LENGTH_SCALES = {"same": 1, "doubled": 2, "halved": 0.5, "quadrupled": 4, "quartered": 0.25}


class Element(NamedTuple):
    name: str
    """As the language spells it: `i7`, `bf16`."""
    bits: int
    is_float: bool

    def __str__(self) -> str:
        return _FLOATS.get(self.name, self.name)

    @property
    def all_ones(self) -> int:
        return (1 << self.bits) - 1

    @property
    def as_integer(self) -> Element:
        return element_named(f"i{self.bits}")

    @property
    def in_memory(self) -> Element:
        """What holds it in memory: LLVM leaves the padding bits of other widths undefined."""
        bits = max(8, 1 << (self.bits - 1).bit_length())
        return self if bits == self.bits else element_named(f"i{bits}")


@cache
def element_named(name: str) -> Element:
    return Element(name, int(name.lstrip("ibf")), name in _FLOATS)


def parse_element(name: str) -> Element:
    """An element type that the user typed."""
    if name not in _FLOATS and name not in (f"i{bits}" for bits in range(1, 65)):
        raise UsageError(f"unknown --type {name}: choose i1 to i64, {', '.join(_FLOATS)}")
    return element_named(name)


I1, I8, I32, F32 = map(element_named, ("i1", "i8", "i32", "f32"))


class VectorType(NamedTuple):
    element: Element
    lanes: int
    is_scalar: bool = False

    def __str__(self) -> str:
        return str(self.element) if self.is_scalar else f"<{self.lanes} x {self.element}>"

    @property
    def bits(self) -> int:
        return self.lanes * self.element.bits

    def of(self, element: Element) -> VectorType:
        return VectorType(element, self.lanes, self.is_scalar)

    def recut(self, element: Element) -> VectorType | None:
        """The same bits as lanes of `element`, if that is possible."""
        lanes, rest = divmod(self.bits, element.bits)
        return VectorType(element, lanes) if not rest and lanes <= MAX_LANES else None


def scalar_type(element: Element) -> VectorType:
    return VectorType(element, 1, is_scalar=True)


def read_element(node: Node) -> Element:
    return element_named(node.children[0] if node.children else node.kind)


def read_type(size: Node, element_node: Node) -> VectorType:
    element = read_element(element_node)
    lanes = int(size.children[0]) if size.children else int(size.kind[1:]) // element.in_memory.bits
    return VectorType(element, min(lanes, MAX_LANES))


def read_length(length: Node, source_lanes: int) -> int:
    """The lanes of a shuffle's result."""
    if length.children:
        return int(length.children[0])
    return min(max(int(source_lanes * _LENGTH_SCALES[length.kind]), 1), MAX_LANES)
