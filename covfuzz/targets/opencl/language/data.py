"""The data generators. A value depends on its place alone, so a smaller launch sees the same data."""

import hashlib
import math
import struct
from functools import cache, lru_cache
from typing import Any, NamedTuple

from covfuzz.targets.opencl.language.floats import narrow
from covfuzz.targets.opencl.types import Element, Type

MOST_ITEMS = 64

Value = list[list[Any]]
"""For each lane, the number that each work-item has there."""


class Data(NamedTuple):
    generator: str
    seed: str

    def value(self, type_: Type, name: str, items: int) -> Value:
        return [_column(self, type_.element, name, lane)[:items] for lane in range(type_.lanes)]


@lru_cache(maxsize=8192)
def _column(data: Data, element: Element, name: str, lane: int) -> list[Any]:
    noise = hashlib.shake_128(f"{data.seed} {name} {lane}".encode()).digest(10 * MOST_ITEMS)
    draws = list(struct.iter_unpack("<Hq", noise))
    numbers: list[Any]
    if data.generator == "arange":
        numbers = list(range(lane, lane + MOST_ITEMS))
    elif data.generator == "small":
        numbers = [choice % 21 - (8 if element.is_signed else 0) for choice, _ in draws]
    else:
        edges = _edges(element) if data.generator == "edges" else ()
        numbers = [
            edges[(choice >> 2) % len(edges)] if edges and choice & 3 else _any(element, choice >> 2, bits)
            for choice, bits in draws
        ]
    return narrow(element, map(float, numbers)) if element.is_float else element.wrap(numbers)


def _any(element: Element, choice: int, bits: int) -> float:
    """Of any magnitude, and often of full width."""
    if element.is_float:
        return math.ldexp(bits, choice % 48 - 68)
    return bits >> 64 - min(choice % (2 * element.bits) + 1, element.bits)


@cache
def _edges(element: Element) -> list[Any]:
    if element.is_float:
        powers = [2.0**power for power in (7, 8, 15, 16, 23, 24, 31, 32, 52, 63, 64)]
        halves = [0.0, 0.0, 0.5, 1.0, 1.5, 2.5, 0.5 - 2.0**-25, 127.5, 255.5, math.inf]
        return [*(sign * number for number in halves + powers for sign in (1, -1)), math.nan]
    extremes = [0, 1, 2, -1, -2, *(((1 << element.bits - 1) + step) for step in (-2, -1, 0, 0, 1))]
    powers = [1 << power for power in (3, 4, 5, 6, 7, 8, 15, 16, 23, 24, 31, 32) if power < element.bits]
    near = [number for power in powers for number in (power - 1, power, -power)]
    return extremes * (len(near) // len(extremes)) + near
