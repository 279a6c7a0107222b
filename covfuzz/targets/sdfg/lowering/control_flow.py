"""Blocks as states, interstate edges and control flow regions."""

from __future__ import annotations

from dataclasses import dataclass, field

from covfuzz.grammar import Node
from covfuzz.targets.sdfg import versions
from covfuzz.targets.sdfg.language.affine import Affine
from covfuzz.targets.sdfg.language.containers import dimensions
from covfuzz.targets.sdfg.language.effects import effects
from covfuzz.targets.sdfg.language.syntax import Program, Range, branches_of, inner, name_of
from covfuzz.targets.sdfg.lowering.dataflow import CAN_FOLLOW_EMPTY_MEMLET, lower_statement
from covfuzz.targets.sdfg.lowering.descriptors import declare
from covfuzz.targets.sdfg.lowering.scopes import Port, Scope, State
from covfuzz.targets.sdfg.lowering.script import Graph, Place, Script

_JUMP_BLOCKS = {"break": "BreakBlock", "continue": "ContinueBlock", "return": "ReturnBlock"}
_CONFIGURATION = {
    "inline_functions": '"inline_sdfgs", value=True',
    "functions_by_name": '"unique_functions", value="unique_name"',
    "separate_functions": '"unique_functions", value="none"',
}


def lower(tree: Node) -> Script:
    script = Script(Program.of(tree))
    script.lines = _lower_graph(
        Graph(script, "sdfg", tree), script.program.declarations, script.program.blocks
    )
    script.lines += [
        f'dace.Config.set("compiler", {line})'
        for name, line in _CONFIGURATION.items()
        if script.program.has(name)
    ]
    if any(place.region != "sdfg" for place in script.places):
        script.lines.append("sdfg.reset_cfg_list()")
    if script.has_regions:
        script.lines.append(f"sdfg.{versions.REGIONS_FLAG} = True")
    return script


def _lower_graph(graph: Graph, declarations: list[Node], blocks: list[Node]) -> list[str]:
    declare(graph, declarations)
    region = _Region(graph, graph.variable)
    for declaration in declarations:
        if declaration.kind == "reference":
            region.point(declaration)
    lines = region.fill(blocks)
    name = "program" if graph.variable == "sdfg" else graph.variable
    return [f'{graph.variable} = dace.SDFG("{name}")', *graph.header, *lines]


@dataclass
class _Edge:
    """An interstate edge that has no destination yet."""

    source: str
    condition: str = ""
    assignments: dict[str, str] = field(default_factory=dict)
    symbols: set[str] = field(default_factory=set)
    """Those that the assignments read or write."""


@dataclass
class _Loop:
    """Of a state machine: the edges that jump out of its body."""

    jumps: dict[str, list[_Edge]] = field(default_factory=lambda: {"break": [], "continue": []})


