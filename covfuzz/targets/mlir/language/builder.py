"""Types a tree, statement by statement. Repair is the same walk: it drops a statement that nothing fits."""

import re
from math import prod

from covfuzz.grammar import Node
from covfuzz.targets.mlir.language import regions, vector
from covfuzz.targets.mlir.language.nodes import yields_of
from covfuzz.targets.mlir.language.operands import Index, Range, Slice
from covfuzz.targets.mlir.language.operation import Block, Operation
from covfuzz.targets.mlir.language.program import Program, read_settings
from covfuzz.targets.mlir.language.scope import Misfit, Scope, read_number, whole_ranges
from covfuzz.targets.mlir.language.typing_rules import build_operation
from covfuzz.targets.mlir.language.values import Counter, Type, Value

_MOST_STEPS = 20_000
_MOST_STEPS_IN_REPAIR = 150
_WRITERS_NAME = re.compile(r"%(c\d+|true|false)")


def build(tree: Node) -> Program:
    """Raises `Misfit` if it is ill typed."""
    return _Builder(repairs=False).program(tree)


def repair(tree: Node) -> None:
    _Builder(repairs=True).program(tree)


def resolve(tree: Node) -> list[tuple[Node, Value]]:
    """Each definition and use of a name, with the value that it stands for."""
    builder = _Builder(repairs=False)
    builder.program(tree)
    return builder.mentions


