"""OpenCL C's arithmetic types."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np


@dataclass(frozen=True)
class Element:
    name: str
    bits: int
    is_signed: bool = True
    is_float: bool = False

    @cached_property
    def lowest(self) -> int:
        return -(1 << self.bits - 1) if self.is_signed else 0

    @cached_property
    def highest(self) -> int:
        return self.lowest + (1 << self.bits) - 1

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(f"{'f' if self.is_float else 'i' if self.is_signed else 'u'}{self.bits // 8}")

    def holds(self, number: int) -> bool:
        return self.lowest <= number <= self.highest

    def saturate(self, number: Any) -> Any:
        return min(max(number, self.lowest), self.highest)

    def wrap(self, numbers: Any) -> list[int]:
        lowest, mask = self.lowest, (1 << self.bits) - 1
        return [((number - lowest) & mask) + lowest for number in numbers]


_INTEGERS = {
    (bits, is_signed): Element(name if is_signed else f"u{name}", bits, is_signed)
    for name, bits in (("char", 8), ("short", 16), ("int", 32), ("long", 64))
    for is_signed in (True, False)
}
FLOAT, DOUBLE = Element("float", 32, is_float=True), Element("double", 64, is_float=True)
ELEMENTS = {element.name: element for element in (*_INTEGERS.values(), FLOAT, DOUBLE)}


def integer(bits: int, is_signed: bool = True) -> Element:
    return _INTEGERS[bits, is_signed]


class Type(NamedTuple):
    element: Element
    lanes: int = 1

    def __str__(self) -> str:
        return f"{self.element.name}{self.lanes if self.lanes > 1 else ''}"

    @property
    def stride(self) -> int:
        """Lanes in memory."""
        return 4 if self.lanes == 3 else self.lanes

    @property
    def signed(self) -> "Type":
        return self.of(integer(self.element.bits))

    @property
    def unsigned(self) -> "Type":
        return self.of(integer(self.element.bits, False))

    def of(self, element: Element) -> "Type":
        return Type(element, self.lanes)


INT, UINT = Type(integer(32)), Type(integer(32, False))


def parse_type(name: str) -> Type | None:
    match = re.fullmatch(r"([a-z]+)(2|3|4|8|16)?", name)
    return Type(ELEMENTS[match[1]], int(match[2] or 1)) if match and match[1] in ELEMENTS else None
