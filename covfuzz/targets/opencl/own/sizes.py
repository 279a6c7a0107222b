"""The options that say how a `.cl` file is launched."""

import math
import re
from typing import NamedTuple

from covfuzz.errors import UsageError
from covfuzz.targets.opencl.launch import Extent

_MOST_ELEMENTS = 1 << 20


class Sizes(NamedTuple):
    gsize: Extent
    lsize: Extent
    elements: int
    """In each buffer."""


def read_sizes(gsize: str | None, lsize: str | None, buffer_size: int | None) -> Sizes:
    whole, part = _extent("--gsize", gsize, "256,1,1"), _extent("--lsize", lsize, "1,1,1")
    for axis, size, step in zip("XYZ", whole, part, strict=True):
        if size % step:
            raise UsageError(
                f"--lsize {lsize} does not divide --gsize {gsize}: in {axis}, {size} is no multiple of {step}"
            )
    for option, count in (
        (f"--gsize {gsize}", math.prod(whole)),
        (f"--buffer-size {buffer_size}", buffer_size or 0),
    ):
        if count > _MOST_ELEMENTS:
            raise UsageError(f"{option} is too large to simulate: keep it to {_MOST_ELEMENTS:,} in all")
    return Sizes(whole, part, buffer_size or math.prod(whole))


def _extent(option: str, text: str | None, example: str) -> Extent:
    if text is None:
        raise UsageError(f"a .cl file needs {option}: give one like {option} {example}")
    parts = [part.strip() for part in text.split(",")]
    if len(parts) > 3 or not all(re.fullmatch(r"0*[1-9][0-9]{0,18}", part) for part in parts):
        raise UsageError(f"{option} {text!r} is no size: give one to three positive numbers, like {example}")
    return (*map(int, parts), 1, 1)[:3]
