"""What operations take besides tensors. Each has a meaning, `at`, and a form in MLIR."""

from __future__ import annotations

from dataclasses import dataclass

from covfuzz.targets.mlir.language.values import Counter, State, Type, Value, joined
from covfuzz.targets.mlir.language.writer import Writer


@dataclass
class Index:
    """A number or a loop's counter, wrapped to stay below `bound`."""

    bound: int
    number: int = 0
    counter: Counter | None = None
    is_dynamic: bool = False

    @property
    def highest(self) -> int:
        return min(self.counter.trips, self.bound) - 1 if self.counter else self.number % self.bound

    def at(self, state: State) -> int:
        return (state.counters[self.counter] if self.counter else self.number) % self.bound

    def mlir(self, writer: Writer) -> str:
        if not self.counter:
            return writer.index(self.highest)
        if self.counter.trips <= self.bound:
            return self.counter.name
        return writer.define(f"arith.remui {self.counter.name}, {writer.index(self.bound)} : index")

    def as_offset(self, writer: Writer) -> str:
        return self.mlir(writer) if self.counter or self.is_dynamic else str(self.highest)


@dataclass
class Place:
    tensor: Value
    indices: list[Index]

    def at(self, state: State) -> tuple[int, ...]:
        return tuple([index.at(state) for index in self.indices])

    def mlir(self, writer: Writer) -> str:
        return f"{self.tensor}[{joined(index.mlir(writer) for index in self.indices)}]"


@dataclass
class Scalar:
    """A number, an element of a tensor, or their sum."""

    number: int = 0
    element: Place | None = None

    def at(self, state: State) -> float:
        return self.number + (state[self.element.tensor][self.element.at(state)] if self.element else 0.0)

    def mlir(self, writer: Writer) -> str:
        if not self.element:
            return writer.integer(self.number)
        name = writer.define(f"tensor.extract {self.element.mlir(writer)} : {self.element.tensor.type}")
        return (
            writer.define(f"arith.addi {name}, {writer.integer(self.number)} : i32") if self.number else name
        )


@dataclass
class Condition:
    """That a loop is in that trip, or without a counter, that `trip` is 0."""

    trip: int
    counter: Counter | None = None

    def at(self, state: State) -> bool:
        return self.trip == (state.counters[self.counter] if self.counter else 0)

    def mlir(self, writer: Writer) -> str:
        if not self.counter:
            return writer.truth(self.trip == 0)
        return writer.define(f"arith.cmpi eq, {self.counter.name}, {writer.index(self.trip)} : index")


@dataclass
class Range:
    offset: Index
    size: int
    step: int = 1
    is_dynamic: bool = False
    is_dropped: bool = False
    """The slice lacks this dimension, whose size is 1."""


@dataclass
class Slice:
    tensor: Value
    ranges: list[Range]

    @property
    def type(self) -> Type:
        kept = [part for part in self.ranges if not part.is_dropped]
        return Type(tuple(part.size for part in kept), tuple(part.is_dynamic for part in kept))

    def at(self, state: State) -> tuple[int | slice, ...]:
        starts = [(part, part.offset.at(state)) for part in self.ranges]
        return tuple(
            start if part.is_dropped else slice(start, start + part.size * part.step, part.step)
            for part, start in starts
        )

    def brackets(self, writer: Writer) -> str:
        offsets = joined(part.offset.as_offset(writer) for part in self.ranges)
        sizes = joined(writer.index(part.size) if part.is_dynamic else part.size for part in self.ranges)
        return f"[{offsets}] [{sizes}] [{joined(part.step for part in self.ranges)}]"

    def extraction(self, whole: Value, brackets: str) -> str:
        return f"tensor.extract_slice {whole}{brackets} : {whole.type} to {self.type}"

    def insertion(self, part: Value, whole: Value, brackets: str) -> str:
        """All that follows the name of the operation."""
        return f"{part} into {whole}{brackets} : {self.type} into {whole.type}"
