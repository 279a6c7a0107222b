"""OpenCL C's lane-wise operators and built-ins: how each is written, what it gives, where it is defined."""

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from covfuzz.targets.opencl.language import floats
from covfuzz.targets.opencl.language.data import Value
from covfuzz.targets.opencl.language.ir import Apply, Expression, Guard
from covfuzz.targets.opencl.language.literals import literal
from covfuzz.targets.opencl.types import DOUBLE, FLOAT, INT, Element, Type, integer


class Operation(NamedTuple):
    exact: Callable[..., Any]
    """Of the element and a lane of each operand. The result has yet to wrap or to be rounded."""
    template: str = ""
    """By default, a call of the built-in with the operation's name."""
    domain: str = "integer"


def _quotient(element: Element, a: int, b: int) -> int:
    return a if b == 0 else abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _unsigned(element: Element, a: int) -> int:
    return a & (1 << element.bits) - 1


def _rotate(element: Element, a: int, b: int) -> int:
    bits, count = _unsigned(element, a), b % element.bits
    return bits << count | bits >> element.bits - count


OPERATIONS = {
    "not": Operation(lambda e, a: ~a, "~{0}"),
    "neg": Operation(lambda e, a: -a, "-{0}", "any"),
    "xor": Operation(lambda e, a, b: a ^ b, "{0} ^ {1}"),
    "and": Operation(lambda e, a, b: a & b, "{0} & {1}"),
    "or": Operation(lambda e, a, b: a | b, "{0} | {1}"),
    "add": Operation(lambda e, a, b: a + b, "{0} + {1}", "any"),
    "sub": Operation(lambda e, a, b: a - b, "{0} - {1}", "any"),
    "mul": Operation(lambda e, a, b: a * b, "{0} * {1}", "any"),
    "shl": Operation(lambda e, a, b: a << b % e.bits, "{0} << {1}"),
    "shr": Operation(lambda e, a, b: a >> b % e.bits, "{0} >> {1}"),
    "div": Operation(_quotient, "{0} / {1}"),
    "rem": Operation(lambda e, a, b: b and a - _quotient(e, a, b) * b, "{0} % {1}"),
    "abs": Operation(lambda e, a: abs(a), "as_TYPE(abs({0}))"),
    "abs_diff": Operation(lambda e, a, b: abs(a - b), "as_TYPE(abs_diff({0}, {1}))"),
    "clz": Operation(lambda e, a: e.bits - _unsigned(e, a).bit_length()),
    "popcount": Operation(lambda e, a: _unsigned(e, a).bit_count()),
    "min": Operation(lambda e, a, b: min(a, b)),
    "max": Operation(lambda e, a, b: max(a, b)),
    "clamp": Operation(lambda e, a, b, c: min(max(a, min(b, c)), max(b, c))),
    "add_sat": Operation(lambda e, a, b: e.saturate(a + b)),
    "sub_sat": Operation(lambda e, a, b: e.saturate(a - b)),
    "mad_sat": Operation(lambda e, a, b, c: e.saturate(a * b + c)),
    "hadd": Operation(lambda e, a, b: a + b >> 1),
    "rhadd": Operation(lambda e, a, b: a + b + 1 >> 1),
    "mul_hi": Operation(lambda e, a, b: a * b >> e.bits),
    "mad_hi": Operation(lambda e, a, b, c: (a * b >> e.bits) + c),
    "mul24": Operation(lambda e, a, b: a * b, domain="32 bits"),
    "mad24": Operation(lambda e, a, b, c: a * b + c, domain="32 bits"),
    "rotate": Operation(_rotate),
    "bitselect": Operation(lambda e, a, b, c: a & ~c | b & c),
    "fabs": Operation(lambda e, a: abs(a), domain="float"),
    "floor": Operation(floats.integral(math.floor), domain="float"),
    "ceil": Operation(floats.integral(math.ceil), domain="float"),
    "trunc": Operation(floats.integral(math.trunc), domain="float"),
    "rint": Operation(floats.integral(round), domain="float"),
    "round": Operation(floats.integral(floats.half_away), domain="float"),
    "fmin": Operation(lambda e, a, b: b if b < a or a != a else a, domain="float"),
    "fmax": Operation(lambda e, a, b: b if b > a or a != a else a, domain="float"),
    "copysign": Operation(lambda e, a, b: math.copysign(a, b if b == b else 0), domain="float"),
    "fma": Operation(floats.fma, domain="float"),
}
_PREDICATES: dict[str, Callable[[Any, Any], object]] = {
    "<": operator.lt,
    ">": operator.gt,
    "==": operator.eq,
    "!=": operator.ne,
    "<=": operator.le,
    ">=": operator.ge,
    "&&": lambda a, b: a and b,
    "||": lambda a, b: a or b,
}
# In terms of the operands as unsigned numbers, whose arithmetic wraps.
_WRAPPING = {
    "neg": "-{0}",
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "mul": "{0} * {1}",
    "mul24": "{0} * {1}",
    "mad24": "{0} * {1} + {2}",
    "mad_hi": "{high} + {2}",
}


