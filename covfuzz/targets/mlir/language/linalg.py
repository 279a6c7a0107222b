"""Operations of the `linalg` dialect."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from covfuzz.targets.mlir.language.operands import Scalar
from covfuzz.targets.mlir.language.operation import Operation, Simple
from covfuzz.targets.mlir.language.tensor import Splat
from covfuzz.targets.mlir.language.values import Array, Shape, State, Type, Value, joined, typed
from covfuzz.targets.mlir.language.writer import Writer, braced


@dataclass
class Fill(Splat):
    output: Value

    def mlir(self, writer: Writer) -> str:
        return (
            f"linalg.fill ins({self.scalar.mlir(writer)} : i32) outs({typed([self.output])}) -> {self.type}"
        )


@dataclass
class Structured(Simple):
    inputs: list[Value]
    output: Value

    @property
    def operands(self) -> str:
        return f"ins({typed(self.inputs)}) outs({typed([self.output])})"


class Copy(Structured):
    def compute(self, state: State) -> Array:
        return state[self.inputs[0]]

    def mlir(self, writer: Writer) -> str:
        return f"linalg.copy {self.operands} -> {self.type}"


class Matmul(Structured):
    def compute(self, state: State) -> Array:
        left, right = (state[value] for value in self.inputs)
        # Not `@`: a BLAS may skip a zero factor, and lose the NaN beside it.
        products: Array = (left[:, :, None] * right).sum(axis=1)
        return state[self.output] + products

    def mlir(self, writer: Writer) -> str:
        return f"linalg.matmul {self.operands} -> {self.type}"


class Reduce(Structured):
    """Adds along the input's last dimension."""

    def compute(self, state: State) -> Array:
        sums: Array = state[self.inputs[0]].sum(axis=-1)
        return state[self.output] + sums

    def mlir(self, writer: Writer) -> str:
        loops = _loops(self.type.rank + 1)
        traits = _traits([loops, loops[:-1]], ["parallel"] * self.type.rank + ["reduction"])
        element, total = writer.fresh(), writer.fresh()
        with writer.region() as lines:
            writer.add(f"linalg.yield {_sum(writer, [total, element])} : i32")
        body = braced(lines, f"{element}: i32, {total}: i32")
        return f"linalg.generic {traits} {self.operands} {body} -> {self.type}"


@dataclass
class Input:
    access: str
    tensor: Value

    @staticmethod
    def fits(access: str, own: Shape, loops: Shape) -> bool:
        if access == "broadcast":
            return own == loops[-len(own) :]
        return own == (loops[::-1] if access == "transposed" else loops)

    def at(self, state: State) -> Array:
        array = state[self.tensor]
        return array.T if self.access == "transposed" else array[::-1] if self.access == "reversed" else array

    def indices(self, loops: list[str]) -> list[str]:
        if self.access == "reversed":
            return [f"{self.tensor.type.shape[0] - 1} - {loops[0]}", *loops[1:]]
        return loops[::-1] if self.access == "transposed" else loops[-self.tensor.type.rank :]


@dataclass
class Generic(Operation):
    """Result k is the sum of the inputs, the addend, k, and its output if that is among `accumulated`."""

    inputs: list[Input]
    outputs: list[Value]
    accumulated: list[bool]
    addend: Scalar | None

    @property
    def types(self) -> list[Type]:
        return [output.type for output in self.outputs]

    def evaluate(self, state: State) -> list[Array]:
        total = np.full(self.outputs[0].type.shape, self.addend.at(state) if self.addend else 0.0)
        for source in self.inputs:
            total += source.at(state)
        return [
            total + number + (state[output] if self.accumulated[number] else 0)
            for number, output in enumerate(self.outputs)
        ]

    def mlir(self, writer: Writer) -> str:
        loops = _loops(self.outputs[0].type.rank)
        maps = [source.indices(loops) for source in self.inputs] + [loops] * len(self.outputs)
        elements, olds = [writer.fresh() for _ in self.inputs], [writer.fresh() for _ in self.outputs]
        with writer.region() as lines:
            terms = elements + ([self.addend.mlir(writer)] if self.addend else [])
            sums = [
                _sum(writer, terms + [old] * self.accumulated[k] + ([writer.integer(k)] if k else []))
                for k, old in enumerate(olds)
            ]
            writer.add(f"linalg.yield {joined(sums)} : {joined(['i32'] * len(sums))}")
        inputs = f" ins({typed([source.tensor for source in self.inputs])})" if self.inputs else ""
        body = braced(lines, joined(f"{name}: i32" for name in elements + olds))
        return (
            f"linalg.generic {_traits(maps, ['parallel'] * len(loops))}{inputs} "
            f"outs({typed(self.outputs)}) {body} -> ({joined(self.types)})"
        )


def _loops(count: int) -> list[str]:
    return [f"d{number}" for number in range(count)]


def _traits(maps: list[list[str]], iterators: list[str]) -> str:
    loops = joined(_loops(len(iterators)))
    spelled = joined(f"affine_map<({loops}) -> ({joined(indices)})>" for indices in maps)
    quoted = joined(f'"{iterator}"' for iterator in iterators)
    return f"{{indexing_maps = [{spelled}], iterator_types = [{quoted}]}}"


def _sum(writer: Writer, terms: list[str]) -> str:
    if not terms:
        return writer.integer(0)
    return reduce(lambda left, right: writer.define(f"arith.addi {left}, {right} : i32"), terms)
