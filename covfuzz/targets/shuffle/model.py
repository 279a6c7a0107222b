"""What LLVM's language reference says that each instruction gives, bit for bit, on all trials at once.

A lane is `unknown` where the reference allows more than one result: poison, undef, and the payload of a
computed NaN. Unknown spreads as poison does, which is the most that any of them can do.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covfuzz.targets.shuffle.masks import POISON
from covfuzz.targets.shuffle.vectors import I1, Element, VectorType

TRIALS = 16
Bits = NDArray[np.uint64]

_ORDERINGS: dict[str, Callable[..., Any]] = {
    "eq": np.equal,
    "ne": np.not_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "lt": np.less,
    "le": np.less_equal,
}
_OPERATORS: dict[str, Callable[..., Any]] = {
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "urem": np.remainder,
    "shl": np.left_shift,
    "lshr": np.right_shift,
}


class Lanes(NamedTuple):
    """A value. The arrays have a row for each trial and a column for each lane."""

    type: VectorType
    bits: Bits
    unknown: NDArray[np.bool_]


def known(type_: VectorType, bits: Bits) -> Lanes:
    return Lanes(type_, bits, np.zeros(bits.shape, bool))


def constant(type_: VectorType, values: Sequence[int | None]) -> Lanes:
    """`values` are bit patterns, and None is unknown."""
    bits = np.array([[value or 0 for value in values]], np.uint64)
    unknown = np.array([[value is None for value in values]])
    return Lanes(type_, bits.repeat(TRIALS, 0), unknown.repeat(TRIALS, 0))


def shuffle(first: Lanes, second: Lanes, mask: Sequence[int]) -> Lanes:
    places = np.array(mask)
    bits = np.concatenate((first.bits, second.bits), 1).take(places, 1)
    unknown = np.concatenate((first.unknown, second.unknown), 1).take(places, 1) | (places == POISON)
    return Lanes(VectorType(first.type.element, len(mask)), bits, unknown)


def select(condition: Lanes, first: Lanes, second: Lanes) -> Lanes:
    unknown = condition.unknown | np.where(condition.bits, first.unknown, second.unknown)
    return Lanes(first.type, np.where(condition.bits, first.bits, second.bits), unknown)


def extract(vector: Lanes, index: Lanes) -> Lanes:
    """The index must be known and in range."""
    place = np.arange(TRIALS)[:, None], index.bits.astype(np.intp)
    return Lanes(VectorType(vector.type.element, 1, True), vector.bits[place], vector.unknown[place])


def insert(vector: Lanes, scalar: Lanes, index: Lanes) -> Lanes:
    """The index must be known and in range."""
    here = index.bits == np.arange(vector.type.lanes, dtype=np.uint64)
    return Lanes(
        vector.type, np.where(here, scalar.bits, vector.bits), np.where(here, scalar.unknown, vector.unknown)
    )


def compare(predicate: str, first: Lanes, second: Lanes) -> Lanes:
    """`predicate` is one of `icmp` or `fcmp`, by the operands' type."""
    ordering = _ORDERINGS[predicate[-2:]]
    if first.type.element.is_float:
        left, right = _floats(first), _floats(second)
        holds = np.where(np.isnan(left) | np.isnan(right), predicate[0] == "u", ordering(left, right))
    elif predicate[0] == "s":
        holds = ordering(_signed(first), _signed(second))
    else:
        holds = ordering(first.bits, second.bits)
    return Lanes(first.type.of(I1), holds.astype(np.uint64), first.unknown | second.unknown)


def arithmetic(opcode: str, first: Lanes, second: Lanes) -> Lanes:
    """A shift's amount must be less than the width."""
    unknown = first.unknown | second.unknown
    if first.type.element.is_float:
        with np.errstate(all="ignore"):
            return _rounded(first.type, _OPERATORS[opcode[1:]](_floats(first), _floats(second)), unknown)
    if opcode == "ashr":
        bits = _signed(first) >> second.bits.astype(np.int64)
    else:
        bits = _OPERATORS[opcode](first.bits, second.bits)
    return _wrapped(first.type, bits, unknown)


