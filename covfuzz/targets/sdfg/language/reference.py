"""The reference interpreter: what a program must compute. It runs the text in order and does not use DaCe.

It raises `Undefined` wherever C++ and Python could disagree, or floating point could round.
"""

from __future__ import annotations

import itertools
import math
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from covfuzz.grammar import Node
from covfuzz.targets.sdfg.language import arithmetic
from covfuzz.targets.sdfg.language.affine import ONE, Affine, Opaque
from covfuzz.targets.sdfg.language.arithmetic import Array, Number, Undefined
from covfuzz.targets.sdfg.language.containers import (
    DTYPES,
    SIZE_SPREAD,
    Container,
    Dimension,
    consumed_element,
    declared,
    dimensions,
)
from covfuzz.targets.sdfg.language.syntax import (
    UPDATES,
    Program,
    Range,
    assignments_of,
    branches_of,
    inner,
    name_of,
    ranges_of,
)

_MOST_STEPS = 5000


@dataclass
class Run:
    """One call of a program. An array is a flat buffer, with its padding."""

    arguments: dict[str, Array | Number]
    expected: dict[str, Array]
    layouts: dict[str, tuple[tuple[int, ...], tuple[int, ...]]]
    """The shape and strides of each array."""


def run(program: Program, variant: int, backwards: bool = False) -> Run:
    """`variant` picks the inputs and symbols. `backwards` reverses each map, which must change nothing."""
    return _Interpreter(variant, backwards).run(program)


class _Jump(Exception):
    pass


@dataclass
class _Scope:
    """Memory is arrays of Python objects, where None is uninitialized. A view is a NumPy view."""

    containers: dict[str, Container] = field(default_factory=dict)
    memory: dict[str, Array] = field(default_factory=dict)
    symbols: dict[str, int] = field(default_factory=dict)


