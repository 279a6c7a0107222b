"""The values that a program is run on. They are fixed, so that a program's text decides its verdict."""

import hashlib
from functools import cache

import numpy as np

from covfuzz.targets.shuffle.model import TRIALS, Bits, float_bits
from covfuzz.targets.shuffle.vectors import MAX_LANES, Element, VectorType

_PERIOD = 4093
_COLUMNS = _PERIOD + MAX_LANES
_FIRST_EDGE_TRIAL = 10
_FLOAT_EDGES = (0.0, -0.0, 1.0, -1.0, 2.0, 3.5, -100.0, 127.0, 256.0, np.inf, -np.inf, np.nan)


def input_bits(type_: VectorType, first_lane: int) -> Bits:
    """The lanes of an input that follows `first_lane` other input lanes."""
    start = first_lane % _PERIOD
    return _table(type_.element)[:, start : start + type_.lanes]


@cache
def _table(element: Element) -> Bits:
    """The first trial counts, so that a report is easy to read. The next ones are noise, which tells any
    two lanes apart. The last ones are edge values, which make compares come out equal."""
    digest = hashlib.shake_128(element.name.encode()).digest(TRIALS * _COLUMNS * 8)
    table = np.frombuffer(digest, "<u8").reshape(TRIALS, _COLUMNS).copy()
    table[0] = (np.arange(_COLUMNS, dtype=np.uint64) % 255 + 1) * np.uint64(0x0101010101010101)
    if element.is_float:
        edges = float_bits(element, np.array(_FLOAT_EDGES))
    else:
        top = 1 << element.bits - 1
        edges = np.array([0, 0, 1, 2, 7, 127, 128, 255, top - 1, top, element.all_ones], np.uint64)
    table[_FIRST_EDGE_TRIAL:] = edges[table[_FIRST_EDGE_TRIAL:] % np.uint64(len(edges))]
    return np.asarray(table & np.uint64(element.all_ones))
