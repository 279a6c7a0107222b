"""Writes LLVM IR one instruction at a time, and keeps beside each value what the model says of it."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from covfuzz.targets.shuffle import model
from covfuzz.targets.shuffle.case import ALIGNMENT, FILLER, Case, Region
from covfuzz.targets.shuffle.inputs import input_bits
from covfuzz.targets.shuffle.machines import Machine
from covfuzz.targets.shuffle.masks import POISON
from covfuzz.targets.shuffle.vectors import I8, Element, VectorType


class Value(NamedTuple):
    text: str
    lanes: model.Lanes

    def __str__(self) -> str:
        return f"{self.lanes.type} {self.text}"

    @property
    def type(self) -> VectorType:
        return self.lanes.type


def constant(type_: VectorType, values: Sequence[int | None]) -> Value:
    """`values` are bit patterns, and None is poison."""
    integer = type_.element.as_integer
    spelled = ["poison" if value is None else str(value) for value in values]
    text = spelled[0] if type_.is_scalar else f"<{integer} " + f", {integer} ".join(spelled) + ">"
    if set(spelled) == {"poison"}:
        text = "poison"
    elif set(spelled) == {"0"} and not type_.is_scalar:
        text = "zeroinitializer"
    elif type_.element.is_float:
        text = f"bitcast ({type_.of(integer)} {text} to {type_})"
    return Value(text, model.constant(type_, values))


class Builder:
    """Builds `@entry`. With register arguments or a returned value the program goes into `@test`, and
    `@entry` only moves those between memory and the call."""

    def __init__(self) -> None:
        self._body: list[str] = []
        self._caller: list[str] = []
        self._lines = self._body
        self._count = 0
        self._arguments: list[Value] = []
        self._inputs: list[Region] = []
        self._outputs: list[Region] = []

    def shuffle(self, first: Value, second: Value, mask: Sequence[int]) -> Value:
        places = ", ".join("i32 poison" if place == POISON else f"i32 {place}" for place in mask)
        text = f"shufflevector {first}, {second}, <{len(mask)} x i32> <{places}>"
        return self._emit(text, model.shuffle(first.lanes, second.lanes, mask))

    def select(self, condition: Value, first: Value, second: Value) -> Value:
        lanes = model.select(condition.lanes, first.lanes, second.lanes)
        return self._emit(f"select {condition}, {first}, {second}", lanes)

    def compare(self, predicate: str, first: Value, second: Value) -> Value:
        opcode = "fcmp" if first.type.element.is_float else "icmp"
        lanes = model.compare(predicate, first.lanes, second.lanes)
        return self._emit(f"{opcode} {predicate} {first}, {second.text}", lanes)

    def arithmetic(self, opcode: str, first: Value, second: Value) -> Value:
        lanes = model.arithmetic(opcode, first.lanes, second.lanes)
        return self._emit(f"{opcode} {first}, {second.text}", lanes)

    def cast(self, opcode: str, value: Value, element: Element) -> Value:
        if element == value.type.element:
            return value
        lanes = model.cast(opcode, value.lanes, element)
        return self._emit(f"{opcode} {value} to {lanes.type}", lanes)

    def bitcast(self, value: Value, result: VectorType) -> Value:
        if result == value.type:
            return value
        return self._emit(f"bitcast {value} to {result}", model.bitcast(value.lanes, result))

    def extract(self, vector: Value, index: Value) -> Value:
        return self._emit(f"extractelement {vector}, {index}", model.extract(vector.lanes, index.lanes))

    def insert(self, vector: Value, scalar: Value, index: Value) -> Value:
        lanes = model.insert(vector.lanes, scalar.lanes, index.lanes)
        return self._emit(f"insertelement {vector}, {scalar}, {index}", lanes)

    def freeze(self, value: Value) -> Value:
        return self._emit(f"freeze {value}", value.lanes)

    def load(self, type_: VectorType, is_aligned: bool = False) -> Value:
        stored = type_.of(type_.element.in_memory)
        # Inputs lie side by side, so that LLVM can merge their loads.
        alignment = ALIGNMENT if is_aligned else 1
        offset = _round_up(self._inputs[-1].stop if self._inputs else 0, alignment)
        lanes = model.known(stored, input_bits(stored, sum(old.value.type.lanes for old in self._inputs)))
        value = self._emit(f"load {stored}, ptr {self._address('%in', offset)}, align {alignment}", lanes)
        self._inputs.append(Region(value.text, offset, lanes))
        return self.cast("trunc", value, type_.element)

    def argument(self, type_: VectorType) -> Value:
        self._lines = self._caller
        self._arguments.append(self.load(type_))
        self._lines = self._body
        return self._arguments[-1]

    def store(self, value: Value, is_aligned: bool = False) -> None:
        value = self.cast("zext", value, value.type.element.in_memory)
        offset = self._outputs[-1].stop if self._outputs else 0
        address = self._address("%out", offset)
        self._lines.append(f"store {value}, ptr {address}, align {ALIGNMENT if is_aligned else 1}")
        result = Region(f"result {value.text}", offset, value.lanes)
        size = _round_up(result.stop + 1, ALIGNMENT) - result.stop
        untouched = _filler(size)
        self._outputs += [result, Region(f"memory after {value.text}", result.stop, untouched)]

    def finish(self, machine: Machine, returned: Value | None) -> Case:
        parameters = ", ".join(["ptr %in", "ptr %out", *map(str, self._arguments)])
        ir = ""
        if returned or self._arguments:
            signature = f"{returned.type if returned else 'void'} @test({parameters})"
            ir = _function(signature, self._body, str(returned or "void")) + "\n"
            self._lines = self._caller
            if returned:
                self.store(self._emit(f"call {signature}", returned.lanes))
            else:
                self._lines.append(f"call {signature}")
        ir += _function("void @entry(ptr %in, ptr %out)", self._lines, "void")
        start = _round_up(self._inputs[-1].stop, ALIGNMENT)
        outputs = [region._replace(offset=start + region.offset) for region in self._outputs]
        return Case(machine, ir, self._inputs, outputs)

    def _emit(self, instruction: str, lanes: model.Lanes) -> Value:
        name = f"%v{self._count}"
        self._count += 1
        self._lines.append(f"{name} = {instruction}")
        return Value(name, lanes)

    def _address(self, base: str, offset: int) -> str:
        if not offset:
            return base
        self._lines.append(f"{base}.{offset} = getelementptr i8, ptr {base}, i64 {offset}")
        return f"{base}.{offset}"


@cache
def _filler(size: int) -> model.Lanes:
    return model.constant(VectorType(I8, size), [FILLER] * size)


def _function(signature: str, lines: list[str], result: str) -> str:
    body = "".join(f"  {line}\n" for line in lines)
    return f"define {signature} noinline nounwind {{\n{body}  ret {result}\n}}\n"


def _round_up(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment
