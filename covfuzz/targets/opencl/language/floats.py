"""Correctly rounded floating point, on Python's doubles."""

import math
import sys
from collections.abc import Callable, Iterable
from ctypes import c_float
from fractions import Fraction

import numpy as np

from covfuzz.target import Rejected
from covfuzz.targets.opencl.types import FLOAT, Element

TO_INTEGER: dict[str, Callable[[float], int]] = {
    "rte": round,
    "rtz": math.trunc,
    "rtp": math.ceil,
    "rtn": math.floor,
}


def narrow(element: Element, numbers: Iterable[float]) -> list[float]:
    """A double has room to spare, so rounding a sum or a product of floats twice does no harm."""
    exact = list(numbers)
    smallest = 2.0**-126 if element is FLOAT else sys.float_info.min
    if any(0 < abs(number) < smallest for number in exact):
        raise Rejected("a result is subnormal, and a device may flush it to zero")
    return [c_float(number).value for number in exact] if element is FLOAT else exact


def rounded(element: Element, exact: Fraction | float, mode: str = "rte") -> float:
    try:
        nearest = float(exact)
    except OverflowError:
        raise Rejected("a result is beyond the range of double") from None
    if not math.isfinite(nearest):
        return nearest
    if element is FLOAT and nearest != exact and not int(math.frexp(nearest)[0] * 2**53) & 1:
        # With an odd last bit, the double cannot pass for a tie between two floats.
        nearest = math.nextafter(nearest, math.inf if exact > nearest else -math.inf)
    [nearest] = narrow(element, [nearest])
    goes_up = mode == "rtp" or (mode == "rtz" and exact < 0)
    if mode == "rte" or (nearest >= exact if goes_up else nearest <= exact):
        return nearest
    make = element.dtype.type
    with np.errstate(all="ignore"):
        return float(np.nextafter(make(nearest), make(math.inf if goes_up else -math.inf)))


def fma(element: Element, a: float, b: float, c: float) -> float:
    if not (math.isfinite(a) and math.isfinite(b)):
        return a * b + c
    if not math.isfinite(c):
        return c
    exact = Fraction(a) * Fraction(b) + Fraction(c)
    # Only floating point knows the sign of a zero.
    return rounded(element, exact) if exact else a * b + c


def integral(to_integer: Callable[[float], int]) -> Callable[[Element, float], float]:
    return lambda element, a: math.copysign(to_integer(a), a) if math.isfinite(a) else a


def half_away(a: float) -> int:
    whole = math.trunc(abs(a))
    return whole + (abs(a) - whole >= 0.5)
