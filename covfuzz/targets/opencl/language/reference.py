"""Evaluates a kernel as the specification says, for all its work-items in step."""

from collections.abc import Sequence

from covfuzz.target import Rejected
from covfuzz.targets.opencl.language import ir
from covfuzz.targets.opencl.language.data import Value

_MOST_WORK = 60_000
_WORK_PER_ITEM = 3
"""What an expression costs on a simulator, in lanes, beside its own lanes."""

_Items = Sequence[int]


class Reference:
    """Expressions have no effects, so they are evaluated even for the work-items that skip them."""

    def __init__(self, kernel: ir.Kernel) -> None:
        self._grid, self._count = kernel.grid, kernel.grid.items
        self.cells = {variable: [variable.given] for variable in kernel.given}
        """No value is ever changed in place."""
        self._work = 0
        self._broken: list[set[int]] = []
        self._block(kernel.body, range(self._count))

    def _spend(self, lanes: int) -> None:
        self._work += (lanes + _WORK_PER_ITEM) * self._count
        if self._work > _MOST_WORK:
            raise Rejected("the kernel runs too long")

    def value(self, expression: ir.Expression) -> Value:
        self._spend(expression.type.lanes)
        match expression:
            case ir.Apply():
                operands = [self.value(operand) for operand in expression.operands]
                if expression.guard and not expression.needs_guard:
                    is_defined, lanes = expression.guard.is_defined, zip(*operands, strict=True)
                    expression.needs_guard = not all(all(map(is_defined, *columns)) for columns in lanes)
                return expression.compute(*operands)
            case ir.Place(variable, cell, subscript):
                cells = self.cells[variable]
                if subscript is None:
                    return cells[cell]
                chosen = list(enumerate(self.value(subscript)[0]))
                if variable.kind == "shared":
                    peers = self._grid.peers
                    return [[column[peers[item][peer]] for item, peer in chosen] for column in cells[0]]
                return [[cells[at][lane][item] for item, at in chosen] for lane in range(len(cells[0]))]
            case ir.Constant(_, lanes):
                return [[lane] * self._count for lane in lanes]
            case ir.Identity(_, function, dimension):
                return [self._grid.identity(function, dimension)]
        return self.value(expression.body)

    def _block(self, block: ir.Block, items: _Items) -> None:
        """A jump stands only in the outermost block of the loop or function that it leaves."""
        for statement in block:
            if not items:
                return
            if isinstance(statement, ir.Jump):
                leaving, items = self._split(statement.condition, items)
                if statement.keyword == "break":
                    self._broken[-1].update(leaving)
            else:
                self._statement(statement, items)

    def _split(self, condition: ir.Expression, items: _Items) -> tuple[_Items, _Items]:
        [holds] = self.value(condition)
        return [item for item in items if holds[item]], [item for item in items if not holds[item]]

    def _statement(self, statement: ir.Statement, items: _Items) -> None:
        match statement:
            case ir.Declare(variable, values):
                self.cells[variable] = [self.value(value) for value in values]
            case ir.Publish(variable, value):
                new = self.value(value)
                self.cells.setdefault(variable, [new])
                self._store(variable, 0, new, items, ())
            case ir.Assign(ir.Place(variable, cell, subscript), value, lanes):
                new = self.value(value)
                chosen = [cell] * self._count if subscript is None else self.value(subscript)[0]
                for at in set(chosen):
                    self._store(variable, at, new, [item for item in items if chosen[item] == at], lanes)
            case ir.If(condition, then, otherwise):
                taking, others = self._split(condition, items)
                self._block(then, taking)
                self._block(otherwise, others)
            case ir.Switch(selector, cases):
                [chosen] = self.value(selector)
                for number, block in enumerate(cases):
                    self._block(block, [item for item in items if chosen[item] == number])
            case ir.Loop():
                self._loop(statement, items)
            case ir.Function(body):
                self._block(body, items)
            case ir.Atomic():
                self._atomic(statement, items)

    def _store(
        self, variable: ir.Variable, cell: int, new: Value, items: _Items, lanes: Sequence[int]
    ) -> None:
        merged = list(self.cells[variable][cell])
        for lane, column in zip(lanes or range(len(new)), new, strict=True):
            merged[lane] = list(merged[lane])
            for item in items:
                merged[lane][item] = column[item]
        self.cells[variable][cell] = merged

    def _loop(self, loop: ir.Loop, items: _Items) -> None:
        [bounds] = self.value(loop.bound)
        broken: set[int] = set()
        self._broken.append(broken)
        for turn in range(max(bounds)):
            self.cells[loop.counter] = [[[turn] * self._count]]
            self._block(loop.body, [item for item in items if turn < bounds[item] and item not in broken])
            self._spend(1)
        self._broken.pop()

    def _atomic(self, atomic: ir.Atomic, items: _Items) -> None:
        """Every work-item that shares the variable has a copy of it here."""
        variable = atomic.variable
        operands = [1] * self._count if atomic.operand is None else self.value(atomic.operand)[0]
        owners = [peers[0] if variable.space == "local" else 0 for peers in self._grid.peers]
        totals = list(self.cells[variable][0][0])
        for item in items:
            totals[owners[item]] = atomic.combine(totals[owners[item]], operands[item])
        self.cells[variable] = [[variable.types[0].element.wrap(totals[owner] for owner in owners)]]