class _Builder:
    def __init__(self, repairs: bool) -> None:
        self._repairs = repairs
        self.mentions: list[tuple[Node, Value]] = []
        self._names: set[str] = set()
        self._functions: list[regions.Function] = []
        self._steps = 0
        """How many statements run, at most."""
        self._steps_of_latest = 0
        self._calls = 1
        """How often the function that is being built runs, at most."""

    def program(self, tree: Node) -> Program:
        [settings], arguments, statements, results = tree.children
        scope = Scope(self._repairs, self.mentions)
        parameters = [
            self._define(scope, node.children[0], scope.type(node.children[1])) for node in arguments
        ]
        body = Block(self._statements(scope, statements), [scope.pick(use) for use in results.children[0]])
        entry = regions.Function("entry", parameters, [bool(node.children[2]) for node in arguments], body)
        return Program(entry, self._functions, *read_settings(settings))

    def _statements(self, scope: Scope, nodes: list[Node]) -> list[tuple[list[Value], Operation]]:
        built = []
        for node in list(nodes):
            try:
                built.append(self._statement(scope, node))
            except Misfit:
                if not self._repairs:
                    raise
                del nodes[len(built)]
        return built

    def _statement(self, scope: Scope, node: Node) -> tuple[list[Value], Operation]:
        if self._steps >= (_MOST_STEPS_IN_REPAIR if self._repairs else _MOST_STEPS):
            raise Misfit(_first_name(node), f"comes after {_MOST_STEPS} steps: take fewer trips")
        first, *rest = node.children
        if node.kind == "print_element":
            operation: Operation = vector.PrintElement(scope.place(first, rest[0]))
        elif node.kind == "print_tensor":
            operation = vector.PrintTensor(scope.pick(first))
        else:
            operation = self._compound(scope, rest[0])
        self._steps += self._runs(scope)
        names, types = first if node.kind == "let" else [first] * (node.kind == "assign"), operation.types
        self._cut(names, len(types))
        results = [self._define(scope, name, type_) for name, type_ in zip(names, types, strict=False)]
        return results + [Value(self._unique("%unused"), type_) for type_ in types[len(names) :]], operation

    def _compound(self, scope: Scope, node: Node) -> Operation:
        match node.kind, node.children:
            case "for" | "while", [count, carried, *blocks]:
                return self._loop(scope, count, carried, blocks)
            case "forall", [carried, block]:
                return self._forall(scope, carried, block)
            case "update", [name, use, ranges, block]:
                part, inner = scope.slice(use, ranges), scope.inner()
                value = self._define(inner, name, part.type)
                return regions.Update(part.tensor.type, value, part, self._carrying(inner, block, [value]))
            case "if", [condition, then, otherwise]:
                return regions.If(scope.condition(condition), *self._branches(scope, then, otherwise))
            case "call", [parameters, block]:
                return self._call(scope, parameters, block)
            case "again", [uses]:
                return self._again(scope, uses)
        return build_operation(scope, node)

    def _loop(self, scope: Scope, count: str, carried: list[Node], blocks: list[Node]) -> Operation:
        trips, is_hidden = read_number(count)
        counter = Counter(self._unique("%iv"), trips + len(blocks) - 1)
        initial, inner = [scope.pick(node.children[1]) for node in carried], scope.inner(counter)
        values = self._define_all(inner, carried, [value.type for value in initial])
        body, *after = (self._carrying(inner.inner(), block, values) for block in blocks)
        if after:
            return regions.While(counter, is_hidden, values, initial, body, after[0])
        return regions.For(counter, is_hidden, values, initial, body)

    def _forall(self, scope: Scope, carried: list[Node], block: Node) -> Operation:
        tensors = [scope.pick(node.children[1]) for node in carried]
        counter = Counter(self._unique("%iv"), min(tensor.type.shape[0] for tensor in tensors))
        row = Range(Index(counter.trips, counter=counter), 1)
        slices, inner = [Slice(t, [row, *whole_ranges(t.type)[1:]]) for t in tensors], scope.inner(counter)
        rows = self._define_all(inner, carried, [part.type for part in slices])
        return regions.Forall(counter, rows, slices, self._carrying(inner, block, rows))

    def _carrying(self, scope: Scope, block: Node, carried: list[Value]) -> Block:
        """A block that yields a successor for each of these. Those that it leaves out stay as they are."""
        statements, uses = self._statements(scope, block.children[0]), yields_of(block)
        self._cut(uses, len(carried))
        yields = [scope.pick_shaped(use, old.type.shape) for use, old in zip(uses, carried, strict=False)]
        return Block(statements, yields + carried[len(yields) :])

    def _branches(self, scope: Scope, then: Node, otherwise: Node) -> tuple[Block, Block]:
        scopes = scope.inner(), scope.inner()
        first, second = (
            Block(self._statements(inner, block.children[0]), [])
            for inner, block in zip(scopes, (then, otherwise), strict=True)
        )
        self._cut(yields_of(then), len(yields_of(otherwise)))
        self._cut(yields_of(otherwise), len(yields_of(then)))
        shapes = {value.type.shape for value in scopes[1].values.values()}
        for use, other in zip(yields_of(then), yields_of(otherwise), strict=True):
            first.yields.append(
                scopes[0].pick(use, shapes.__contains__, "the other branch has no such shape")
            )
            second.yields.append(scopes[1].pick_shaped(other, first.yields[-1].type.shape))
        return first, second

    def _call(self, scope: Scope, parameters: list[Node], block: Node) -> Operation:
        arguments, inner = (
            [scope.pick(node.children[1]) for node in parameters],
            Scope(self._repairs, self.mentions),
        )
        values = self._define_all(inner, parameters, [value.type for value in arguments])
        steps, outer_calls, self._calls = self._steps, self._calls, self._runs(scope)
        body = Block(
            self._statements(inner, block.children[0]), [inner.pick(use) for use in yields_of(block)]
        )
        self._steps_of_latest, self._calls = (self._steps - steps) // self._calls, outer_calls
        readonly = [bool(node.children[2]) for node in parameters]
        self._functions.append(regions.Function(f"f{len(self._functions)}", values, readonly, body))
        return regions.Call(self._functions[-1], arguments)

    def _again(self, scope: Scope, uses: list[Node]) -> Operation:
        if not self._functions:
            raise Misfit(uses[0].children[0], "goes to `again`, but no `call` has ended before it")
        parameters = self._functions[-1].parameters
        self._cut(uses, len(parameters))
        # The last argument also stands for those that are left out.
        arguments = [
            scope.pick_shaped(use, its.type.shape) for use, its in zip(uses, parameters, strict=False)
        ]
        for parameter in parameters[len(uses) :]:
            if parameter.type.shape != arguments[-1].type.shape:
                raise Misfit(uses[-1].children[0], f"must be followed by a {list(parameter.type.shape)}")
            arguments.append(arguments[-1])
        self._steps += self._steps_of_latest * self._runs(scope)
        return regions.Call(self._functions[-1], arguments)

    def _runs(self, scope: Scope) -> int:
        return self._calls * prod(max(counter.trips, 1) for counter in scope.counters)

    def _cut(self, names: list[Node], count: int) -> None:
        if len(names) > count:
            if not self._repairs:
                raise Misfit(names[count].children[0], f"is too many: only {count} can stand here")
            del names[count:]

    def _define_all(self, scope: Scope, pairs: list[Node], types: list[Type]) -> list[Value]:
        return [
            self._define(scope, node.children[0], type_) for node, type_ in zip(pairs, types, strict=True)
        ]

    def _define(self, scope: Scope, definition: Node, type_: Type) -> Value:
        name = definition.children[0]
        is_taken = _WRITERS_NAME.fullmatch(name)
        value = scope.values[name] = Value(self._unique(f"{name}_" if is_taken else name), type_)
        self.mentions.append((definition, value))
        return value

    def _unique(self, name: str) -> str:
        name = f"{name}_{len(self._names)}" if name in self._names else name
        self._names.add(name)
        return name


def _first_name(node: Node) -> str:
    name: str = next(p.children[0] for p in node.walk() if p.production.uses or p.production.defines)
    return name
