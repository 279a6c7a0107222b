"""What repair knows at one place in a graph."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from covfuzz.grammar import Node
from covfuzz.grammar.tree import nodes_of
from covfuzz.targets.sdfg.language.affine import ZERO, Affine, Opaque
from covfuzz.targets.sdfg.language.containers import Container, Dimension
from covfuzz.targets.sdfg.language.syntax import GRAMMAR

UNBOUNDED = 4096
"""Stands for the upper bound of what is read from data or changed in a loop."""


@dataclass
class Symbol:
    role: str
    """`fixed` for the whole graph, a `variable`, a loop's `counter`, or a map's `parameter`."""
    low: Affine
    high: Affine
    step: int = 1
    adjustable_range: Node | None = None
    """Until its first use, an iterator's range can be changed to fit that use."""
    is_argument: bool = False


class Access(NamedTuple):
    name: str
    window: list[Dimension]
    update: str | None
    """None for a read, else the write-conflict resolution, which may be empty."""


@dataclass
class Parallel:
    """A map or a consume scope."""

    parameters: list[str]
    declarations: list[Node]
    device: str = ""
    is_consume: bool = False
    accesses: dict[str, list[Access]] = field(default_factory=dict)
    """To containers declared just outside it, by root."""


@dataclass
class Data:
    container: Container
    depth: int
    """How many parallel scopes are around its memory."""
    roots: frozenset[str]
    """The containers whose memory it may mean."""
    is_writable: bool = True
    is_initialized: bool = True
    separated: set[str] = field(default_factory=set)
    """The map parameters that a view itself keeps apart."""
    is_read: bool = False
    """By an earlier statement of the scope that declares it."""
    is_written: bool = False


Box = list[tuple[Affine, Affine]]
"""The first and last index of each dimension."""


class Context:
    def __init__(self, declarations: list[Node], graph: Node, is_nested: bool) -> None:
        self.declarations, self.graph, self.is_nested = declarations, graph, is_nested
        self.data: dict[str, Data] = {}
        self.containers: dict[str, Container] = {}
        self.symbols: dict[str, Symbol] = {}
        self.structures: set[str] = set()
        self.parallels: list[Parallel] = []
        self.written: list[tuple[str, Box]] = []
        """Parts of transients that are certain to have been written by now."""
        self.results: list[str] = []
        """The containers written so far, the latest last."""
        self.is_last_statement = True
        self.device = ""
        self.is_concurrent = False
        """The whole graph runs inside a map."""
        self.iterations = 1

    def add(self, data: Data) -> None:
        self.data[data.container.name] = data
        self.containers[data.container.name] = data.container

    def is_free(self, name: str) -> bool:
        return name not in self.data and name not in self.symbols and name not in self.structures

    def fresh_definition(self, rule: str) -> Node:
        """Of a name that nothing in the graph defines."""
        taken = {node.children[0] for node in nodes_of(self.graph) if node.production.defines}
        definition = GRAMMAR.node(rule)
        definition.children.append(next(n for n in GRAMMAR.names(definition.production) if n not in taken))
        return definition

    @contextmanager
    def scope(self) -> Iterator[None]:
        symbols, data = len(self.symbols), set(self.data)
        iterations = self.iterations
        yield
        self.iterations = iterations
        while len(self.symbols) > symbols:
            self.symbols.popitem()
        for name in self.data.keys() - data - {d.children[0].children[0] for d in self.declarations}:
            del self.data[name], self.containers[name]
            self.written = [entry for entry in self.written if entry[0] != name]

    def is_fixed(self, expression: Affine) -> bool:
        symbols = self.symbols
        return all(term in symbols and symbols[term].role == "fixed" for term in expression.terms)

    def lowest(self, expression: Affine) -> int:
        return self._extreme(expression, 1) if expression.terms else expression.constant

    def highest(self, expression: Affine) -> int:
        return self._extreme(expression, -1) if expression.terms else expression.constant

    def _extreme(self, expression: Affine, sign: int) -> int:
        """Later symbols are bounded by earlier ones, so they are replaced first."""
        total, terms = expression.constant, expression.terms.copy()
        while terms:
            term, factor = terms.popitem() if len(terms) == 1 else self._pop_latest(terms)
            if factor:
                bound = self._bounds(term)[factor * sign < 0]
                total += bound.constant * factor
                for inner, coefficient in bound.terms.items():
                    terms[inner] = terms.get(inner, 0) + coefficient * factor
        return total

    def _pop_latest(self, terms: dict[str, int]) -> tuple[str, int]:
        term = next((t for t in terms if type(t) is Opaque), None) or next(
            name for name in reversed(self.symbols) if name in terms
        )
        return term, terms.pop(term)

    def is_within(self, first: Affine, last: Affine, size: Affine) -> bool:
        return self.lowest(first) >= 0 and self.lowest(size - last) > 0

    def _bounds(self, term: str) -> tuple[Affine, Affine]:
        if type(term) is not Opaque:
            symbol = self.symbols[term]
            return symbol.low, symbol.high
        if term.node.kind == "load":
            return ZERO, Affine(UNBOUNDED)
        # Repair has made the operands of a product or a division non-negative.
        left, right = map(Affine.of, term.node.children)
        lows, highs = (self.lowest(left), self.lowest(right)), (self.highest(left), self.highest(right))
        match term.node.kind:
            case "modulo":
                return ZERO, right - 1
            case "floor_divide":
                return Affine(lows[0] // max(highs[1], 1)), Affine(highs[0] // max(lows[1], 1))
            case "multiply":
                return Affine(lows[0] * lows[1]), Affine(highs[0] * highs[1])
            case "minimum":
                return Affine(min(lows)), left if highs[0] <= highs[1] else right
        return left if lows[0] >= lows[1] else right, Affine(max(highs))
