"""Tensors, their types, and the state of the reference as it runs."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
"""Integers, with NaN for unspecified contents. It spreads to all that is computed from them."""
Shape = tuple[int, ...]


class Type(NamedTuple):
    """Every size is known here, also one that MLIR sees as `?`."""

    shape: Shape
    dynamic: tuple[bool, ...]

    @classmethod
    def static(cls, shape: Shape) -> Type:
        return cls(shape, (False,) * len(shape))

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return prod(self.shape)

    def __str__(self) -> str:
        return _spelled(self)


@cache
def _spelled(type_: Type) -> str:
    return (
        f"tensor<{''.join('?x' if hidden else f'{size}x' for size, hidden in zip(*type_, strict=True))}i32>"
    )


@dataclass(eq=False)
class Value:
    name: str
    type: Type

    def __str__(self) -> str:
        return self.name


@dataclass(eq=False)
class Counter:
    """Of a loop: it goes from 0 to below `trips`."""

    name: str
    trips: int


@dataclass
class State:
    tensors: dict[Value, Array] = field(default_factory=dict)
    counters: dict[Counter, int] = field(default_factory=dict)
    printed: list[tuple[str, Array]] = field(default_factory=list)
    """Each with a label for people."""

    def __getitem__(self, value: Value) -> Array:
        return self.tensors[value]

    def bind(self, values: Iterable[Value], arrays: Iterable[Array]) -> None:
        self.tensors.update(zip(values, arrays, strict=True))


def counting(first: int, shape: Shape) -> Array:
    return np.arange(first, first + prod(shape), dtype=np.float64).reshape(shape)


def dense(array: Array) -> str:
    return f"dense<{array.astype(int).tolist()}>"


def joined(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def typed(values: list[Value]) -> str:
    return f"{joined(values)} : {joined(value.type for value in values)}"


def vector_type(shape: Shape, element: str = "i32") -> str:
    return f"vector<{'x'.join(map(str, shape))}x{element}>"
