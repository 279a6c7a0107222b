"""Vector transfers along the last dimensions of a memref. A vector is the list of its lanes."""

from collections.abc import Iterator, Sequence
from itertools import product
from operator import add, lt
from typing import Any

from covfuzz.targets.mlir.buffers import syntax
from covfuzz.targets.mlir.buffers.memory import View
from covfuzz.targets.mlir.buffers.syntax import Op


def constant_mask(op: Op) -> list[bool]:
    sizes = syntax.integers(op.text, "mask_dim_sizes")
    return [all(map(lt, lane, sizes)) for lane in _lanes(op)]


def transfer_read(op: Op, source: View, *operands: Any) -> list[float]:
    *start, padding = operands
    return [padding if place is None else source.load(place) for place in _places(op, source, start)]


def transfer_write(op: Op, vector: list[float], target: View, *operands: Any) -> None:
    start, masks = operands[: len(target.shape)], operands[len(target.shape) :]
    for lane, place in enumerate(_places(op, target, start)):
        if place is not None and all(mask[lane] for mask in masks):
            target.store(place, vector[lane])


def _lanes(op: Op) -> Iterator[tuple[int, ...]]:
    return product(*map(range, syntax.last_shape(op.text, "vector")))


def _places(op: Op, view: View, start: Sequence[int]) -> Iterator[list[int] | None]:
    """None for a lane past the end."""
    for lane in _lanes(op):
        place = [*start[: -len(lane)], *map(add, start[-len(lane) :], lane)]
        yield place if all(map(lt, place, view.shape)) else None
