"""Operations of the `tensor`, `arith` and `bufferization` dialects."""

from dataclasses import dataclass

import numpy as np

from covfuzz.targets.mlir.language.operands import Condition, Place, Scalar, Slice
from covfuzz.targets.mlir.language.operation import Simple
from covfuzz.targets.mlir.language.values import Array, State, Value, counting, dense, joined, typed
from covfuzz.targets.mlir.language.writer import Writer, braced


@dataclass
class Constant(Simple):
    first: int

    def compute(self, state: State) -> Array:
        return counting(self.first, self.type.shape)

    def mlir(self, writer: Writer) -> str:
        return f"arith.constant {dense(counting(self.first, self.type.shape))} : {self.type}"


class Empty(Simple):
    def compute(self, state: State) -> Array:
        return np.full(self.type.shape, np.nan)

    def mlir(self, writer: Writer) -> str:
        return f"tensor.empty({writer.sizes(self.type)}) : {self.type}"


@dataclass
class Splat(Simple):
    scalar: Scalar

    def compute(self, state: State) -> Array:
        return np.full(self.type.shape, self.scalar.at(state))

    def mlir(self, writer: Writer) -> str:
        sizes = writer.sizes(self.type)
        return f"tensor.splat {self.scalar.mlir(writer)}{sizes and f'[{sizes}]'} : {self.type}"


class FromElements(Splat):
    def mlir(self, writer: Writer) -> str:
        return f"tensor.from_elements {joined([self.scalar.mlir(writer)] * self.type.size)} : {self.type}"


class Generate(Splat):
    def mlir(self, writer: Writer) -> str:
        body = _yielding(writer, self.scalar, self.type.rank)
        return f"tensor.generate {writer.sizes(self.type)} {body} : {self.type}"


@dataclass
class Insert(Simple):
    scalar: Scalar
    place: Place

    def compute(self, state: State) -> Array:
        result = state[self.place.tensor].copy()
        result[self.place.at(state)] = self.scalar.at(state)
        return result

    def mlir(self, writer: Writer) -> str:
        return f"tensor.insert {self.scalar.mlir(writer)} into {self.place.mlir(writer)} : {self.type}"


@dataclass
class ExtractSlice(Simple):
    slice: Slice

    def compute(self, state: State) -> Array:
        return state[self.slice.tensor][self.slice.at(state)]

    def mlir(self, writer: Writer) -> str:
        return self.slice.extraction(self.slice.tensor, self.slice.brackets(writer))


@dataclass
class InsertSlice(Simple):
    source: Value
    slice: Slice

    def compute(self, state: State) -> Array:
        result = state[self.slice.tensor].copy()
        result[self.slice.at(state)] = state[self.source]
        return result

    def mlir(self, writer: Writer) -> str:
        brackets = self.slice.brackets(writer)
        return f"tensor.insert_slice {self.slice.insertion(self.source, self.slice.tensor, brackets)}"


@dataclass
class SameElements(Simple):
    """The elements of the source, in their order."""

    source: Value

    def compute(self, state: State) -> Array:
        return state[self.source].reshape(self.type.shape)


class Clone(SameElements):
    def mlir(self, writer: Writer) -> str:
        return f"bufferization.alloc_tensor() copy({self.source}) : {self.type}"


class Cast(SameElements):
    def mlir(self, writer: Writer) -> str:
        return f"tensor.cast {self.source} : {self.source.type} to {self.type}"


class Collapse(SameElements):
    def mlir(self, writer: Writer) -> str:
        groups = _first_two_together(self.source.type.rank)
        return f"tensor.collapse_shape {self.source} {groups} : {self.source.type} into {self.type}"


class Expand(SameElements):
    def mlir(self, writer: Writer) -> str:
        sizes = joined(
            writer.index(size) if hidden else size for size, hidden in zip(*self.type, strict=True)
        )
        return (
            f"tensor.expand_shape {self.source} {_first_two_together(self.type.rank)} "
            f"output_shape [{sizes}] : {self.source.type} into {self.type}"
        )


class Reshape(SameElements):
    def mlir(self, writer: Writer) -> str:
        shape_type = f"tensor<{self.type.rank}xindex>"
        shape = writer.define(f"arith.constant dense<{list(self.type.shape)}> : {shape_type}")
        return f"tensor.reshape {self.source}({shape}) : ({self.source.type}, {shape_type}) -> {self.type}"


@dataclass
class Materialize(SameElements):
    destination: Value

    def mlir(self, writer: Writer) -> str:
        return (
            f"bufferization.materialize_in_destination {writer.cast(self.source, self.type)} "
            f"in {self.destination} : ({self.type}, {self.type}) -> {self.type}"
        )


@dataclass
class Concat(Simple):
    parts: list[Value]

    def compute(self, state: State) -> Array:
        return np.concatenate([state[part] for part in self.parts])

    def mlir(self, writer: Writer) -> str:
        types = joined(part.type for part in self.parts)
        return f"tensor.concat dim(0) {joined(self.parts)} : ({types}) -> {self.type}"


@dataclass
class Pad(Simple):
    """Along the last dimension."""

    source: Value
    low: int
    high: int
    scalar: Scalar

    def compute(self, state: State) -> Array:
        result = np.full(self.type.shape, self.scalar.at(state))
        result[..., self.low : self.type.shape[-1] - self.high] = state[self.source]
        return result

    def mlir(self, writer: Writer) -> str:
        none = [0] * (self.type.rank - 1)
        return (
            f"tensor.pad {self.source} low{[*none, self.low]} high{[*none, self.high]} "
            f"{_yielding(writer, self.scalar, self.type.rank)} : {self.source.type} to {self.type}"
        )


@dataclass
class Select(Simple):
    condition: Condition
    first: Value
    second: Value

    def compute(self, state: State) -> Array:
        return state[self.first if self.condition.at(state) else self.second]

    def mlir(self, writer: Writer) -> str:
        second = typed([writer.cast(self.second, self.type)])
        return f"arith.select {self.condition.mlir(writer)}, {self.first}, {second}"


def _yielding(writer: Writer, scalar: Scalar, rank: int) -> str:
    arguments = joined(f"{writer.fresh()}: index" for _ in range(rank))
    with writer.region() as lines:
        writer.add(f"tensor.yield {scalar.mlir(writer)} : i32")
    return braced(lines, arguments)


def _first_two_together(rank: int) -> list[list[int]]:
    return [[0, 1], *([dimension] for dimension in range(2, rank))]
