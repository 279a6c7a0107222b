"""Arguments for a kernel: each buffer counts up from 0, and each scalar is the length of the buffers."""

import math
import re
from collections.abc import Sequence

import numpy as np

from covfuzz.target import Rejected
from covfuzz.targets.opencl.launch import Argument, Launch
from covfuzz.targets.opencl.own.sizes import Sizes
from covfuzz.targets.opencl.runtime import Parameter
from covfuzz.targets.opencl.types import Type, parse_type

# Every device has 32 KiB of local memory, and 64 KiB for a constant buffer.
_LOCAL_BYTES = 16 << 10
_CONSTANT_BYTES = 64 << 10


def launch_of(source: str, kernel: str, parameters: Sequence[Parameter], sizes: Sizes) -> Launch:
    local_count = sum(parameter.space == "local" for parameter in parameters)
    arguments = []
    for parameter in parameters:
        type_, space = _type(source, parameter), parameter.space
        size = type_.stride * type_.element.bits // 8
        if space == "local":
            count = max(min(sizes.elements, _LOCAL_BYTES // local_count // size), math.prod(sizes.lsize))
            content = bytes(count * size)
        elif space == "private":
            content = np.full(type_.stride, sizes.elements).astype(type_.element.dtype).tobytes()
        else:
            count = min(sizes.elements, _CONSTANT_BYTES // size) if space == "constant" else sizes.elements
            content = np.arange(count * type_.stride).astype(type_.element.dtype).tobytes()
        arguments.append(Argument(parameter.name, type_, space, content, space == "global"))
    return Launch(source, kernel, sizes.gsize, sizes.lsize, tuple(arguments))


def _type(source: str, parameter: Parameter) -> Type:
    """The runtime names a typedef as the source does."""
    aliases = {name: meant for meant, name in re.findall(r"\btypedef\s+([\w\s]+?)\s+(\w+)\s*;", source)}
    name = parameter.type.removesuffix("*").strip()
    while name in aliases:
        name = " ".join(aliases.pop(name).split())
    if vector := re.fullmatch(r"(.*) __attribute__\(\(ext_vector_type\((\d+)\)\)\)", name):
        name = vector[1] + vector[2]
    if type_ := parse_type(name.replace("unsigned ", "u").replace("unsigned", "uint")):
        return type_
    raise Rejected(
        f"cannot make the argument {parameter.name} of type {parameter.type}: only numbers and vectors"
    )
