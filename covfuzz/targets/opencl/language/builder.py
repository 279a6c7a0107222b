"""From a program's tree to a typed kernel."""

import math
import operator
from collections.abc import Callable, Iterator
from itertools import count

from covfuzz.grammar import Node
from covfuzz.target import Rejected
from covfuzz.targets.opencl.language import conversions, ir, operations
from covfuzz.targets.opencl.language.data import MOST_ITEMS, Data
from covfuzz.targets.opencl.language.expressions import Expressions, read_lanes, read_type
from covfuzz.targets.opencl.language.grid import Grid, grid_of
from covfuzz.targets.opencl.language.ir import Block, Constant, Expression, Place, Statement, Variable
from covfuzz.targets.opencl.launch import Extent
from covfuzz.targets.opencl.types import INT, UINT, Type

_MOST_COMPUTED_TURNS = 4
_ATOMIC_START = 0x5A5A5A5A
# Each variable gets one of these only, so the order of the work-items cannot matter.
_ATOMICS: dict[str, Callable[[int, int], int]] = {
    "inc": operator.add,
    "dec": operator.sub,
    "add": operator.add,
    "sub": operator.sub,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "min": min,
    "max": max,
}


def read_extent(node: Node) -> Extent:
    return (*map(int, node.children), 1, 1)[:3]


def _read_grid(gsize: Extent, lsize: Extent) -> Grid:
    if any(map(operator.mod, gsize, lsize)):
        raise Rejected("lsize does not divide gsize")
    if math.prod(gsize) > MOST_ITEMS:
        raise Rejected(f"gsize asks for more than {MOST_ITEMS} work-items")
    return grid_of(gsize, lsize)


