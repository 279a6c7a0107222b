"""A kernel with all that it takes to run it, and what comes of that."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covfuzz.targets.opencl.types import Type

Extent = tuple[int, ...]
Buffers = dict[str, bytes]
"""By argument, what a buffer holds after the kernel."""

OPTIONS = {False: "-cl-opt-disable", True: ""}
"""By whether optimizations are on."""


class Argument(NamedTuple):
    name: str
    type: Type
    space: str
    content: bytes
    """Of a local buffer, only the length counts."""
    is_output: bool = False

    def values(self, content: bytes) -> NDArray[Any]:
        """A row for each element, without the padding of three lanes."""
        lanes = np.frombuffer(content, self.type.element.dtype).reshape(-1, self.type.stride)
        return lanes[:, : self.type.lanes]


class Difference(NamedTuple):
    argument: Argument
    position: int
    expected: Any
    found: Any

    def __str__(self) -> str:
        index, lane = divmod(self.position, self.argument.type.lanes)
        place = f"{self.argument.name}[{index}]" + f".s{lane:x}" * (self.argument.type.lanes > 1)
        return f"{place} is {self.found!s}, not {self.expected!s}"


@dataclass(frozen=True)
class Launch:
    source: str
    kernel: str
    gsize: Extent
    lsize: Extent
    arguments: tuple[Argument, ...]

    @property
    def group_size(self) -> int:
        return math.prod(self.lsize)

    def differences(self, expected: Buffers, found: Buffers, most: int = 8) -> list[Difference]:
        """The first few. All NaNs are alike, but the two zeros are not."""
        differences: list[Difference] = []
        for argument in self.arguments:
            if argument.is_output and expected[argument.name] != found[argument.name]:
                right, wrong = (argument.values(side[argument.name]).ravel() for side in (expected, found))
                bits = argument.type.unsigned.element.dtype
                differs = (right.view(bits) != wrong.view(bits)) & ~(np.isnan(right) & np.isnan(wrong))
                positions = np.flatnonzero(differs)[:most].tolist()
                differences += [Difference(argument, at, right[at], wrong[at]) for at in positions]
        return differences[:most]
