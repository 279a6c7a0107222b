"""What tells one bug from another: a kernel's operations and constructs."""

from collections.abc import Iterator
from typing import Any

from covfuzz.grammar import Node
from covfuzz.targets.opencl.language import ir
from covfuzz.targets.opencl.language.builder import Builder
from covfuzz.targets.opencl.types import Type

_INCIDENTAL = ("subscript", "splat")


def traits(program: Node) -> set[str]:
    return set(_traits(Builder(program).kernel.body))


def _traits(part: Any) -> Iterator[str]:
    match part:
        case ir.Apply(name, type_, _, operands):
            if name not in _INCIDENTAL:
                yield name
                yield from (f"{name} {quality}" for quality in _qualities(operands[0].type))
                if name.startswith("convert"):
                    yield from (f"{name} to {quality}" for quality in _qualities(Type(type_.element)))
            yield from _traits(operands)
            return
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