class _Region:
    def __init__(self, graph: Graph, variable: str) -> None:
        self._graph, self._script, self._variable = graph, graph.script, variable
        self._blocks: list[list[str]] = []
        self._edges: list[str] = []
        self._open: list[_Edge] = []
        self._loops: list[_Loop] = []

    def fill(self, blocks: list[Node]) -> list[str]:
        self._sequence(blocks)
        self._settle()
        return [
            *(line for block in self._script.ordered(self._blocks) for line in block),
            *self._script.ordered(self._edges),
        ]

    def point(self, node: Node) -> None:
        state = self._state()
        scope, access = Scope(state), node.children[1]
        window = dimensions(access, self._graph.containers[name_of(access)])
        target = Port(scope.access(name_of(node)), "set")
        state.connect(scope.read(name_of(access)), target, state.memlet(name_of(access), window))
        self._blocks[-1] += state.lines()

    def _sequence(self, blocks: list[Node]) -> None:
        for node in blocks:
            children = node.children
            match node.kind:
                case "state":
                    self._dataflow(bool(children[0]), children[1])
                case "let" | "set":
                    self._declare_symbol(name_of(node), "i64")
                    self._assign(name_of(node), children[1])
                case "for":
                    self._for(node)
                case "if":
                    (self._conditional_block if children[0] else self._branches)(branches_of(node))
                case "plain_region":
                    self._region("ControlFlowRegion", "region", "", children[0])
                case "leave":
                    self._leave(children[0].kind, self._graph.interstate(children[1]))
                case "point":
                    self.point(node)

    def _append(self, variable: str, lines: list[str]) -> None:
        self._blocks.append(lines)
        self._connect(self._open, variable)
        self._open = [_Edge(variable)]

    def _connect(self, edges: list[_Edge], destination: str) -> None:
        for edge in edges:
            arguments = [f'"{edge.condition}"'] if edge.condition else []
            arguments += [f"assignments={edge.assignments}".replace("'", '"')] if edge.assignments else []
            link = f"dace.InterstateEdge({', '.join(arguments)})"
            self._edges.append(f"{self._variable}.add_edge({edge.source}, {destination}, {link})")

    def _state(self) -> State:
        variable = self._script.variable("state")
        self._script.places.append(Place(variable, self._variable, self._graph.variable))
        self._append(
            variable,
            [f"{variable} = {self._variable}.add_state({'' if self._blocks else 'is_start_block=True'})"],
        )
        return State(self._graph, variable)

    def _add_block(self, class_name: str, prefix: str, arguments: str = "") -> str:
        variable = self._script.variable(prefix)
        self._script.imports.add(f"from dace.sdfg.state import {class_name}")
        add = f"{self._variable}.add_node({variable}{'' if self._blocks else ', is_start_block=True'})"
        self._append(variable, [f'{variable} = {class_name}("{variable}"{arguments})', add])
        return variable

    def _settle(self) -> str:
        """The block that control has reached, adding an empty state unless one plain edge leaves the last."""
        if len(self._open) != 1 or self._open[0].condition or self._open[0].assignments:
            self._state()
        return self._open[0].source

    def _dataflow(self, is_ordered: bool, statements: list[Node]) -> None:
        """A statement that must wait for another, and reads nothing from it, starts a new state."""
        scope = Scope(self._state())
        for statement in statements:
            used = effects(statement)
            can_order = is_ordered and statement.kind in CAN_FOLLOW_EMPTY_MEMLET and scope.can_order(used)
            if scope.unordered_before(used) and not can_order:
                self._blocks[-1] += scope.state.lines()
                scope = Scope(self._state())
            lower_statement(scope, statement, used, _lower_graph)
        self._blocks[-1] += scope.state.lines()

    def _declare_symbol(self, name: str, dtype: str) -> None:
        if not self._script.program.has("implicit_symbols") and name not in self._graph.symbol_types:
            self._graph.add_symbol(name, dtype)
            if self._graph.variable == "sdfg":
                self._script.counters.add(name)

    def _assign(self, name: str, value: Node) -> None:
        """The assignments of one edge happen at once, so it takes only independent ones."""
        symbols = {name, *Affine.of(value).names}
        edge = self._open[0] if len(self._open) == 1 else None
        if not edge or name in edge.symbols or not symbols.isdisjoint(edge.assignments):
            self._state()
        self._open[0].assignments[name] = self._graph.interstate(value)
        self._open[0].symbols |= symbols

    def _for(self, node: Node) -> None:
        is_region, is_bottom_tested, range_node, guard, body = node.children
        bounds, text = Range.of(range_node), self._graph.interstate
        name = bounds.name
        self._declare_symbol(name, "i32")
        first = (Affine.of(bounds.stop) - 1).node() if bounds.descends else bounds.start
        following = f"{name} {'-' if bounds.descends else '+'} {bounds.step}"
        limit = f">= {text(bounds.start)}" if bounds.descends else f"< {text(bounds.stop)}"
        limit += f" and ({text(inner(guard))})" if guard else ""
        if is_region:
            arguments = f', "{name} {limit}", "{name}", "{name} = {text(first)}", "{name} = {following}"'
            self._region("LoopRegion", "loop", arguments + ", inverted=True" * bool(is_bottom_tested), body)
            return
        self._settle()
        self._assign(name, first)
        head = self._state().variable
        condition = f"{following if is_bottom_tested else name} {limit}"
        self._open = [_Edge(head, "" if is_bottom_tested else condition)]
        self._loops.append(_Loop())
        self._sequence(body.children[0])
        jumps = self._loops.pop().jumps
        self._open += jumps["continue"]
        latch = self._settle()
        if latch == head:
            latch = self._state().variable
        self._connect([_Edge(latch, condition if is_bottom_tested else "", {name: following})], head)
        self._open = [_Edge(latch if is_bottom_tested else head, f"not ({condition})"), *jumps["break"]]

    def _region(self, class_name: str, prefix: str, arguments: str, body: Node) -> None:
        variable = self._add_block(class_name, prefix, arguments)
        self._blocks[-1] += _Region(self._graph, variable).fill(body.children[0])

    def _branches(self, branches: list[tuple[Node | None, Node]]) -> None:
        ends: list[_Edge] = []
        for condition, body in branches:
            if condition is None:
                self._sequence(body.children[0])
                break
            guard, test = self._settle(), self._graph.interstate(condition)
            self._open = [_Edge(guard, test)]
            self._sequence(body.children[0])
            if any(edge.source == guard for edge in self._open):
                # Two blocks can have only one edge between them.
                self._state()
            ends += self._open
            self._open = [_Edge(guard, f"not ({test})")]
        self._open = ends + self._open

    def _conditional_block(self, branches: list[tuple[Node | None, Node]]) -> None:
        variable = self._add_block("ConditionalBlock", "choice")
        self._script.imports |= {
            "from dace.properties import CodeBlock",
            "from dace.sdfg.state import ControlFlowRegion",
        }
        for condition, body in branches:
            branch = self._script.variable("branch")
            test = f'CodeBlock("{self._graph.interstate(condition)}")' if condition else "None"
            self._blocks[-1] += [
                f'{branch} = ControlFlowRegion("{branch}", {self._graph.variable})',
                f"{variable}.add_branch({test}, {branch})",
                *_Region(self._graph, branch).fill(body.children[0]),
            ]

    def _leave(self, jump: str, condition: str) -> None:
        guard = self._settle()
        self._open = [_Edge(guard, condition)]
        if jump != "return" and self._loops:
            self._loops[-1].jumps[jump] += self._open
        elif self._variable == self._graph.variable:
            self._state()
        else:
            self._add_block(_JUMP_BLOCKS[jump], jump)
        self._open = [_Edge(guard, f"not ({condition})")]
        self._state()
