"""Operations of the `vector` dialect."""

from dataclasses import dataclass

import numpy as np

from covfuzz.targets.mlir.language.operands import Index, Place, Scalar
from covfuzz.targets.mlir.language.operation import Operation, Simple
from covfuzz.targets.mlir.language.values import Array, Shape, State, Type, Value, joined, vector_type
from covfuzz.targets.mlir.language.writer import Writer


@dataclass
class Transfer(Simple):
    """Reads a vector and writes it. Lanes past the source's end are 0, and those past the other are lost."""

    source: Place
    destination: Place
    shape: Shape
    mask: int | None
    """How many lanes of the last dimension are written."""

    def compute(self, state: State) -> Array:
        vector = np.zeros(self.shape)
        read = _window(state[self.source.tensor], self.source.at(state), self.shape)
        _window(vector, (0,) * vector.ndim, read.shape)[...] = read
        vector = vector[..., : self.mask]
        result = state[self.destination.tensor].copy()
        written = _window(result, self.destination.at(state), vector.shape)
        written[...] = _window(vector, (0,) * vector.ndim, written.shape)
        return result

    def mlir(self, writer: Writer) -> str:
        vector, mask = _read(writer, self.source, self.shape), ""
        if self.mask:
            sizes = [*self.shape[:-1], min(self.mask, self.shape[-1])]
            mask = ", " + writer.define(f"vector.constant_mask {sizes} : {vector_type(self.shape, 'i1')}")
        return (
            f"vector.transfer_write {vector}, {self.destination.mlir(writer)}{mask} "
            f"{_bounds(self.destination, self.shape)} : {vector_type(self.shape)}, {self.type}"
        )


class Print(Operation):
    @property
    def types(self) -> list[Type]:
        return []


@dataclass
class PrintElement(Print):
    place: Place

    def evaluate(self, state: State) -> list[Array]:
        label = f"{self.place.tensor}[{joined(self.place.at(state))}]"
        state.printed.append((label, np.array(Scalar(element=self.place).at(state))))
        return []

    def mlir(self, writer: Writer) -> str:
        return f"vector.print {Scalar(element=self.place).mlir(writer)} : i32"


@dataclass
class PrintTensor(Print):
    tensor: Value

    def evaluate(self, state: State) -> list[Array]:
        state.printed.append((self.tensor.name, state[self.tensor]))
        return []

    def mlir(self, writer: Writer) -> str:
        shape = self.tensor.type.shape
        vector = _read(writer, Place(self.tensor, [Index(size) for size in shape]), shape)
        return f"vector.print {vector} : {vector_type(shape)}"


def _window(array: Array, start: Shape, shape: Shape) -> Array:
    """Over the last dimensions, and cut off at the array's end."""
    outer = array.ndim - len(shape)
    spans = (slice(first, first + size) for first, size in zip(start[outer:], shape, strict=True))
    place: tuple[int | slice, ...] = (*start[:outer], *spans)
    window: Array = array[place]
    return window


def _read(writer: Writer, place: Place, shape: Shape) -> str:
    return writer.define(
        f"vector.transfer_read {place.mlir(writer)}, {writer.integer(0)} {_bounds(place, shape)} "
        f": {place.tensor.type}, {vector_type(shape)}"
    )


def _bounds(place: Place, shape: Shape) -> str:
    pairs = zip(place.indices[-len(shape) :], shape, strict=True)
    return f"{{in_bounds = [{joined(str(i.highest + size <= i.bound).lower() for i, size in pairs)}]}}"
