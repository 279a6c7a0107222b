"""A program as a launch, with the result that it must have."""

from typing import NamedTuple

import numpy as np

from covfuzz.grammar import Node
from covfuzz.target import Rejected
from covfuzz.targets.opencl.language.builder import Builder
from covfuzz.targets.opencl.language.data import Value
from covfuzz.targets.opencl.language.ir import Variable
from covfuzz.targets.opencl.language.reference import Reference
from covfuzz.targets.opencl.language.source import KERNEL, Source
from covfuzz.targets.opencl.launch import Argument, Buffers, Launch
from covfuzz.targets.opencl.types import Type

_MOST_ARGUMENTS = 128
"""Every device has room for 1,024 bytes of them."""


class Case(NamedTuple):
    launch: Launch
    expected: Buffers


def lower(program: Node) -> Case:
    kernel = Builder(program).kernel
    reference = Reference(kernel)
    source = Source(kernel)
    arguments, expected = [], {}

    def blank(name: str, type_: Type, is_output: bool) -> Argument:
        size = kernel.grid.items * type_.stride * type_.element.bits // 8
        return Argument(name, type_, "global", bytes(size), is_output)

    for variable in kernel.given:
        if variable.space != "local":
            space, content = "global" if variable.space else "private", _held(variable, variable.given)
            arguments.append(
                Argument(variable.name, variable.types[0], space, content, variable.kind == "atomic")
            )
            if variable.kind == "atomic":
                expected[variable.name] = _held(variable, reference.cells[variable][0])
    arguments += [blank(v.name, v.types[0], False) for v in source.shared if v.space == "global"]
    for name, place in kernel.outputs.items():
        arguments.append(blank(name, place.type, True))
        expected[name] = _packed(place.type, reference.cells[place.variable][place.cell])
    if len(arguments) > _MOST_ARGUMENTS:
        raise Rejected(f"the kernel has more than {_MOST_ARGUMENTS} arguments")
    return Case(Launch(source.text, KERNEL, kernel.grid.gsize, kernel.grid.lsize, tuple(arguments)), expected)


def _held(variable: Variable, value: Value) -> bytes:
    """Only an input has an element for each work-item."""
    return _packed(variable.types[0], value if variable.kind == "input" else [value[0][:1]])


def _packed(type_: Type, value: Value) -> bytes:
    padding = [[0] * len(value[0])] * (type_.stride - type_.lanes)
    return np.array(value + padding, type_.element.dtype).T.tobytes()
