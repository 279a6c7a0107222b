"""What every operation has, and blocks of them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass

from covfuzz.targets.mlir.language.values import Array, State, Type, Value, joined
from covfuzz.targets.mlir.language.writer import Writer


class Operation(ABC):
    @property
    @abstractmethod
    def types(self) -> list[Type]:
        """Of its results."""

    @abstractmethod
    def evaluate(self, state: State) -> list[Array]:
        """It never changes an array: tensors are values."""

    @abstractmethod
    def mlir(self, writer: Writer) -> str:
        """What follows the names of the results. What must come before that goes to the writer."""

    def result_names(self, writer: Writer, results: list[Value]) -> str:
        return joined(results)


@dataclass
class Simple(Operation):
    """An operation with one result."""

    type: Type

    @property
    def types(self) -> list[Type]:
        return [self.type]

    def evaluate(self, state: State) -> list[Array]:
        return [self.compute(state)]

    @abstractmethod
    def compute(self, state: State) -> Array: ...


@dataclass
class Block:
    statements: list[tuple[list[Value], Operation]]
    yields: list[Value]

    def evaluate(self, state: State) -> list[Array]:
        for results, operation in self.statements:
            state.bind(results, operation.evaluate(state))
        return [state[value] for value in self.yields]

    def write(self, writer: Writer, types: list[Type]) -> list[Value]:
        """Gives what it yields, cast to those types."""
        for results, operation in self.statements:
            text = operation.mlir(writer)
            writer.add(f"{operation.result_names(writer, results)} = {text}" if results else text)
        return [writer.cast(value, type_) for value, type_ in zip(self.yields, types, strict=True)]
