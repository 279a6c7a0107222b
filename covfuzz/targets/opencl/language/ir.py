"""A typed kernel, which `reference.py` evaluates and `source.py` writes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from covfuzz.targets.opencl.language.data import Value
from covfuzz.targets.opencl.language.grid import Grid
from covfuzz.targets.opencl.types import Type


@dataclass(eq=False)
class Variable:
    name: str
    kind: Literal["value", "array", "struct", "shared", "atomic", "input", "argument"]
    types: list[Type]
    """Of each cell. Only arrays and structs have more than one."""
    space: str = ""
    given: Value = field(default_factory=list)
    """What it holds from the start, unless the kernel declares it."""


class Constant(NamedTuple):
    type: Type
    lanes: Sequence[Any]


class Place(NamedTuple):
    variable: Variable
    cell: int = 0
    subscript: Expression | None = None
    """Of an array, the cell. Of a shared variable, the work-item of the group whose copy is meant."""

    @property
    def type(self) -> Type:
        return self.variable.types[self.cell]


class Guard(NamedTuple):
    is_defined: Callable[..., bool]
    """Whether the plain operation has one right result for these lanes of its operands."""
    body: str
    """C, in terms of `a`, `b` and `c`, that always has one."""


@dataclass(eq=False)
class Apply:
    name: str
    type: Type
    template: str
    operands: Sequence[Expression]
    compute: Callable[..., Value]
    guard: Guard | None = None
    needs_guard: bool = False
    """Set by the evaluation. Where the data allows it, the compiler gets the plain operation."""


class Identity(NamedTuple):
    type: Type
    function: str
    dimension: int


class Call(NamedTuple):
    """An expression in a function of its own, which gets what it reads by value."""

    type: Type
    body: Expression
    may_inline: bool


Expression = Constant | Place | Apply | Identity | Call


class Declare(NamedTuple):
    variable: Variable
    values: Sequence[Expression]


class Assign(NamedTuple):
    place: Place
    value: Expression
    lanes: Sequence[int] = ()


class Publish(NamedTuple):
    """Each work-item writes its own copy of a shared variable, between two barriers."""

    variable: Variable
    value: Expression


class Atomic(NamedTuple):
    variable: Variable
    function: str
    combine: Callable[[int, int], int]
    operand: Expression | None


class If(NamedTuple):
    condition: Expression
    then: Block
    otherwise: Block = ()


class Switch(NamedTuple):
    selector: Expression
    cases: Sequence[Block]


class Loop(NamedTuple):
    counter: Variable
    bound: Expression
    body: Block


class Function(NamedTuple):
    """Statements in a function of their own, which gets pointers to the variables that they use."""

    body: Block
    may_inline: bool


class Jump(NamedTuple):
    keyword: str
    condition: Expression


class Barrier(NamedTuple):
    pass


Statement = Declare | Assign | Publish | Atomic | If | Switch | Loop | Function | Jump | Barrier
Block = Sequence[Statement]


class Kernel(NamedTuple):
    grid: Grid
    body: Block
    given: list[Variable]
    """Inputs, arguments and the variables of atomics."""
    outputs: dict[str, Place]
    """By buffer, what each work-item stores at the end."""
