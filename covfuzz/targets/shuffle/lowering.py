"""From a program's tree to its instructions. It checks the types and never mends them."""

from collections.abc import Sequence

import numpy as np

from covfuzz.grammar import Node
from covfuzz.target import Rejected
from covfuzz.targets.shuffle import model
from covfuzz.targets.shuffle.builder import Builder, Value, constant
from covfuzz.targets.shuffle.case import Case
from covfuzz.targets.shuffle.machines import Machine
from covfuzz.targets.shuffle.masks import POISON, hex_bytes, select_mask, shuffle_mask
from covfuzz.targets.shuffle.vectors import (
    F32,
    I1,
    I32,
    Element,
    VectorType,
    read_element,
    read_length,
    read_type,
    scalar_type,
)

_PICKING_PREDICATES = {"smin": "slt", "smax": "sgt", "umin": "ult", "umax": "ugt"}
_INDEX = scalar_type(I32)


def lower(program: Node) -> Case:
    """Raises `Rejected` for an ill-typed program."""
    return _Lowering().program(program)


class _Lowering:
    def __init__(self) -> None:
        self._build = Builder()
        self._values: dict[str, Value] = {}
        self._unused: dict[str, Value] = {}

    def program(self, program: Node) -> Case:
        _, definitions, result = program.children
        for definition in definitions:
            name, value = definition.children[0].children[0], self._vector(definition.children[1])
            if name in self._values:
                raise Rejected(f"{name} is defined twice")
            self._values[name] = self._unused[name] = value
        value = self._use(result.children[-1])
        if result.kind == "store_lane":
            value = self._extract(value, result.children[0])
        for unused in self._unused.values():
            self._build.store(unused)
        if result.kind != "return":
            self._build.store(value, is_aligned=result.kind == "store_aligned")
        return self._build.finish(Machine.of(program), value if result.kind == "return" else None)

    def _vector(self, node: Node) -> Value:
        build = self._build
        match node:
            case Node("load" | "load_aligned", [size, element]):
                return build.load(read_type(size, element), is_aligned=node.kind == "load_aligned")
            case Node("arg", [size, element]):
                return build.argument(read_type(size, element))
            case Node("name", [Node(_, [use])]):
                return self._use(use)
            case Node("shuffle", [left, right, length, pattern, edits]):
                first, second = self._pair("shuffle", left, right)
                mask = shuffle_mask(pattern, edits, first.type, read_length(length, first.type.lanes))
                return build.shuffle(first, second, mask)
            case Node("select", [condition, left, right]):
                first, second = self._pair("select", left, right)
                return build.select(self._condition(condition, first.type.of(I1)), first, second)
            case Node("compare", [left, predicate, right]):
                return self._compare(predicate.kind, *self._pair("compare", left, right))
            case Node("arithmetic", [operator, left, right]):
                return self._arithmetic(operator.kind, *self._pair(operator.kind, left, right))
            case Node("cast", [source, signedness, element]):
                return self._cast(self._vector(source), signedness.kind == "signed", read_element(element))
            case Node("bitcast", [source, element]):
                value = self._vector(source)
                if result := value.type.recut(read_element(element)):
                    return build.bitcast(value, result)
                raise Rejected(f"bitcast cannot cut {value.type} into lanes of {read_element(element)}")
            case Node("insert", [target, scalar, index]):
                value = self._vector(target)
                lane = self._scalar(scalar, scalar_type(value.type.element))
                return build.insert(value, lane, self._index(index, value.type.lanes))
        return build.freeze(self._vector(node.children[0]))

    def _use(self, use: Node) -> Value:
        [name] = use.children
        if name not in self._values:
            raise Rejected(f"{name} is not defined")
        self._unused.pop(name, None)
        return self._values[name]

    def _pair(self, operation: str, left: Node, right: Node) -> tuple[Value, Value]:
        first = self._vector(left)
        type_ = first.type
        match right:
            case Node("poison" | "undef"):
                return first, constant(type_, [None] * type_.lanes)._replace(text=right.kind)
            case Node("zero" | "ones"):
                return first, _repeated(type_, [0 if right.kind == "zero" else -1])
            case Node("uniform", [number]):
                return first, _repeated(type_, [int(number)])
            case Node("varied", [digits]):
                return first, _repeated(type_, np.frombuffer(hex_bytes(digits), np.int8).tolist())
        return first, _expect(self._vector(right), type_, f"the second operand of {operation}")

    def _condition(self, node: Node, type_: VectorType) -> Value:
        if node.kind == "fixed_condition":
            mask = select_mask(node.children[0], node.children[1], type_.lanes)
            return constant(type_, [None if bit == POISON else bit for bit in mask])
        value = self._vector(node.children[0] if node.kind == "computed_condition" else node)
        return _expect(value, type_, "the condition of select")

    def _scalar(self, node: Node, type_: VectorType) -> Value:
        match node.kind:
            case "loaded_scalar":
                return self._build.load(type_)
            case "passed_scalar":
                return self._build.argument(type_)
            case "constant_scalar":
                return _repeated(type_, [int(node.children[0])])
        source, index = node.children
        return _expect(self._extract(self._vector(source), index), type_, "the lane to insert")

    def _extract(self, vector: Value, index: Node) -> Value:
        return self._build.extract(vector, self._index(index, vector.type.lanes))

    def _index(self, node: Node, lanes: int) -> Value:
        if node.kind == "variable":
            return self._build.arithmetic("urem", self._build.load(_INDEX), constant(_INDEX, [lanes]))
        return constant(_INDEX, [int(node.children[0]) % lanes])

    def _compare(self, predicate: str, first: Value, second: Value) -> Value:
        if first.type.element.is_float:
            predicate = {"eq": "oeq", "ne": "une"}.get(predicate) or predicate.replace("s", "o")
        return self._build.compare(predicate, first, second)

    def _arithmetic(self, operator: str, first: Value, second: Value) -> Value:
        build, type_ = self._build, first.type
        if operator in _PICKING_PREDICATES:
            return build.select(self._compare(_PICKING_PREDICATES[operator], first, second), first, second)
        if type_.element.name in ("f32", "f64") and operator in ("add", "sub", "mul"):
            return build.arithmetic(f"f{operator}", first, second)
        integers = type_.of(type_.element.as_integer)
        first, second = build.bitcast(first, integers), build.bitcast(second, integers)
        if operator in ("shl", "lshr", "ashr"):
            widest = (1 << type_.element.bits.bit_length() - 1) - 1
            second = build.arithmetic("and", second, _repeated(integers, [widest]))
        return build.bitcast(build.arithmetic(operator, first, second), type_)

    def _cast(self, value: Value, is_signed: bool, element: Element) -> Value:
        source, sign = value.type.element, "s" if is_signed else "u"
        if source.is_float and element.is_float:
            if source.bits == element.bits and source != element:
                value = self._build.cast("fpext", value, F32)
            opcode = "fpext" if value.type.element.bits < element.bits else "fptrunc"
        elif source.is_float or element.is_float:
            opcode = f"fpto{sign}i" if source.is_float else f"{sign}itofp"
        else:
            opcode = "trunc" if source.bits > element.bits else "sext" if is_signed else "zext"
        return self._build.cast(opcode, value, element)


def _repeated(type_: VectorType, numbers: Sequence[int]) -> Value:
    """A constant whose lanes are these numbers, over and over."""
    element = type_.element
    if element.is_float:
        numbers = model.float_bits(element, np.array(numbers)).tolist()
    return constant(type_, [numbers[lane % len(numbers)] & element.all_ones for lane in range(type_.lanes)])


def _expect(value: Value, type_: VectorType, role: str) -> Value:
    if value.type != type_:
        raise Rejected(f"{role} is {value.type}, but must be {type_}")
    return value
