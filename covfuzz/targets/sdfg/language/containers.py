"""What a declaration declares, and which part of it an access means."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from covfuzz.grammar import Node
from covfuzz.targets.sdfg.language.affine import ONE, ZERO, Affine
from covfuzz.targets.sdfg.language.syntax import ELEMENTS, inner, name_of

DTYPES = {
    "f64": "float64",
    "f32": "float32",
    "f16": "float16",
    "i64": "int64",
    "i32": "int32",
    "i16": "int16",
    "u32": "uint32",
    "u8": "uint8",
    "bool": "bool_",
    "c128": "complex128",
}
"""By the names that NumPy and DaCe share."""
DEVICES = {
    "gpu_global": "gpu",
    "gpu_shared": "gpu",
    "fpga_global": "fpga",
    "fpga_local": "fpga",
    "ddr_bank": "fpga",
    "hbm_banks": "fpga",
}
"""By the attribute that puts a container there."""
BANKS = {"ddr_bank", "hbm_banks"}
SIZE_SPREAD = 2
"""A program is right for each value of a symbol from the declared one to this much more."""


class Dimension(NamedTuple):
    start: Affine
    length: Affine
    """How many elements."""
    step: int = 1
    is_point: bool = False

    @property
    def last(self) -> Affine:
        return self.start.plus(self.length - 1, self.step)


@dataclass
class Container:
    name: str
    kind: str
    """That of its declaration, or `data_argument`."""
    dtype: str
    shape: list[Affine]
    attributes: frozenset[str] = frozenset()
    is_scalar: bool = False
    source: Container | None = None
    """What a view, a reference at first, or an argument stands for."""
    window: list[Dimension] = field(default_factory=list)
    structure: Node | None = None
    is_window: bool = False
    """An argument whose strides are not those of its shape."""

    @property
    def root(self) -> Container:
        return self.source.root if self.source and self.kind == "view" else self

    @property
    def is_transient(self) -> bool:
        return self.kind in ("temp", "stream") or bool(self.structure and self.structure.children[1])

    @cached_property
    def layout(self) -> tuple[list[Affine], Affine]:
        """The strides, and how many elements the buffer has."""
        if self.source and "flat" not in self.attributes:
            pairs = list(zip(self.source.layout[0], self.window, strict=True))
            strides = [stride * Affine(axis.step) for stride, axis in pairs if not axis.is_point] or [ONE]
            return strides, span_of(self.shape, strides)
        column_major = "column_major" in self.attributes
        strides, total = [], Affine(2 if "spaced" in self.attributes else 1)
        for extent in self.shape if column_major else self.shape[::-1]:
            strides.append(total)
            total *= extent + ("padded" in self.attributes)
        return strides if column_major else strides[::-1], total

    @cached_property
    def is_row_major(self) -> bool:
        """Dense, with the last index the fastest."""
        if self.is_window or (self.source and self.source.root.is_window):
            return False
        return self.layout[0] == Container("", "", "", self.shape).layout[0]

    def seen_from_inside(self, arguments: list[Node]) -> Container:
        """An argument, with its shape in the symbols that the nested SDFG is given."""
        shape = [passed_as(extent, arguments) for extent in self.shape]
        assert None not in shape, "repair passes a symbol for every extent"
        inside = Container(self.name, self.kind, self.dtype, [extent for extent in shape if extent])
        inside.attributes = self.source.attributes.intersection(DEVICES) if self.source else frozenset()
        inside.is_scalar, inside.is_window = self.is_scalar, not self.is_row_major
        return inside

    @property
    def whole(self) -> list[Dimension]:
        return [Dimension(ZERO, extent, 1, self.is_scalar) for extent in self.shape]


def span_of(shape: list[Affine], strides: list[Affine]) -> Affine:
    """How many elements lie between the first and the last, both included."""
    return sum((stride * (extent - 1) for stride, extent in zip(strides, shape, strict=True)), ONE)


def dimensions(access: Node, container: Container) -> list[Dimension]:
    if access.kind == "whole":
        return container.whole
    if access.kind in ELEMENTS:
        return [Dimension(Affine.of(index), ONE, 1, True) for index in access.children[1]]
    return [dimension(piece) for piece in access.children[1]]


def dimension(piece: Node) -> Dimension:
    start = Affine.of(piece.children[0])
    if piece.kind == "at":
        return Dimension(start, ONE, 1, True)
    length, step = Affine.of(piece.children[1]) - start, inner(piece.children[2], 1, int)
    return Dimension(start, length if step == 1 else Affine(-(-length.constant // step)), step)


def long_extents(window: list[Dimension]) -> list[Affine]:
    """The shape once dimensions of one element are dropped, which is how DaCe matches two subsets."""
    return [axis.length for axis in window if axis.length != ONE]


def declared(node: Node, visible: Mapping[str, Container]) -> Iterator[Container]:
    """The containers that a declaration or an argument makes."""
    kind, children = node.kind, node.children
    name = name_of(node)
    if kind in ("view", "reference", "data_argument"):
        source = visible[name_of(children[1])]
        window = dimensions(children[1], source)
        shape = [axis.length for axis in window if not axis.is_point]
        is_flat = kind == "view" and bool(children[2])
        shape = [Container("", "", "", shape).layout[1]] if is_flat else shape
        is_scalar = not shape and kind == "data_argument"
        attributes = frozenset(["flat"] if is_flat else [])
        yield Container(name, kind, source.dtype, shape or [ONE], attributes, is_scalar, source, window)
    elif kind == "structure":
        for member in children[2]:
            container = next(declared(member, visible))
            container.structure = node
            yield container
    elif kind == "table":
        yield Container(name, kind, children[1].kind, [Affine(len(children[2]))])
    elif kind in ("scalar", "stream"):
        yield Container(name, kind, children[1].kind, [ONE], is_scalar=kind == "scalar")
    elif kind in ("array", "temp", "member"):
        extents = children[2].children[0] if kind == "array" else inner(children[2], [])
        attributes = frozenset(attribute.kind for attribute in (children[3] if kind != "member" else ()))
        shape = [Affine.of(extent) for extent in extents]
        yield Container(name, kind, children[1].kind, shape or [ONE], attributes, not shape)


def passed_as(outer: Affine, arguments: list[Node]) -> Affine | None:
    """An outer expression in the symbols of a nested SDFG, if one of them is passed it up to a constant."""
    if not outer.terms:
        return outer
    for argument in arguments:
        if argument.kind == "symbol_argument":
            difference = outer - Affine.of(argument.children[1])
            if not difference.terms:
                return Affine.symbol(name_of(argument)) + difference
    return None


def consumed_element(consume: Node, stream: Container) -> Container:
    return Container(name_of(consume), "temp", stream.dtype, [ONE], is_scalar=True)
