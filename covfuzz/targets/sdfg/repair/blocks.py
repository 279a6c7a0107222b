"""Repairs control flow, so that every loop ends and every symbol has known bounds."""

from dataclasses import dataclass, field, replace

from covfuzz.grammar import Node
from covfuzz.targets.sdfg.language.affine import ONE, ZERO, Affine
from covfuzz.targets.sdfg.language.containers import Dimension, long_extents
from covfuzz.targets.sdfg.language.syntax import branches_of, inner, name_of
from covfuzz.targets.sdfg.repair import hazards, indices
from covfuzz.targets.sdfg.repair.accesses import Need, fit
from covfuzz.targets.sdfg.repair.context import UNBOUNDED, Context, Data, Symbol
from covfuzz.targets.sdfg.repair.declarations import can_alias, repair_declarations
from covfuzz.targets.sdfg.repair.statements import repair_statements
from covfuzz.targets.sdfg.repair.values import Reader


def repair_graph(context: Context, blocks: list[Node]) -> None:
    repair_declarations(context, context.declarations)
    flow = _Flow(context)
    flow.blocks(blocks)
    if flow.may_return:
        context.written.clear()


def _reassigned(tree: Node) -> set[str]:
    return {name_of(node) for node in tree.walk() if node.kind == "set"}


@dataclass
class _Loop:
    is_region: bool
    regions: int
    """How many regions are around its body."""
    frozen: set[str]
    """What its range depends on."""
    has_jump: bool = False


@dataclass
class _Flow:
    context: Context
    loops: list[_Loop] = field(default_factory=list)
    regions: int = 0
    may_return: bool = False

    def blocks(self, blocks: list[Node]) -> None:
        blocks[:] = [node for node in blocks if self._block(node)]

    def _block(self, node: Node) -> bool:
        match node.kind:
            case "state":
                repair_statements(self.context, node.children[1], repair_graph)
            case "let":
                return self._let(node)
            case "set":
                return self._set(node)
            case "for":
                return self._for(node)
            case "if":
                self._if(node)
            case "plain_region":
                self._body(node.children[0], is_region=True)
            case "leave":
                return self._leave(node)
            case "point":
                return self._point(node)
        return True

    def _body(self, body: Node, is_region: bool) -> None:
        self.regions += is_region
        with self.context.scope():
            self.blocks(body.children[0])
        self.regions -= is_region

    def _value(self, index: Node) -> tuple[int, int]:
        """The bounds of what an interstate edge assigns. DaCe takes symbols to be non-negative."""
        context = self.context
        Reader(context, is_interstate=True).index(index)
        if context.lowest(Affine.of(index)) < 0:
            index.become(indices.default_size(context).node())
        return context.lowest(Affine.of(index)), min(context.highest(Affine.of(index)), UNBOUNDED)

    def _let(self, node: Node) -> bool:
        if not self.context.is_free(name_of(node)):
            return False
        low, high = self._value(node.children[1])
        symbol = Symbol("variable", Affine(low), Affine(high))
        value = Affine.of(node.children[1])
        if _reassigned(self.context.graph).isdisjoint({name_of(node), *value.names}):
            symbol.low = symbol.high = value
        self.context.symbols[name_of(node)] = symbol
        return True

    def _set(self, node: Node) -> bool:
        context = self.context
        frozen = set().union(*(loop.frozen for loop in self.loops))
        symbol = context.symbols.get(name_of(node))
        low, high = self._value(node.children[1])
        if symbol and symbol.is_argument and not self.loops:
            symbol.role, symbol.is_argument = "variable", False
            hazards.retire_sized_by(context, name_of(node))
        settable = [
            name for name, s in context.symbols.items() if s.role == "variable" and name not in frozen
        ]
        if not settable:
            return False
        use = node.children[0].children
        use[0] = use[0] if use[0] in settable else settable[-1]
        # Bounds only grow, so they hold whichever branches were taken.
        symbol = context.symbols[use[0]]
        low, high = min(low, context.lowest(symbol.low)), max(high, context.highest(symbol.high))
        symbol.low, symbol.high = Affine(low), Affine(high)
        return True

    def _for(self, node: Node) -> bool:
        context = self.context
        region, bottom_tested, range_node, guard, body = node.children
        name = name_of(range_node)
        if not context.is_free(name):
            return False
        for bound in range_node.children[2:4]:
            indices.repair_index(context, bound)
        frozen = {n for bound in range_node.children[2:4] for n in Affine.of(bound).names}
        for assigned in _reassigned(body) - frozen:
            symbol = context.symbols.get(assigned)
            if symbol and symbol.role == "variable":
                symbol.low, symbol.high = ZERO, Affine(UNBOUNDED)
        first_written = len(context.written)
        loop = _Loop(bool(region), self.regions + bool(region), frozen)
        with context.scope():
            indices.open_range(context, range_node, "counter", 1 if bottom_tested else 0)
            if guard:
                # The guard is also evaluated once the counter has left its range, so it must not see it.
                counter = context.symbols.pop(name)
                Reader(context, is_interstate=True).value(inner(guard))
                context.symbols[name] = counter
            self.loops.append(loop)
            self._body(body, bool(region))
            self.loops.pop()
            counter = context.symbols[name]
            if guard or loop.has_jump or context.lowest(counter.high - counter.low) < 0:
                del context.written[first_written:]
            hazards.widen_written(context, first_written, name)
        return True

    def _if(self, node: Node) -> None:
        context = self.context
        branches = branches_of(node)
        for condition, _ in branches:
            if condition:
                Reader(context, is_interstate=True).value(condition)
        before, written = context.written, []
        for _, body in branches:
            context.written = list(before)
            self._body(body, bool(node.children[0]))
            written.append(context.written)
        if branches[-1][0] is not None:
            written.append(before)
        context.written = [entry for entry in written[0] if all(entry in other for other in written)]

    def _leave(self, node: Node) -> bool:
        jump, condition = node.children
        if jump.kind != "return":
            # A state machine's edges cannot leave a region.
            if not self.loops or not (self.loops[-1].is_region or self.loops[-1].regions == self.regions):
                return False
            self.loops[-1].has_jump = True
        self.may_return |= jump.kind == "return"
        Reader(self.context, is_interstate=True).value(condition)
        return True

    def _point(self, node: Node) -> bool:
        context = self.context
        references = [name for name, container in context.containers.items() if container.kind == "reference"]
        if not references:
            return False
        use = node.children[0].children
        use[0] = use[0] if use[0] in references else references[-1]
        reference = context.containers[use[0]]

        def suits(data: Data) -> bool:
            container = data.container
            # Moved to another transient, it could chase the write that has to make way for it.
            kinds = ("array", "temp") if container.name == name_of(node.children[1]) else ("array",)
            return container.kind in kinds and can_alias(container) and container.dtype == reference.dtype

        def accepts(data: Data, window: list[Dimension]) -> bool:
            other = replace(reference, source=data.container, window=window)
            shape = [axis.length for axis in window if not axis.is_point] or [ONE]
            is_alike = shape == reference.shape and other.layout[0] == reference.layout[0]
            return is_alike and all(context.is_fixed(axis.start) for axis in window)

        extents = long_extents(reference.whole)
        return bool(fit(context, node.children[1], Need(suits=suits, accepts=accepts, extents=extents)))
