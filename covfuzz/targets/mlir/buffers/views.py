"""The operations that make one memref of another."""

from collections.abc import Iterable, Iterator
from math import prod

from covfuzz.targets.mlir.buffers import syntax
from covfuzz.targets.mlir.buffers.memory import View, row_major
from covfuzz.targets.mlir.buffers.syntax import DYNAMIC, Op


def filled(static: Iterable[int], dynamic: Iterator[int]) -> list[int]:
    return [next(dynamic) if number == DYNAMIC else number for number in static]


def allocate(op: Op, *sizes: int) -> View:
    return View.allocate(filled(syntax.last_shape(op.text, "memref"), iter(sizes)))


def cast(op: Op, source: View) -> View:
    true = source.before_casts or source
    shape = _trusted(syntax.last_shape(op.text, "memref"), true.shape)
    strides, offset = syntax.last_layout(op.text) or (row_major(shape), 0)
    offset = true.offset if offset == DYNAMIC else offset
    return View(true.buffer, offset, shape, _trusted(strides, true.strides), true)


def subview(op: Op, source: View, *numbers: int) -> View:
    dynamic = iter(numbers)
    static_sizes = syntax.integers(op.text, "static_sizes")
    offsets, sizes, steps = (
        filled(syntax.integers(op.text, f"static_{name}"), dynamic)
        for name in ("offsets", "sizes", "strides")
    )
    # Which of several dimensions of size 1 is dropped makes no difference to any address.
    wanted, strides = syntax.last_shape(op.text, "memref"), []
    shape: list[int] = []
    for static, size, step, stride in zip(static_sizes, sizes, steps, source.strides, strict=True):
        if len(shape) < len(wanted) and static == wanted[len(shape)]:
            shape.append(size)
            strides.append(step * stride)
    return View(source.buffer, source.address(offsets), shape, strides)


def collapse_shape(op: Op, source: View) -> View:
    groups = syntax.groups(op.text)
    innermost = [next((d for d in group[::-1] if source.shape[d] > 1), group[-1]) for group in groups]
    shape = [prod(source.shape[dimension] for dimension in group) for group in groups]
    return View(source.buffer, source.offset, shape, [source.strides[dimension] for dimension in innermost])


def expand_shape(op: Op, source: View, *sizes: int) -> View:
    shape = filled(syntax.integers(op.text, "static_output_shape"), iter(sizes))
    strides = [
        stride * factor
        for group, stride in zip(syntax.groups(op.text), source.strides, strict=True)
        for factor in row_major([shape[dimension] for dimension in group])
    ]
    return View(source.buffer, source.offset, shape, strides)


def reshape(op: Op, source: View, sizes: View) -> View:
    shape = [int(size) for size in sizes.elements()]
    return View(source.buffer, source.offset, shape, row_major(shape))


def _trusted(static: Iterable[int], true: Iterable[int]) -> list[int]:
    return [actual if claimed == DYNAMIC else claimed for claimed, actual in zip(static, true, strict=True)]
