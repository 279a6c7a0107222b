"""Runs a bufferized module one element at a time, in the order that its lowering to loops would."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from itertools import product
from math import prod
from typing import Any

from covfuzz.target import HarnessError
from covfuzz.targets.mlir.buffers import memory, syntax, vectors, views
from covfuzz.targets.mlir.buffers.memory import View
from covfuzz.targets.mlir.buffers.syntax import Op, Region

_PREDICATES = {"0": operator.eq, "6": operator.lt}
_MATMUL = "".join(f"affine_map<(d0, d1, d2) -> ({map_})>" for map_ in ("d0, d2", "d2, d1", "d0, d1"))


def execute(module: str, arguments: list[View]) -> tuple[list[list[float]], list[View]]:
    """The elements of what `@entry` prints and then returns, and the module's constants. Raises `Fault`."""
    machine = _Machine(syntax.parse_module(module))
    results = machine.call("entry", arguments)
    return machine.printed + [view.elements() for view in results], list(machine.constants.values())


def _constant(op: Op) -> float:
    word = syntax.attribute(op.text, "value")
    if word in ("true", "false"):
        return word == "true"
    return int(word) if op.text.endswith("index") else float(word)


_PLAIN: dict[str, Callable[..., Any]] = {
    "arith.constant": _constant,
    "arith.addi": lambda op, left, right: left + right,
    "arith.muli": lambda op, left, right: left * right,
    "arith.remui": lambda op, left, right: left % right,
    "arith.cmpi": lambda op, left, right: _PREDICATES[syntax.attribute(op.text, "predicate")](left, right),
    "arith.select": lambda op, condition, first, second: first if condition else second,
    "affine.apply": lambda op, *numbers: syntax.affine_maps(op.text)[0].apply(*numbers)[0],
    "memref.alloc": views.allocate,
    "memref.cast": views.cast,
    "memref.subview": views.subview,
    "memref.collapse_shape": views.collapse_shape,
    "memref.expand_shape": views.expand_shape,
    "memref.reshape": views.reshape,
    "memref.dim": lambda op, view, dimension: view.shape[dimension],
    "memref.load": lambda op, view, *indices: view.load(indices),
    "memref.store": lambda op, value, view, *indices: view.store(indices, value),
    "memref.copy": lambda op, source, target: memory.copy(source, target),
    "vector.constant_mask": vectors.constant_mask,
    "vector.transfer_read": vectors.transfer_read,
    "vector.transfer_write": vectors.transfer_write,
}
"""Operations with at most one result, which need nothing but their operands."""


class _Machine:
    def __init__(self, module: list[Op]) -> None:
        self.printed: list[list[float]] = []
        symbols = {syntax.attribute(op.text, "sym_name"): op for op in module}
        self.constants = {name: _global(op) for name, op in symbols.items() if op.name == "memref.global"}
        self._symbols = symbols
        self._values: dict[str, Any] = {}
        self._point: Sequence[int] = ()

    def call(self, name: str, arguments: Sequence[Any]) -> list[Any]:
        outer, self._values = self._values, {}
        results = self._run(self._symbols[name].regions[0], arguments)
        self._values = outer
        return results

    def _run(self, region: Region, arguments: Sequence[Any] = ()) -> list[Any]:
        """Gives the operands of the terminator."""
        values = self._values
        # In older versions, the body of linalg.map has no argument for its output.
        values.update(zip(region.arguments, arguments, strict=False))
        for op in region.ops[:-1]:
            operands = [values[name] for name in op.operands]
            if plain := _PLAIN.get(op.name):
                result = plain(op, *operands)
                if op.results:
                    values[op.results[0]] = result
            else:
                values.update(zip(op.results, self._compound(op, operands), strict=True))
        return [values[name] for name in region.ops[-1].operands]

    def _compound(self, op: Op, operands: list[Any]) -> list[Any]:
        match op.name:
            case "func.call":
                return self.call(syntax.attribute(op.text, "callee"), operands)
            case "scf.if":
                return self._run(op.regions[not operands[0]])
            case "scf.for":
                carried = operands[3:]
                for trip in range(*operands[:3]):
                    carried = self._run(op.regions[0], [trip, *carried])
                return carried
            case "scf.while":
                while (forwarded := self._run(op.regions[0], operands))[0]:
                    operands = self._run(op.regions[1], forwarded[1:])
                return forwarded[1:]
            case "scf.forall":
                for point in product(*map(range, syntax.integers(op.text, "staticUpperBound"))):
                    self._run(op.regions[0], point)
            case "memref.get_global":
                return [self.constants[syntax.attribute(op.text, "name")]]
            case "linalg.index":
                return [self._point[int(syntax.attribute(op.text, "dim"))]]
            case "linalg.generic" | "linalg.matmul" | "linalg.fill" | "linalg.copy" | "linalg.map":
                self._structured(op, operands)
            case "vector.print":
                self.printed.append(operands[0] if isinstance(operands[0], list) else operands)
            case _:
                raise HarnessError(f"cannot run {op.name}, which bufferization has produced")
        return []

    def _structured(self, op: Op, operands: list[Any]) -> None:
        maps = syntax.affine_maps(op.text) or syntax.affine_maps(_MATMUL * (op.name == "linalg.matmul"))
        sizes: dict[str, int] = {}
        for map_, view in zip(maps, operands, strict=False):
            sizes |= dict(zip(map_.results, view.shape, strict=True))
        loops = [sizes[name] for name in sorted(sizes) if name.isalnum()] if maps else operands[-1].shape
        points = list(product(*map(range, loops)))
        # For each operand, its cells and its address at each point.
        accesses: list[tuple[list[float], list[int]]] = []
        for number, view in enumerate(operands):
            if not isinstance(view, View):
                accesses.append(([view], [0] * len(points)))
            elif maps:
                accesses.append((view.buffer.cells, [view.address(maps[number].apply(*p)) for p in points]))
            else:
                accesses.append((view.buffer.cells, view.addresses()))
        body = op.regions[0]
        outputs = accesses[-len(body.ops[-1].operands) :]
        for view in operands[-len(outputs) :]:
            view.cells_to_write()
        for step, point in enumerate(points):
            self._point = point
            results = self._run(body, [cells[addresses[step]] for cells, addresses in accesses])
            for (cells, addresses), result in zip(outputs, results, strict=True):
                cells[addresses[step]] = result


def _global(op: Op) -> View:
    shape, numbers = syntax.last_shape(op.text, "memref"), syntax.integers(op.text, "initial_value")
    return View.of([float(number) for number in numbers] * (prod(shape) // len(numbers)), shape, "a constant")