def nearest_in(domain: str, type_: Type) -> Type:
    """The type itself, if operations of that domain take it."""
    element = type_.element
    if domain == "float":
        return type_.of(DOUBLE if element.bits == 64 else FLOAT)
    if domain == "32 bits":
        return type_.of(integer(32, element.is_signed))
    return type_.signed if domain == "integer" and element.is_float else type_


def lanewise(element: Element, exact: Callable[..., Any]) -> Callable[..., Value]:
    fit = partial(floats.narrow, element) if element.is_float else element.wrap
    return lambda *values: [fit(map(exact, *columns)) for columns in zip(*values, strict=True)]


def apply(name: str, operands: Sequence[Expression]) -> Apply:
    """The operands have one type, which is of the operation's domain."""
    type_, operation = operands[0].type, OPERATIONS[name]
    element, template = type_.element, operation.template
    # C's operators work on a narrow scalar as an int.
    is_promoted = type_.lanes == 1 and element.bits < 32 and bool(template) and "(" not in template
    if is_promoted:
        template = f"({type_})({template})"
    elif template.startswith("as_") and not element.is_signed:
        template = ""
    template = template or f"{name}({', '.join(f'{{{number}}}' for number in range(len(operands)))})"
    working = INT.element if is_promoted else element
    exact = partial(operation.exact, working)
    guard = _guard(name, type_, working, exact)
    return Apply(name, type_, template.replace("TYPE", str(type_)), operands, lanewise(element, exact), guard)


def _guard(name: str, type_: Type, working: Element, exact: Callable[..., Any]) -> Guard | None:
    if name in ("fmin", "fmax"):
        # Of two zeros with different signs, either may come out.
        return Guard(lambda a, b: a != 0 or b != 0, f"a == b ? a : {name}(a, b)")
    if name == "copysign":
        return Guard(lambda a, b: b == b, f"copysign(a, isnan(b) ? ({type_})0 : b)")
    if name == "clamp":
        return Guard(lambda a, b, c: b <= c, "clamp(a, min(b, c), max(b, c))")
    if name in ("div", "rem"):
        overflows = f" || (a == {literal(type_, [type_.element.lowest])} && b == ({type_})-1)"
        divisor = f"(b == ({type_})0{overflows * type_.element.is_signed} ? ({type_})1 : b)"
        body = OPERATIONS[name].template.format("a", divisor)
        return Guard(lambda a, b: b != 0 and working.holds(_quotient(working, a, b)), body)
    if name not in _WRAPPING or working.is_float:
        return None
    is_short = name.endswith("24")
    if not (working.is_signed or is_short):
        return None

    def is_defined(*lanes: int) -> bool:
        if is_short and not all(working.holds(factor << 8) for factor in lanes[:2]):
            return False
        product = lanes[0] * lanes[1] if name == "mad24" else 0
        return not working.is_signed or (working.holds(exact(*lanes)) and working.holds(product))

    to, back = (
        (f"as_{type_.unsigned}({{}})", f"as_{type_}({{}})")
        if type_.lanes > 1 or type_.element.bits >= 32
        else ("(uint){}", f"({type_})({{}})")
    )
    wrapping = _WRAPPING[name].format(*map(to.format, "abc"), high=to.format("mul_hi(a, b)"))
    return Guard(is_defined, back.format(wrapping))


def compare(predicate: str, first: Expression, second: Expression) -> Apply:
    holds, is_scalar = _PREDICATES[predicate], first.type.lanes == 1
    type_, true = (INT, 1) if is_scalar else (first.type.signed, -1)
    compute = lanewise(type_.element, lambda a, b: true if holds(a, b) else 0)
    name = "logic" if predicate in ("&&", "||") else "compare"
    return Apply(name, type_, f"{{0}} {predicate} {{1}}", [first, second], compute)


def choice(name: str, mask: Expression, then: Expression, otherwise: Expression) -> Apply:
    """The mask is signed, and as wide as the others. Of a vector, only the highest bits count."""
    type_ = then.type
    template = "select({1}, {0}, {2})" if name == "select" else "{2} ? {0} : {1}"
    if name != "select" and type_.lanes == 1 and type_.element.bits < 32:
        template = f"({type_})({template})"
    is_true = (lambda lane: lane < 0) if type_.lanes > 1 else bool
    compute = lanewise(type_.element, lambda a, b, lane: a if is_true(lane) else b)
    return Apply(name, type_, template, [then, otherwise, mask], compute)


def upsample(type_: Type, high: Expression, low: Expression) -> Apply:
    compute = lanewise(type_.element, lambda a, b: a << low.type.element.bits | b)
    return Apply("upsample", type_, "upsample({0}, {1})", [high, low], compute)
