"""The script that is being written, and the SDFG that a part of it builds."""

import zlib
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from covfuzz.grammar import Node
from covfuzz.targets.sdfg.language.affine import Affine
from covfuzz.targets.sdfg.language.containers import DTYPES, Container, Dimension
from covfuzz.targets.sdfg.language.syntax import Program, name_of, python

Item = TypeVar("Item")


class Place(NamedTuple):
    """The variables of a state, and of the region and the SDFG around it."""

    state: str
    region: str
    graph: str


@dataclass
class Script:
    program: Program
    imports: set[str] = field(default_factory=set)
    lines: list[str] = field(default_factory=list)
    integration: list[str] = field(default_factory=list)
    """Lines that have DaCe fit each nested SDFG into its parent, once the graph is whole."""
    places: list[Place] = field(default_factory=list)
    counters: set[str] = field(default_factory=set)
    """The symbols that the outermost SDFG assigns."""
    has_scopes: bool = False
    _counts: Counter[str] = field(default_factory=Counter)

    @property
    def source(self) -> str:
        """Needs `dace` imported, and leaves the graph in `sdfg`."""
        imports = "".join(f"{line}\n" for line in sorted(self.imports))
        return imports + "\n" * bool(imports) + "\n".join(self.lines) + "\n"

    @property
    def has_regions(self) -> bool:
        return any(place.region != place.graph for place in self.places)

    def variable(self, prefix: str) -> str:
        self._counts[prefix] += 1
        return f"{prefix}_{self._counts[prefix] - 1}"

    def ordered(self, items: list[Item]) -> list[Item]:
        """As the program's `order` seed permutes them. DaCe keeps nodes and edges as they are added."""
        if not (seed := self.program.order):
            return items
        keys = [zlib.crc32(f"{position * seed} {seed}".encode()) for position in range(len(items))]
        return [items[position] for position in sorted(range(len(items)), key=keys.__getitem__)]


@dataclass
class Graph:
    script: Script
    variable: str
    tree: Node
    header: list[str] = field(default_factory=list)
    """Lines that add its symbols and data descriptors."""
    containers: dict[str, Container] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    """DaCe's name for each visible container. Two maps may each declare a `T`, and DaCe has one namespace."""
    used_labels: set[str] = field(default_factory=set)
    symbol_types: dict[str, str] = field(default_factory=dict)

    def add_symbol(self, name: str, dtype: str) -> None:
        if name not in self.symbol_types:
            self.symbol_types[name] = dtype
            self.header.append(f'{self.variable}.add_symbol("{name}", dace.{DTYPES[dtype]})')

    def symbol_object(self, name: str) -> str:
        is_wide = self.symbol_types.get(name) == "i64"
        return f'dace.symbol("{name}"{", dace.int64" * is_wide})'

    def objects(self, sizes: list[Affine]) -> str:
        """A list of expressions over symbol objects, which carry their type as strings do not."""
        return f"[{', '.join(python(size.node(), symbol=self.symbol_object) for size in sizes)}]"

    def subset(self, name: str, window: list[Dimension]) -> str:
        # The language counts from 0 everywhere. An array with an offset counts from 1 in DaCe.
        shift = int("offset" in self.containers[name].attributes)
        slices = [_slice(axis, shift) for axis in window]
        # DaCe cannot parse an index that starts with a space and has `//`, or in DaCe 2 `%`.
        return ("," if any("//" in text or "%" in text for text in slices) else ", ").join(slices)

    def interstate(self, expression: Node) -> str:
        return python(expression, self._interstate_element)

    def _interstate_element(self, element: Node) -> str:
        name = name_of(element)
        if self.containers[name].is_scalar:
            return self.labels[name]
        shift = " + 1" * ("offset" in self.containers[name].attributes)
        return f"{self.labels[name]}[{', '.join(self.interstate(i) + shift for i in element.children[1])}]"


def _slice(axis: Dimension, shift: int) -> str:
    if axis.is_point:
        return str(axis.start + shift)
    return f"{axis.start + shift}:{axis.last + 1 + shift}" + (f":{axis.step}" if axis.step > 1 else "")
