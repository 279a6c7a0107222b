"""Operations that hold blocks: loops, branches, updates of a slice, and calls."""

from dataclasses import dataclass

from covfuzz.targets.mlir.language.operands import Condition, Slice
from covfuzz.targets.mlir.language.operation import Block, Operation, Simple
from covfuzz.targets.mlir.language.values import Array, Counter, State, Type, Value, joined, typed
from covfuzz.targets.mlir.language.writer import Writer, braced


@dataclass
class For(Operation):
    counter: Counter
    hides_trips: bool
    carried: list[Value]
    initial: list[Value]
    body: Block

    @property
    def types(self) -> list[Type]:
        return [value.type for value in self.initial]

    def evaluate(self, state: State) -> list[Array]:
        arrays = [state[value] for value in self.initial]
        for trip in range(self.counter.trips):
            arrays = self._run(self.body, state, trip, arrays)
        return arrays

    def mlir(self, writer: Writer) -> str:
        bounds = f"{self.counter.name} = {writer.index(0)} to {self._limit(writer)} step {writer.index(1)}"
        body = _yielding(writer, self.body, self.types)
        carried = _pairs(self.carried, self.initial)
        return f"scf.for {bounds} iter_args({carried}) -> ({joined(self.types)}) {body}"

    def _run(self, block: Block, state: State, trip: int, arrays: list[Array]) -> list[Array]:
        state.counters[self.counter] = trip
        state.bind(self.carried, arrays)
        return block.evaluate(state)

    def _limit(self, writer: Writer, fewer: int = 0) -> str:
        limit = writer.index(self.counter.trips - fewer)
        return writer.define(f"arith.addi {limit}, {writer.index(0)} : index") if self.hides_trips else limit


@dataclass
class While(For):
    """`body` comes before the condition, so it runs once more than `after`. The counter's trips are its."""

    after: Block

    def evaluate(self, state: State) -> list[Array]:
        arrays = self._run(self.body, state, 0, [state[value] for value in self.initial])
        for trip in range(self.counter.trips - 1):
            arrays = self._run(self.body, state, trip + 1, self._run(self.after, state, trip, arrays))
        return arrays

    def mlir(self, writer: Writer) -> str:
        counter, limit, types = self.counter.name, self._limit(writer, 1), f"{joined(self.types)}, index"
        with writer.region() as before:
            values = joined(self.body.write(writer, self.types))
            goes_on = writer.define(f"arith.cmpi ult, {counter}, {limit} : index")
            writer.add(f"scf.condition({goes_on}) {values}, {counter} : {types}")
        with writer.region() as after:
            values = joined(self.after.write(writer, self.types))
            following = writer.define(f"arith.addi {counter}, {writer.index(1)} : index")
            writer.add(f"scf.yield {values}, {following} : {types}")
        arguments = joined([*(f"{value}: {value.type}" for value in self.carried), f"{counter}: index"])
        return (
            f"scf.while ({_pairs(self.carried, self.initial)}, {counter} = {writer.index(0)}) "
            f": ({types}) -> ({types}) {braced(before)} do {braced(after, arguments)}"
        )

    def result_names(self, writer: Writer, results: list[Value]) -> str:
        return f"{joined(results)}, {writer.fresh()}"


