"""Numbers as C and OpenCL C write them."""

import math
from collections.abc import Sequence
from typing import Any

from covfuzz.targets.opencl.types import FLOAT, Element, Type


def number(element: Element, value: Any) -> str:
    """Exact, and of the element's type if that is at least as wide as an int."""
    if element.is_float:
        if math.isfinite(value):
            return (repr(value) if value * 8 % 1 == 0 else value.hex()) + "f" * (element is FLOAT)
        return "NAN" if math.isnan(value) else "-" * (value < 0) + "INFINITY"
    suffix = "" if element.bits < 32 else "U" * (not element.is_signed) + "L" * (element.bits == 64)
    if element.bits >= 32 and value == element.lowest != 0:
        return f"({value + 1}{suffix} - 1)"
    return f"{value}{suffix}"


def literal(type_: Type, lanes: Sequence[Any]) -> str:
    element = type_.element
    parts = [number(element, lane) for lane in lanes]
    if type_.lanes > 1:
        return f"({type_})({', '.join(parts if len(set(parts)) > 1 else parts[:1])})"
    is_typed = math.isfinite(lanes[0]) if element.is_float else element.bits >= 32
    return parts[0] if is_typed else f"({type_}){parts[0]}"