class _Interpreter:
    def __init__(self, variant: int, backwards: bool) -> None:
        self._variant, self._backwards = variant, backwards
        self._scope = _Scope()
        self._steps = 0
        self._call = Run({}, {}, {})
        self._buffers: dict[str, Array] = {}
        self._expression = arithmetic.Evaluator(self._symbol, self._load)

    def run(self, program: Program) -> Run:
        self._graph(program.declarations, program.blocks)
        for name, buffer in self._buffers.items():
            self._call.expected[name] = buffer.astype(DTYPES[self._scope.containers[name].dtype])
        return self._call

    def _graph(self, declarations: list[Node], blocks: list[Node]) -> None:
        self._declare(declarations)
        self._until(blocks, "return")

    def _until(self, blocks: list[Node], *jumps: str) -> str:
        """Run blocks. Returns which of `jumps` ended them, if one did."""
        try:
            for block in blocks:
                self._block(block)
        except _Jump as jump:
            if jump.args[0] not in jumps:
                raise
            return str(jump.args[0])
        return ""

    def _declare(self, declarations: list[Node]) -> None:
        scope = self._scope
        for node in declarations:
            if node.kind in ("symbol", "constant"):
                name, value = name_of(node), int(node.children[-1])
                if node.kind == "symbol":
                    value += self._variant * (1 + len(scope.symbols) % 2) % (SIZE_SPREAD + 1)
                    self._call.arguments[name] = value
                scope.symbols[name] = value
            for container in declared(node, scope.containers):
                scope.memory[container.name] = self._allocate(container, node)
                scope.containers[container.name] = container

    def _allocate(self, container: Container, node: Node) -> Array:
        shape = tuple(map(self._size, container.shape))
        if container.dtype == "c128" or (container.structure and not container.is_transient):
            raise Undefined("complex numbers and structures as arguments are validated, not run")
        if container.kind == "scalar" and container.dtype == "f16":
            raise Undefined("ctypes cannot pass half precision by value")
        if container.source:
            return self._part(node.children[1]).reshape(shape)
        memory = np.full(shape, None, object)
        if container.kind == "stream":
            memory[0] = []
        elif container.kind == "table":
            memory[:] = [arithmetic.stored(int(text), container.dtype) for text in node.children[2]]
        elif not container.is_transient:
            strides, total = tuple(map(self._size, container.layout[0])), self._size(container.layout[1])
            seed = zlib.crc32(f"{container.name} {self._variant}".encode())
            values = arithmetic.inputs(container.dtype, total, seed)
            buffer = values.astype(object)
            self._call.arguments[container.name] = buffer[0] if container.is_scalar else values
            if not container.is_scalar:
                self._buffers[container.name] = buffer
                self._call.layouts[container.name] = shape, strides
            return as_strided(buffer, shape, [stride * buffer.itemsize for stride in strides])
        return memory

    def _block(self, node: Node) -> None:
        self._count_step()
        children, symbols = node.children, self._scope.symbols
        match node.kind:
            case "state":
                self._statements(children[1])
            case "let" | "set":
                symbols[name_of(node)] = self._expression.index(children[1])
            case "for":
                self._loop(node)
            case "if":
                bodies = (b for test, b in branches_of(node) if test is None or self._expression.holds(test))
                for body in itertools.islice(bodies, 1):
                    self._until(body.children[0])
            case "plain_region":
                self._until(children[0].children[0])
            case "leave":
                if self._expression.holds(children[1]):
                    raise _Jump(children[0].kind)
            case "point":
                memory = self._scope.memory
                memory[name_of(node)] = self._part(children[1]).reshape(memory[name_of(node)].shape)

    def _loop(self, node: Node) -> None:
        _, bottom_tested, range_node, guard, body = node.children
        for count, value in enumerate(self._values(Range.of(range_node))):
            self._scope.symbols[name_of(range_node)] = value
            if guard and not (bottom_tested and count == 0) and not self._expression.holds(inner(guard)):
                break
            if self._until(body.children[0], "break", "continue") == "break":
                break

    def _values(self, bounds: Range) -> range:
        start, stop = self._expression.index(bounds.start), self._expression.index(bounds.stop)
        return (
            range(stop - 1, start - 1, -bounds.step) if bounds.descends else range(start, stop, bounds.step)
        )

    def _statements(self, statements: list[Node]) -> None:
        for node in statements:
            self._count_step()
            children = node.children
            match node.kind:
                case "assignment" | "tasklet":
                    self._tasklet(assignments_of(node))
                case "map":
                    self._map(node)
                case "consume":
                    self._consume(node)
                case "nested":
                    self._nested(*children)
                case "copy":
                    self._store(
                        children[1], self._read(children[0]), inner(children[2], "", lambda n: n.kind)
                    )
                case "fetch":
                    self._store(children[0], self._read(children[1]))
                case "transpose":
                    self._store(children[1], self._read(children[0]).T)
                case "matmul":
                    self._store(
                        children[2], arithmetic.matmul(self._read(children[0]), self._read(children[1]))
                    )
                case "reduce":
                    operand, axis = self._read(children[1]), inner(children[2], None, int)
                    self._store(children[3], arithmetic.reduce(children[0].kind, operand, axis))

    def _tasklet(self, assignments: list[Node]) -> None:
        writes = []
        for assignment in assignments:
            element, update, value, guard = assignment.children
            result = self._expression.value(value)
            if not guard or self._expression.holds(inner(guard)):
                writes.append((name_of(element), self._position(element), result, UPDATES[update.kind]))
        for name, position, result, operator in writes:
            container, memory = self._scope.containers[name], self._scope.memory[name]
            if container.kind == "stream":
                memory[0].append(arithmetic.stored(result, container.dtype))
            else:
                memory[position] = arithmetic.stored(result, container.dtype, operator, memory[position])

    def _iterations(self, values: list[Any]) -> Iterator[Any]:
        return reversed(values) if self._backwards else iter(values)

    def _map(self, node: Node) -> None:
        ranges = [Range.of(range_node) for range_node in ranges_of(node)]
        for values in self._iterations(list(itertools.product(*map(self._values, ranges)))):
            self._count_step()
            self._scope.symbols.update(zip((bounds.name for bounds in ranges), values, strict=True))
            self._declare(node.children[3])
            self._statements(node.children[4])

    def _consume(self, node: Node) -> None:
        scope, stream = self._scope, name_of(node.children[1])
        elements, scope.memory[stream][0] = scope.memory[stream][0], []
        scope.containers[name_of(node)] = consumed_element(node, scope.containers[stream])
        for element in self._iterations(elements):
            scope.memory[name_of(node)] = np.array([element], object)
            self._statements(node.children[2])

    def _nested(self, arguments: list[Node], graph: Node) -> None:
        outer, inside = self._scope, _Scope()
        for argument in arguments:
            name = name_of(argument)
            if argument.kind == "symbol_argument":
                inside.symbols[name] = self._expression.index(argument.children[1])
            else:
                passed = next(declared(argument, outer.containers))
                inside.memory[name] = self._allocate(passed, argument)
                inside.containers[name] = passed.seen_from_inside(arguments)
        self._scope = inside
        self._graph(*graph.children)
        self._scope = outer

    def _count_step(self) -> None:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise Undefined(f"it runs for more than {_MOST_STEPS} steps")

    def _symbol(self, name: str) -> int:
        return self._scope.symbols[name]

    def _size(self, expression: Affine) -> int:
        return expression.constant + sum(
            factor * (self._expression.index(term.node) if type(term) is Opaque else self._symbol(term))
            for term, factor in expression.terms.items()
        )

    def _position(self, element: Node) -> tuple[int, ...]:
        position = tuple(map(self._expression.index, element.children[1]))
        shape = self._scope.memory[name_of(element)].shape
        if not all(0 <= index < extent for index, extent in zip(position, shape, strict=True)):
            raise Undefined(f"{name_of(element)}{list(position)} is out of bounds")
        return position

    def _load(self, element: Node) -> tuple[Number, str]:
        name = name_of(element)
        value = self._scope.memory[name][self._position(element)]
        if value is None:
            raise Undefined(f"{name} is read before it is written")
        return value, self._scope.containers[name].dtype

    def _window(self, access: Node) -> list[Dimension]:
        return dimensions(access, self._scope.containers[name_of(access)])

    def _part(self, access: Node) -> Array:
        """A view with the rank of its container."""
        memory, slices = self._scope.memory[name_of(access)], []
        for axis, extent in zip(self._window(access), memory.shape, strict=True):
            first, last = self._size(axis.start), self._size(axis.last)
            if not 0 <= first <= last < extent:
                raise Undefined(f"a part of {name_of(access)} is empty or out of bounds")
            slices.append(slice(first, last + 1, axis.step))
        return memory[tuple(slices)]

    def _read(self, access: Node) -> Array:
        part = self._part(access)
        if None in part:
            raise Undefined(f"{name_of(access)} is read before it is written")
        return part.squeeze(tuple(n for n, axis in enumerate(self._window(access)) if axis.length == ONE))

    def _store(self, access: Node, values: Array, operator: str = "") -> None:
        part, dtype = self._part(access), self._scope.containers[name_of(access)].dtype
        assert math.prod(part.shape) == values.size
        pairs = zip(values.flat, part.flat, strict=True)
        results = [arithmetic.stored(value, dtype, operator, old) for value, old in pairs]
        part[...] = np.array(results, object).reshape(part.shape)