@dataclass
class Forall(Operation):
    """Thread i replaces row i of each tensor, and sees no other row of the shared outputs. So none races."""

    counter: Counter
    rows: list[Value]
    slices: list[Slice]
    body: Block

    @property
    def types(self) -> list[Type]:
        return [part.tensor.type for part in self.slices]

    def evaluate(self, state: State) -> list[Array]:
        results = [state[part.tensor].copy() for part in self.slices]
        for trip in range(self.counter.trips):
            state.counters[self.counter] = trip
            state.bind(self.rows, [state[part.tensor][part.at(state)] for part in self.slices])
            for result, part, row in zip(results, self.slices, self.body.evaluate(state), strict=True):
                result[part.at(state)] = row
        return results

    def mlir(self, writer: Writer) -> str:
        shared = [Value(writer.fresh(), type_) for type_ in self.types]
        with writer.region() as lines:
            parts = [
                (part, out, part.brackets(writer)) for part, out in zip(self.slices, shared, strict=True)
            ]
            for row, (part, out, brackets) in zip(self.rows, parts, strict=True):
                writer.add(f"{row} = {part.extraction(out, brackets)}")
            yields = self.body.write(writer, [row.type for row in self.rows])
            insertions = [
                f"tensor.parallel_insert_slice {part.insertion(row, out, brackets)}"
                for row, (part, out, brackets) in zip(yields, parts, strict=True)
            ]
            writer.add(f"scf.forall.in_parallel {braced(insertions)}")
        outs = _pairs(shared, [part.tensor for part in self.slices])
        return (
            f"scf.forall ({self.counter.name}) in ({self.counter.trips}) shared_outs({outs}) "
            f"-> ({joined(self.types)}) {braced(lines)}"
        )


@dataclass
class Update(Simple):
    """Takes a slice out, and puts what the block yields in the same place, as tiled code does."""

    part: Value
    slice: Slice
    body: Block

    def compute(self, state: State) -> Array:
        result, place = state[self.slice.tensor].copy(), self.slice.at(state)
        state.bind([self.part], [state[self.slice.tensor][place]])
        [result[place]] = self.body.evaluate(state)
        return result

    def mlir(self, writer: Writer) -> str:
        whole, brackets = self.slice.tensor, self.slice.brackets(writer)
        writer.add(f"{self.part} = {self.slice.extraction(whole, brackets)}")
        [part] = self.body.write(writer, [self.part.type])
        return f"tensor.insert_slice {self.slice.insertion(part, whole, brackets)}"


@dataclass
class If(Operation):
    condition: Condition
    then: Block
    otherwise: Block

    @property
    def types(self) -> list[Type]:
        return [value.type for value in self.then.yields]

    def evaluate(self, state: State) -> list[Array]:
        return (self.then if self.condition.at(state) else self.otherwise).evaluate(state)

    def mlir(self, writer: Writer) -> str:
        condition = self.condition.mlir(writer)
        then, otherwise = (_yielding(writer, block, self.types) for block in (self.then, self.otherwise))
        return f"scf.if {condition} -> ({joined(self.types)}) {then} else {otherwise}"


@dataclass
class Function:
    name: str
    parameters: list[Value]
    readonly: list[bool]
    body: Block

    @property
    def types(self) -> list[Type]:
        return [value.type for value in self.body.yields]

    def mlir(self, visibility: str = "") -> str:
        writer = Writer()
        results = self.body.write(writer, self.types)
        writer.add(f"return {typed(results)}" if results else "return")
        parameters = joined(
            f"{value}: {value.type}" + " {bufferization.writable = false}" * readonly
            for value, readonly in zip(self.parameters, self.readonly, strict=True)
        )
        returns = f" -> ({joined(self.types)})" if results else ""
        return f"func.func {visibility}@{self.name}({parameters}){returns} {writer.body()}\n"


@dataclass
class Call(Operation):
    function: Function
    arguments: list[Value]

    @property
    def types(self) -> list[Type]:
        return self.function.types

    def evaluate(self, state: State) -> list[Array]:
        state.bind(self.function.parameters, [state[value] for value in self.arguments])
        return self.function.body.evaluate(state)

    def mlir(self, writer: Writer) -> str:
        types = [value.type for value in self.function.parameters]
        arguments = joined(map(writer.cast, self.arguments, types))
        return f"func.call @{self.function.name}({arguments}) : ({joined(types)}) -> ({joined(self.types)})"


def _yielding(writer: Writer, block: Block, types: list[Type]) -> str:
    with writer.region() as lines:
        writer.add(f"scf.yield {typed(block.write(writer, types))}")
    return braced(lines)


def _pairs(names: list[Value], values: list[Value]) -> str:
    return joined(f"{name} = {value}" for name, value in zip(names, values, strict=True))
