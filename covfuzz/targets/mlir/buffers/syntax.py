"""Reads MLIR's generic form, as printed with local scope: one operation a line, and no aliases."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache

from covfuzz.target import HarnessError

DYNAMIC = -(2**63)
_OPERATION = re.compile(r'(?:(%\w+)(?::(\d+))? = )?"([\w.]+)"\(([^)]*)\)(.*)')
_MAP = re.compile(r"affine_map<\(([^)]*)\)(?:\[([^]]*)\])? -> \(([^>]*)\)>")
_ARITHMETIC = re.compile(r"(?:[ds]?\d+|[-+*%(), ]|//)*")
_REMEMBERED = 4096


@dataclass(slots=True)
class Op:
    name: str
    results: list[str]
    operands: list[str]
    text: str
    """Its properties and types."""
    regions: list[Region]


@dataclass(slots=True)
class Region:
    """Of one block."""

    arguments: list[str] = field(default_factory=list)
    ops: list[Op] = field(default_factory=list)


def parse_module(text: str) -> list[Op]:
    open_ops = [Op("", [], [], "", [Region()])]
    for indented in text.splitlines():
        line, holder = indented.lstrip(), open_ops[-1]
        if match := _OPERATION.match(line):
            name, count, kind, operands, rest = match.groups()
            results = [f"{name}#{n}" for n in range(int(count))] if count else [name] if name else []
            op = Op(kind, results, operands.split(", ") if operands else [], rest, [])
            holder.regions[-1].ops.append(op)
            if rest.endswith("({"):
                op.regions.append(Region())
                open_ops.append(op)
        elif line.startswith("^bb0"):
            holder.regions[-1].arguments = re.findall(r"%\w+", line)
        elif line == "}, {":
            holder.regions.append(Region())
        elif line.startswith("})"):
            open_ops.pop().text += line
        elif line:
            raise HarnessError(f"cannot read this line of the bufferized module: {line}")
    [module] = open_ops[0].regions[0].ops
    return module.regions[0].ops


@lru_cache(_REMEMBERED)
def attribute(text: str, name: str) -> str:
    """The first word of its value."""
    match = re.search(rf'\b{name} = [@"]?([-\w]+)', text)
    if not match:
        raise HarnessError(f"found no {name} in {text}")
    return match[1]


@lru_cache(_REMEMBERED)
def integers(text: str, name: str) -> tuple[int, ...]:
    """Those of an array, a dense attribute, or a list."""
    match = re.search(rf"\b{name} = (?:array<i\d+:?([^>]*)>|dense<([^>]*)>|\[([-\d, \[\]]*)\])", text)
    if not match:
        raise HarnessError(f"found no {name} in {text}")
    if match[2] and match[2].startswith('"0x'):
        return tuple(memoryview(bytes.fromhex(match[2][3:-1])).cast("i"))
    return tuple(map(int, re.findall(r"-?\d+", match[1] or match[2] or match[3] or "")))


@lru_cache(_REMEMBERED)
def groups(text: str) -> list[list[int]]:
    """Of a reassociation."""
    listed = text.partition("reassociation = [")[2].partition("]]")[0]
    return [[int(number) for number in re.findall(r"\d+", group)] for group in listed.split("],")]


@lru_cache(_REMEMBERED)
def last_shape(text: str, kind: str) -> tuple[int, ...]:
    """Of the last memref or vector type, with DYNAMIC for `?`."""
    sizes = re.findall(rf"{kind}<((?:[\d?]+x)*)", text)[-1]
    return tuple(map(_size, sizes.split("x")[:-1]))


@lru_cache(_REMEMBERED)
def last_layout(text: str) -> tuple[tuple[int, ...], int] | None:
    """The strides and the offset of the last memref type, or None for the identity layout."""
    match = re.search(r"strided<\[([^]]*)\](?:, offset: ([-\d?]+))?", text[text.rindex("memref<") :])
    return match and (tuple(map(_size, match[1].split(", "))), _size(match[2] or "0"))


@dataclass(frozen=True)
class AffineMap:
    results: list[str]
    apply: Callable[..., tuple[int, ...]]


@lru_cache(_REMEMBERED)
def affine_maps(text: str) -> list[AffineMap]:
    return [_affine_map(*parts) for parts in _MAP.findall(text)]


@lru_cache(_REMEMBERED)
def _affine_map(dimensions: str, symbols: str, results: str) -> AffineMap:
    parameters = ", ".join(filter(None, (dimensions, symbols)))
    body = results.replace("floordiv", "//").replace("mod", "%")
    if not _ARITHMETIC.fullmatch(parameters + body):
        raise HarnessError(f"cannot evaluate the affine map ({results})")
    return AffineMap(results.split(", "), eval(f"lambda {parameters}: ({body}{',' * bool(body)})", {}))


def _size(text: str) -> int:
    return DYNAMIC if text == "?" else int(text)