class Builder(Expressions):
    def __init__(self, program: Node) -> None:
        definitions, steps, launch = program.children
        gsize, lsize, generator, seed = launch.children
        super().__init__(_read_grid(read_extent(gsize), read_extent(lsize)), Data(generator.kind, seed))
        self._names: set[str] = set()
        body = self._statements(definitions + steps)
        outputs: dict[str, Place] = {}
        for definition in body[: len(definitions)]:
            assert isinstance(definition, ir.Declare | ir.Publish)
            variable = definition.variable
            for cell in range(len(variable.types)):
                suffix = f"_{cell}" if variable.kind in ("array", "struct") else ""
                outputs[f"out_{variable.name}{suffix}"] = Place(variable, cell)
        for variable in self.given.values():
            if variable.kind == "atomic" and variable.space == "local":
                outputs[f"out_{variable.name}"] = Place(variable)
        self.kernel = ir.Kernel(self.grid, body, list(self.given.values()), outputs)

    def _define(self, definition: Node, variable: Variable) -> Variable:
        """Give it a name that no other has, since local memory is declared at the top of the kernel."""
        written = definition.children[0]
        names = (f"{written}_{number}" if number else str(written) for number in count())
        variable.name = next(name for name in names if name not in self._names)
        self._names.add(variable.name)
        self.variables[written] = variable
        return variable

    def _block(self, *scopes: Node) -> Block:
        return self._statements([node for scope in scopes for part in scope.children for node in part])

    def _statements(self, nodes: list[Node]) -> list[Statement]:
        return [self._statement(node) for node in nodes]

    def _statement(self, node: Node) -> Statement:
        match node:
            case Node("variable", [named, name, value]):
                return self._declare(name, Variable("", "value", [read_type(named)]), [value])
            case Node("array", [named, name, values]):
                return self._declare(name, Variable("", "array", [read_type(named)] * len(values)), values)
            case Node("struct", [name, members]):
                variable = Variable("", "struct", [read_type(member.children[0]) for member in members])
                return self._declare(name, variable, [member.children[1] for member in members])
            case Node("shared", [space, named, name, value]):
                first = self.expression(value, read_type(named))
                return ir.Publish(self._define(name, Variable("", "shared", [first.type], space.kind)), first)
            case Node("publish", [name, value]):
                variable = self.variables[name.children[0]]
                return ir.Publish(variable, self.expression(value, variable.types[0]))
            case Node("assign" | "update"):
                return self._assignment(node)
            case Node("dead" | "all_dead", [block]):
                return ir.If(self.argument("dead", 0), self._block(block))
            case Node("if" | "all_if", [test, block, otherwise]):
                condition = self.condition(test, INT) if node.kind == "if" else self._is_odd(test)
                return ir.If(condition, self._block(block), self._block(*(o.children[0] for o in otherwise)))
            case Node("switch", [selector, first, others]):
                value = self.below(selector, len(others) + 1)
                return ir.Switch(value, [self._block(case) for case in (first, *others)])
            case Node("loop" | "all_loop"):
                return self._loop(node)
            case Node("function" | "all_function", [inlining, block, *exits]):
                body = [*self._block(block), *self._jump(exits[0] if exits else [])]
                return ir.Function(body, inlining.kind == "plain")
            case Node("atomically", [space, name, value]):
                return self._atomic(space.kind, name.kind, value)
        return ir.Barrier()

    def _declare(self, name: Node, variable: Variable, nodes: list[Node]) -> ir.Declare:
        values = [self.expression(node, type_) for node, type_ in zip(nodes, variable.types, strict=True)]
        return ir.Declare(self._define(name, variable), values)

    def _assignment(self, node: Node) -> ir.Assign:
        target, *operator, source = node.children
        place, lanes = self.place(target), []
        if target.kind == "lanes_of" and place.type.lanes > 1:
            lanes = list(dict.fromkeys(lane % place.type.lanes for lane in read_lanes(target.children[1])))
            del lanes[max(count for count in (1, 2, 3, 4, 8, 16) if count <= len(lanes)) :]
        old = conversions.swizzle(place, lanes) if lanes else place
        if not operator:
            return ir.Assign(place, self.expression(source, old.type), lanes)
        type_ = operations.nearest_in(operations.OPERATIONS[operator[0].kind].domain, old.type)
        new = operations.apply(
            operator[0].kind, [conversions.cast(old, type_), self.expression(source, type_)]
        )
        return ir.Assign(place, conversions.cast(new, old.type), lanes)

    def _uniform(self, node: Node) -> Expression:
        """The same for all the work-items of a group."""
        if node.kind == "group":
            return ir.Identity(UINT, "group_id", 0)
        number = int(node.children[0])
        return self.argument(f"n{number}", number) if node.kind == "argument" else Constant(UINT, [number])

    def _is_odd(self, uniform: Node) -> Expression:
        return operations.apply("and", [self._uniform(uniform), Constant(UINT, [1])])

    def _loop(self, node: Node) -> ir.Loop:
        limit, name, block, *jumps = node.children
        if limit.kind == "computed_bound":
            bound = self.below(limit.children[0], _MOST_COMPUTED_TURNS + 1)
        else:
            bound = self._uniform(limit)
        # The body gets a copy of the counter, so it cannot make the loop endless.
        copy = self._define(name, Variable("", "value", [UINT]))
        counter = Variable(f"i_{copy.name}", "value", [UINT])
        body = [*self._block(block), *self._jump(jumps[0] if jumps else [])]
        is_used = any(part.production.uses and part.children == name.children for part in node.walk())
        return ir.Loop(counter, bound, [ir.Declare(copy, [Place(counter)]), *body] if is_used else body)

    def _jump(self, nodes: list[Node]) -> Iterator[Statement]:
        for node in nodes:
            *keyword, condition, rest = node.children
            yield ir.Jump(keyword[0].kind if keyword else "return", self.condition(condition, INT))
            yield from self._block(rest)

    def _atomic(self, space: str, kind: str, operand: Node) -> ir.Atomic:
        takes_operand = kind not in _ATOMICS
        function = kind[1:] if takes_operand else kind
        type_: Type = INT if kind[0] == "s" else UINT
        variable = Variable(f"{space}_{kind}", "atomic", [type_], space, [[_ATOMIC_START] * self.grid.items])
        value = self.expression(operand, type_) if takes_operand else None
        return ir.Atomic(self.given.setdefault(variable.name, variable), function, _ATOMICS[function], value)
