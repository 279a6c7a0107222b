"""Operations that change the element or move lanes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from covfuzz.targets.opencl.language import floats
from covfuzz.targets.opencl.language.data import Value
from covfuzz.targets.opencl.language.ir import Apply, Expression, Guard
from covfuzz.targets.opencl.language.operations import lanewise
from covfuzz.targets.opencl.types import INT, Element, Type


def convert(source: Expression, element: Element, saturates: bool = False, mode: str = "") -> Apply:
    type_, is_from_float = source.type.of(element), source.type.element.is_float
    saturates &= not element.is_float
    suffix = f"_{mode}" if mode else ""
    template = f"convert_{type_}{'_sat' * saturates}{suffix}({{0}})"
    to_integer = floats.TO_INTEGER[mode or "rtz"]

    def exact(lane: Any) -> Any:
        if element.is_float:
            return floats.rounded(element, lane, mode or "rte")
        if is_from_float:
            return element.saturate(to_integer(lane) if math.isfinite(lane) else lane if lane == lane else 0)
        return element.saturate(lane) if saturates else lane

    def is_defined(lane: float) -> bool:
        """Even a saturated NaN only "should" give 0, and the conformance tests accept any integer."""
        return lane == lane if saturates else math.isfinite(lane) and element.holds(to_integer(lane))

    body = f"convert_{type_}_sat{suffix}(isnan(a) ? ({source.type})0 : a)"
    guard = Guard(is_defined, body) if is_from_float and not element.is_float else None
    name = "convert" + "_sat" * saturates
    return Apply(name, type_, template, [source], lanewise(element, exact), guard)


def cast(source: Expression, type_: Type) -> Expression:
    """To any type. Lanes are dropped from the end, or repeated."""
    lanes = source.type.lanes
    if lanes > type_.lanes:
        source = swizzle(source, range(type_.lanes))
    if source.type.element != type_.element:
        source = convert(source, type_.element)
        if source.type.lanes == 1:
            source.template = f"({source.type}){{0}}"
    if lanes == 1 < type_.lanes:
        return Apply("splat", type_, f"({type_})({{0}})", [source], lambda value: value * type_.lanes)
    return swizzle(source, [lane % lanes for lane in range(type_.lanes)]) if lanes < type_.lanes else source


def bits(source: Expression, element: Element) -> Apply:
    """A float's bits. Those of a NaN are not specified."""
    type_, dtype = source.type.of(element), source.type.element.dtype

    def compute(value: Value) -> Value:
        lanes = np.array(value, dtype)
        return list(np.where(np.isnan(lanes), 0, lanes.view(element.dtype)).tolist())

    guard = Guard(lambda lane: lane == lane, f"as_{type_}(isnan(a) ? ({source.type})0 : a)")
    return Apply("bits", type_, f"as_{type_}({{0}})", [source], compute, guard)


def selector(lanes: Sequence[int]) -> str:
    return ".s" + "".join(f"{lane:x}" for lane in lanes)


def swizzle(source: Expression, lanes: Sequence[int], written: str = "") -> Apply:
    type_, template = Type(source.type.element, len(lanes)), "{0}" + (written or selector(lanes))
    return Apply("swizzle", type_, template, [source], lambda value: [value[lane] for lane in lanes])


def halve(source: Expression, half: str) -> Apply:
    lanes = range(source.type.lanes)
    middle = len(lanes) // 2
    chosen = {"lo": lanes[:middle], "hi": lanes[middle:], "even": lanes[::2], "odd": lanes[1::2]}[half]
    return swizzle(source, chosen, f".{half}")


def join(first: Expression, second: Expression) -> Apply:
    type_ = Type(first.type.element, first.type.lanes + second.type.lanes)
    return Apply("join", type_, f"({type_})({{0}}, {{1}})", [first, second], lambda a, b: a + b)


def shuffle(sources: Sequence[Expression], mask: Expression) -> Apply:
    """Only the low bits of the mask count."""

    def compute(*values: Value) -> Value:
        lanes = [column for value in values[:-1] for column in value]
        return [[lanes[lane % len(lanes)][item] for item, lane in enumerate(column)] for column in values[-1]]

    name, template = ("shuffle", "({0}, {1})") if len(sources) == 1 else ("shuffle2", "({0}, {1}, {2})")
    return Apply(name, mask.type.of(sources[0].type.element), name + template, [*sources, mask], compute)


def quantify(source: Expression, needs_all: bool) -> Apply:
    def compute(value: Value) -> Value:
        return [[int((max if needs_all else min)(lanes) < 0) for lanes in zip(*value, strict=True)]]

    name = "all" if needs_all else "any"
    return Apply(name, INT, name + "({0})", [source], compute)
