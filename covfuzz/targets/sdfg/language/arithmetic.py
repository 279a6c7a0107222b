"""Exact arithmetic for the reference interpreter."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from covfuzz.grammar import Node
from covfuzz.target import Rejected
from covfuzz.targets.sdfg.language.containers import DTYPES
from covfuzz.targets.sdfg.language.syntax import ELEMENTS

Number = int | float
Array = np.ndarray[Any, Any]

# Sums of a few hundred such numbers, in any order, are exact in single precision.
_LARGEST = 4096
_FINEST = 16
IDENTITIES = {"sum": 0, "product": 1, "min": 100, "max": 0}
"""Where a reduction starts."""

_COMBINE: dict[str, Callable[[Number, Number], Number]] = {
    "sum": operator.add,
    "product": operator.mul,
    "min": min,
    "max": max,
}
_OPERATORS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "floor_divide": operator.floordiv,
    "modulo": operator.mod,
    "minimum": min,
    "maximum": max,
    "negate": operator.neg,
    "absolute": abs,
    "group": operator.pos,
    "nonzero": bool,
    "not": operator.not_,
    "and": lambda left, right: left and right,
    "or": lambda left, right: left or right,
    "select": lambda chosen, condition, other: chosen if condition else other,
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    ">=": operator.ge,
}


class Undefined(Rejected):
    """The program has no single right result on these inputs."""


class Evaluator:
    """Evaluates every operand, also those that a condition passes over: a tasklet reads all its inputs."""

    def __init__(self, symbol: Callable[[str], int], load: Callable[[Node], tuple[Number, str]]) -> None:
        self._symbol, self._load = symbol, load
        self._dtypes: set[str] = set()
        self._results: list[Number] = []

    def index(self, node: Node) -> int:
        kind, children = node.kind, node.children
        if kind == "number":
            return int(children[0])
        if kind == "use_symbol":
            return self._symbol(children[0])
        if kind == "load":
            result = self._load(node)[0]
            if result < 0:
                raise Undefined("an index reads a negative number")
            return int(result)
        operands = [self.index(child) for child in children]
        if kind in ("floor_divide", "modulo") and (operands[0] < 0 or operands[1] <= 0):
            raise Undefined("C++ and Python divide negative numbers differently")
        return int(exact(_OPERATORS[kind](*operands)))

    def holds(self, condition: Node) -> bool:
        return bool(self.value(condition))

    def value(self, node: Node) -> Number:
        self._dtypes, self._results = set(), []
        result = self._evaluate(node)
        if not self._dtypes.isdisjoint(("u8", "u32")) and min(self._results) < 0:
            raise Undefined("a negative number meets an unsigned one")
        if "f16" in self._dtypes:
            for intermediate in self._results:
                stored(intermediate, "f16")
        return result

    def _evaluate(self, node: Node) -> Number:
        kind, children = node.kind, node.children
        result: Number
        if kind in ELEMENTS:
            result, dtype = self._load(node)
            self._dtypes.add(dtype)
        elif kind in ("number", "use_symbol"):
            result = self.index(node)
        elif kind in ("True", "False"):
            result = kind == "True"
        elif kind == "integer":
            result = self.index(children[0])
            self._dtypes.update(self._load(part)[1] for part in node.walk() if part.kind == "load")
        elif kind == "divide":
            result = self._evaluate(children[0]) / float(children[1])
        elif kind == "cast":
            result = self._evaluate(children[1])
            result = int(result) if children[0].kind.startswith("int") else result
        elif kind == "compare":
            result = _OPERATORS[children[1].kind](self._evaluate(children[0]), self._evaluate(children[2]))
        else:
            result = _OPERATORS[kind](*[self._evaluate(child) for child in children])
        self._results.append(exact(result))
        return result


def exact(value: Number) -> Number:
    if abs(value) > _LARGEST or value * _FINEST % 1:
        raise Undefined(f"{value} could round or overflow")
    return value


def stored(value: Number, dtype: str, conflict: str = "", old: Number | None = None) -> Number:
    """What a container holds after a write, which `conflict` may combine with the old value."""
    if conflict:
        if old is None:
            raise Undefined("a write combines with an uninitialized value")
        if stored(value, dtype) != value:
            raise Undefined("a write could convert before or after it combines")
        value = _combined(conflict, old, value)
    if dtype == "bool":
        return bool(value)
    if dtype[0] == "f":
        if dtype == "f16" and float(np.float16(value)) != value:
            raise Undefined(f"{value} would round in half precision")
        return float(value)
    if dtype[0] == "u" and not 0 <= value < 1 << int(dtype[1:]):
        raise Undefined(f"{value} does not fit {dtype}")
    return int(value)


def _combined(conflict: str, left: Number, right: Number) -> Number:
    if conflict == "product" and not (left and right):
        raise Undefined("a product with zero could overflow in another order")
    return exact(_COMBINE[conflict](left, right))


def reduce(conflict: str, operand: Array, axis: int | None) -> Array:
    def fold(values: Array) -> Number:
        total: Number = IDENTITIES[conflict]
        for value in values:
            total = _combined(conflict, total, value)
        return total

    rows = operand.reshape(1, -1) if axis is None else np.moveaxis(operand, axis, -1)
    return np.array([fold(row) for row in rows.reshape(-1, rows.shape[-1])], object)


def matmul(left: Array, right: Array) -> Array:
    for bound in np.array(abs(left) @ abs(right), object).flat:
        exact(bound)
    return np.array(left @ right, object)


def inputs(dtype: str, count: int, seed: int) -> Array:
    """Small numbers that seldom repeat. Integers are positive, so that they can serve as indices."""
    hashed = (np.arange(1, count + 1, dtype=np.uint32) * np.uint32(0x9E3779B1) + np.uint32(seed)) >> 8
    scrambled = hashed.astype(np.int64) ** 2 >> 16
    if dtype == "bool":
        return np.array(scrambled % 2, bool)
    return np.array(scrambled % 31 / 2 - 4 if dtype[0] == "f" else scrambled % 13 + 1, DTYPES[dtype])
