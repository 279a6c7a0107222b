"""Index expressions as sums of terms, so that extents compare exactly and bounds can be proved."""

from __future__ import annotations

from collections.abc import Callable

from covfuzz.grammar import Node
from covfuzz.targets.sdfg.language.syntax import number, operation, python, use


class Opaque(str):
    """A term that is not linear in its symbols, such as `i % N`, known by its text."""

    node: Node
    names: frozenset[str]

    def __new__(cls, node: Node) -> Opaque:
        term = super().__new__(cls, python(node))
        term.node = node.copy()
        term.names = frozenset(part.children[0] for part in node.walk() if part.production.uses)
        return term


class Affine:
    __slots__ = ("constant", "terms")

    def __init__(self, constant: int = 0, terms: dict[str, int] | None = None) -> None:
        self.constant = constant
        self.terms = terms or {}

    @staticmethod
    def symbol(name: str) -> Affine:
        return Affine(0, {name: 1})

    @staticmethod
    def of(node: Node) -> Affine:
        kind, children = node.kind, node.children
        if kind == "number":
            return Affine(int(children[0]))
        if kind == "use_symbol":
            return Affine(0, {str(children[0]): 1})
        if kind == "group":
            return Affine.of(children[0])
        if kind != "load":
            left, right = Affine.of(children[0]), Affine.of(children[1])
            if kind in ("add", "subtract"):
                return left.plus(right, 1 if kind == "add" else -1)
            if kind == "multiply" and not (left.terms and right.terms):
                return left * right
            if not left.terms and not right.terms and (right.constant or kind in ("minimum", "maximum")):
                return Affine(_FOLDS[kind](left.constant, right.constant))
        return Affine(0, {Opaque(node): 1})

    def plus(self, other: Affine, factor: int) -> Affine:
        terms = dict(self.terms)
        for term, coefficient in other.terms.items():
            if total := terms.get(term, 0) + coefficient * factor:
                terms[term] = total
            else:
                terms.pop(term, None)
        return Affine(self.constant + other.constant * factor, terms)

    def __add__(self, other: Affine | int) -> Affine:
        return Affine(self.constant + other, self.terms) if isinstance(other, int) else self.plus(other, 1)

    def __sub__(self, other: Affine | int) -> Affine:
        return Affine(self.constant - other, self.terms) if isinstance(other, int) else self.plus(other, -1)

    def __mul__(self, other: Affine) -> Affine:
        if self.terms and other.terms:
            return Affine(0, {Opaque(operation("multiply", self.node(), other.node())): 1})
        return ZERO.plus(self, other.constant) if self.terms else ZERO.plus(other, self.constant)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Affine) and self.constant == other.constant and self.terms == other.terms

    def __str__(self) -> str:
        return python(self.node()) if self.terms else str(self.constant)

    @property
    def is_linear(self) -> bool:
        return not any(type(term) is Opaque for term in self.terms)

    @property
    def names(self) -> set[str]:
        return {name for term in self.terms for name in (term.names if type(term) is Opaque else (term,))}

    def substituted(self, term: str, value: Affine) -> Affine:
        rest = Affine(self.constant, {other: factor for other, factor in self.terms.items() if other != term})
        return rest.plus(value, self.terms.get(term, 0))

    def node(self) -> Node:
        if not self.terms and self.constant >= 0:
            return number(self.constant)
        parts = [(factor, _scaled(term, abs(factor))) for term, factor in self.terms.items()]
        if self.constant:
            parts.append((self.constant, number(abs(self.constant))))
        parts.sort(key=lambda part: part[0] < 0)
        total = parts.pop(0)[1] if parts and parts[0][0] > 0 else number(0)
        for sign, part in parts:
            total = operation("add" if sign > 0 else "subtract", total, part)
        return total


def _scaled(term: str, factor: int) -> Node:
    node = term.node.copy() if type(term) is Opaque else use(term)
    return node if factor == 1 else operation("multiply", number(factor), node)


ZERO, ONE = Affine(0), Affine(1)
_FOLDS: dict[str, Callable[[int, int], int]] = {
    "floor_divide": int.__floordiv__,
    "modulo": int.__mod__,
    "minimum": min,
    "maximum": max,
}
