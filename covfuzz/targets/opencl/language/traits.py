"""What tells one bug from another: a kernel's operations and constructs."""

from collections.abc import Iterator
from typing import Any

from covfuzz.grammar import Node
from covfuzz.targets.opencl.language import ir
from covfuzz.targets.opencl.language.builder import Builder
from covfuzz.targets.opencl.language.reference import Reference
from covfuzz.targets.opencl.types import Type

_INCIDENTAL = ("subscript", "splat")
_PLAIN = {"not", "neg", "xor", "and", "or", "add", "sub", "mul", "compare", "logic", "swizzle", "cast"}


def all_traits(program: Node) -> set[str]:
    kernel = Builder(program).kernel
    # It marks the operations that get a guard.
    Reference(kernel)
    return set(_traits(kernel.body))


def traits(program: Node) -> set[str]:
    """Beside anything notable, a plain operator is mostly just one of many ways to expose the same bug."""
    found = all_traits(program)
    return {trait for trait in found if trait.partition(" ")[0] not in _PLAIN} or found


def _operation_traits(apply: ir.Apply) -> Iterator[str]:
    name, source = apply.name, apply.operands[0].type
    if name == "convert" and not (source.element.is_float or apply.type.element.is_float):
        name = "cast"
    guard = apply.guard.body if apply.guard and apply.needs_guard else ""
    if source.lanes > 1 and (name in ("compare", "logic") or "?" in guard):
        yield "vector condition"
    if name not in _INCIDENTAL:
        yield name
        yield from (f"{name} {quality}" for quality in _qualities(source))
    if name.startswith(("convert", "cast")):
        yield from (f"{name} to {quality}" for quality in _qualities(Type(apply.type.element)))


def _traits(part: Any) -> Iterator[str]:
    match part:
        case ir.Apply():
            yield from _operation_traits(part)
            yield from _traits(part.operands)
        case ir.Variable(name, kind):
            if kind in ("array", "struct", "shared", "atomic") or name == "dead":
                yield "dead code" if name == "dead" else kind
        case ir.If() | ir.Switch() | ir.Loop() | ir.Function() | ir.Call() | ir.Barrier() | ir.Identity():
            yield type(part).__name__.lower()
        case ir.Publish():
            yield "barrier"
        case ir.Assign(lanes=[_, *_]):
            yield "assigned lanes"
    if isinstance(part, tuple | list):
        for inner in part:
            yield from _traits(inner)


def _qualities(type_: Type) -> list[str]:
    """The reducer moves to a scalar int if it can, so what sets a type apart from that matters to the bug."""
    element = type_.element
    holds = {
        "vector": type_.lanes > 1,
        "float": element.is_float,
        "unsigned": not element.is_signed,
        "narrow": element.bits < 32,
        "wide": element.bits > 32,
    }
    return [quality for quality in holds if holds[quality]]
