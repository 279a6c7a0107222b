"""Buffers, and the strided views of them that memrefs are."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import nan, prod


class Fault(Exception):
    """The program does what it never may. The message completes "the bufferized program ..."."""


@dataclass(slots=True, eq=False)
class Buffer:
    cells: list[float]
    """NaN until written."""
    guard: str = ""
    """What it is, if it must not be written."""
    original: list[float] | None = None
    """What it held, once it has been written against its guard."""


@dataclass(slots=True)
class View:
    buffer: Buffer
    offset: int
    shape: Sequence[int]
    strides: Sequence[int]
    before_casts: View | None = None
    """Compiled code trusts a type's static layout, but a cast hands on the true one as well."""

    @classmethod
    def of(cls, cells: list[float], shape: Sequence[int], guard: str = "") -> View:
        return cls(Buffer(cells, guard), 0, shape, row_major(shape))

    @classmethod
    def allocate(cls, shape: Sequence[int]) -> View:
        return cls.of([nan] * prod(shape), shape)

    def address(self, indices: Sequence[int]) -> int:
        address = self.offset
        for index, size, stride in zip(indices, self.shape, self.strides, strict=True):
            if not 0 <= index < size:
                raise Fault("indexes a memref out of bounds")
            address += index * stride
        return self._checked(address)

    def addresses(self) -> list[int]:
        """Of all elements, in their order."""
        found = [self.offset]
        for size, stride in zip(self.shape, self.strides, strict=True):
            found = [address + index * stride for address in found for index in range(size)]
        self._checked(found[0])
        self._checked(found[-1])
        return found

    def elements(self) -> list[float]:
        cells = self.buffer.cells
        return [cells[address] for address in self.addresses()]

    def load(self, indices: Sequence[int]) -> float:
        return self.buffer.cells[self.address(indices)]

    def store(self, indices: Sequence[int], value: float) -> None:
        self.cells_to_write()[self.address(indices)] = value

    def cells_to_write(self) -> list[float]:
        buffer = self.buffer
        if buffer.guard and buffer.original is None:
            buffer.original = buffer.cells.copy()
        return buffer.cells

    def _checked(self, address: int) -> int:
        if not 0 <= address < len(self.buffer.cells):
            raise Fault("reaches outside a buffer")
        return address


def row_major(shape: Sequence[int]) -> list[int]:
    return [prod(shape[dimension + 1 :]) for dimension in range(len(shape))]


def copy(source: View, target: View) -> None:
    """Where the two overlap, as compiled code does it: as a block if both are dense, else in order."""
    if list(source.shape) != list(target.shape):
        raise Fault("copies between memrefs of different sizes")
    reads, writes = source.addresses(), target.addresses()
    if source.buffer is target.buffer and reads == writes:
        return
    old, cells = source.buffer.cells, target.cells_to_write()
    if reads[-1] - reads[0] == writes[-1] - writes[0] == len(reads) - 1:
        old = old.copy()
    for read, write in zip(reads, writes, strict=True):
        cells[write] = old[read]