def cast(opcode: str, value: Lanes, element: Element) -> Lanes:
    result = value.type.of(element)
    if opcode in ("trunc", "zext", "sext"):
        return _wrapped(result, _signed(value) if opcode == "sext" else value.bits, value.unknown)
    if opcode in ("sitofp", "uitofp"):
        return _rounded(result, _signed(value) if opcode == "sitofp" else value.bits, value.unknown)
    if opcode in ("fpext", "fptrunc"):
        return _rounded(result, _floats(value), value.unknown)
    low = -(2.0 ** (element.bits - 1)) if opcode == "fptosi" else 0.0
    with np.errstate(all="ignore"):
        whole = np.trunc(_floats(value).astype(np.float64))
    fits = (whole >= low) & (whole < low + 2.0**element.bits)
    integers = np.where(fits, whole, 0).astype(np.int64 if low else np.uint64)
    return _wrapped(result, integers, value.unknown | ~fits)


def bitcast(value: Lanes, result: VectorType) -> Lanes:
    """Little-endian. One unknown bit makes its whole lane unknown."""
    old, new = value.type.element.bits, result.element.bits
    if old == new:
        return Lanes(result, value.bits, value.unknown)
    shape = (TRIALS, result.lanes, new)
    spelled = np.unpackbits(lane_bytes(value.bits, 8), axis=2, count=old, bitorder="little")
    bits = spelled.reshape(shape) @ (np.uint64(1) << np.arange(new, dtype=np.uint64))
    return Lanes(result, bits, value.unknown.repeat(old, 1).reshape(shape).any(2))


def lane_bytes(bits: Bits, size: int) -> NDArray[np.uint8]:
    """Each lane as `size` bytes, along a third axis."""
    return np.ascontiguousarray(bits, f"<u{size}").view(np.uint8).reshape(*bits.shape, size)


def float_bits(element: Element, numbers: NDArray[Any]) -> Bits:
    """Rounded to nearest. For bfloat, right only for the numbers that it holds exactly."""
    with np.errstate(all="ignore"):
        if element.name == "bf16":
            return (numbers.astype(np.float32).view(np.uint32) >> 16).astype(np.uint64)
        size = element.bits // 8
        return numbers.astype(f"f{size}").view(f"u{size}").astype(np.uint64)


def _floats(value: Lanes) -> NDArray[Any]:
    if value.type.element.name == "bf16":
        return (value.bits.astype(np.uint32) << 16).view(np.float32)
    size = value.type.element.bits // 8
    return value.bits.astype(f"u{size}").view(f"f{size}")


def _signed(value: Lanes) -> NDArray[np.int64]:
    spare = 64 - value.type.element.bits
    return (value.bits.astype(np.int64) << spare) >> spare


def _wrapped(type_: VectorType, integers: NDArray[Any], unknown: NDArray[np.bool_]) -> Lanes:
    return Lanes(type_, integers.astype(np.uint64) & np.uint64(type_.element.all_ones), unknown)


def _rounded(type_: VectorType, numbers: NDArray[Any], unknown: NDArray[np.bool_]) -> Lanes:
    result = Lanes(type_, float_bits(type_.element, numbers), unknown | np.isnan(numbers))
    if type_.element.name != "bf16":
        return result
    # Rounding to bfloat is left to the hardware or the C library, and they differ: check exact results only.
    held = _floats(result)
    with np.errstate(all="ignore"):
        is_subnormal = (held != 0) & (np.abs(held) < np.finfo(np.float32).tiny)
        is_inexact = (held != numbers) | (held.astype(numbers.dtype) != numbers)
    return result._replace(unknown=result.unknown | is_subnormal | is_inexact)
