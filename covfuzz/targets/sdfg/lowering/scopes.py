"""The nodes and edges of one state, and how data reaches a statement through the scopes around it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from covfuzz.targets.sdfg.language.containers import Dimension
from covfuzz.targets.sdfg.language.effects import Effects, pointed_at
from covfuzz.targets.sdfg.lowering.script import Graph

CONFLICT_RESOLUTIONS = {
    "sum": "lambda a, b: a + b",
    "product": "lambda a, b: a * b",
    "min": "lambda a, b: min(a, b)",
    "max": "lambda a, b: max(a, b)",
}
_EMPTY = "dace.Memlet()"


class Port(NamedTuple):
    node: str
    connector: str | None = None


@dataclass
class State:
    graph: Graph
    variable: str
    nodes: list[str] = field(default_factory=list)
    connectors: list[str] = field(default_factory=list)
    edges: list[str] = field(default_factory=list)
    sources: set[str] = field(default_factory=set)
    destinations: set[str] = field(default_factory=set)

    def connect(self, source: Port, destination: Port, memlet: str = _EMPTY) -> None:
        ends = ", ".join(f"{port.node}, {_quoted(port.connector)}" for port in (source, destination))
        self.edges.append(f"{self.variable}.add_edge({ends}, {memlet})")
        self.sources.add(source.node)
        self.destinations.add(destination.node)

    def memlet(
        self, name: str, window: list[Dimension] | None = None, update: str = "", extra: str = ""
    ) -> str:
        graph = self.graph
        subset = graph.subset(name, window or graph.containers[name].whole)
        resolution = f', wcr="{CONFLICT_RESOLUTIONS[update]}"' if update else ""
        return f'dace.Memlet("{graph.labels[name]}[{subset}]"{resolution}{extra})'

    def lines(self) -> list[str]:
        script = self.graph.script
        lines = [*script.ordered(self.nodes), *self.connectors, *script.ordered(self.edges)]
        if self.connectors:
            # A memlet learns its direction from its whole path, which is not there when its edge is added.
            initialize = f"edge.data.try_initialize({self.graph.variable}, {self.variable}, edge)"
            lines.append(f"for edge in {self.variable}.edges():\n    {initialize}")
        return lines


def _quoted(text: str | None) -> str:
    return f'"{text}"' if text else "None"


class _Done(NamedTuple):
    reads: set[str]
    writes: set[str]
    after: set[int]
    """The earlier statements that it follows along edges."""
    ends: list[str]


class Scope:
    """A state's top level, or the inside of a map or a consume scope."""

    def __init__(
        self, state: State, parent: Scope | None = None, entry: str = "", exit_node: str = ""
    ) -> None:
        self.state, self.parent, self.entry, self.exit = state, parent, entry, exit_node
        self.locals: set[str] = set()
        self._members: list[tuple[str, str]] = []
        self._latest: dict[str, tuple[str, int | None]] = {}
        self._being_written: dict[str, str] = {}
        self._passages: dict[tuple[str, str | None], Port] = {}
        self._done: list[_Done] = []
        self._has_separate_reads = state.graph.script.program.has("separate_reads")

    def add(self, line: str, first: str, last: str = "") -> None:
        """A node, or the entry and exit of a scope."""
        self.state.nodes.append(line)
        self._members.append((first, last or first))

    def read(self, name: str) -> Port:
        container = self.state.graph.containers[name]
        if self.parent and name not in self.locals:
            if (name, None) not in self._passages or self._has_separate_reads:
                self._passages[name, None], way_in = self._passage(self.entry)
                self.state.connect(self.parent.read(name), way_in, self.state.memlet(name))
            return self._passages[name, None]
        if container.kind == "view" and container.source:
            source, node = container.source.name, self.access(name)
            self.state.connect(
                self.read(source), Port(node, "views"), self.state.memlet(source, container.window)
            )
            return Port(node)
        if name not in self._latest or (self._has_separate_reads and self._latest[name][1] is None):
            self._latest[name] = self.access(name), None
        return Port(self._latest[name][0])

    def write(self, name: str, update: str) -> Port:
        container = self.state.graph.containers[name]
        if self.parent and name not in self.locals:
            if (name, update) not in self._passages:
                way_out, self._passages[name, update] = self._passage(self.exit)
                self.state.connect(
                    way_out, self.parent.write(name, update), self.state.memlet(name, None, update)
                )
            return self._passages[name, update]
        if container.kind == "view" and container.source:
            source, node = container.source.name, self.access(name)
            memlet = self.state.memlet(source, container.window)
            self.state.connect(Port(node, "views"), self.write(source, ""), memlet)
            return Port(node)
        if name not in self._being_written:
            self._being_written[name] = self.access(name)
        return Port(self._being_written[name])

    def access(self, name: str) -> str:
        graph = self.state.graph
        node = graph.script.variable(f"data_{name}")
        line = f'{node} = {self.state.variable}.add_access("{graph.labels[name]}")'
        self.add(line + f"\n{node}.setzero = True" * ("zeroed" in graph.containers[name].attributes), node)
        return node

    def unordered_before(self, effects: Effects) -> list[int]:
        """The earlier statements that a new one must follow, and would not follow by its inputs alone."""
        reads, writes, after = self._hazards(effects)
        # Inside a scope, the writes to outer containers are apart, or commute.
        touched = reads | writes if not self.parent else (reads | writes) & self.locals
        return [
            number
            for number, done in enumerate(self._done)
            if number not in after and (done.writes & touched or done.reads & writes)
        ]

    def can_order(self, effects: Effects) -> bool:
        """DaCe lets no empty memlet leave the exit of a scope, so one without outputs cannot be followed."""
        ends = (end for number in self.unordered_before(effects) for end in self._done[number].ends)
        return not any(end == last != first for end in ends for first, last in self._members)

    def finish(self, effects: Effects, first: str, last: str) -> None:
        """End a statement that begins at node `first`. Empty memlets order it where data does not."""
        reads, writes, after = self._hazards(effects)
        for number in reversed(self.unordered_before(effects)):
            if number not in after:
                after |= {number, *self._done[number].after}
                for end in self._done[number].ends:
                    self.state.connect(Port(end), Port(first))
        self._latest |= {name: (node, len(self._done)) for name, node in self._being_written.items()}
        self._done.append(_Done(reads, writes, after, list(self._being_written.values()) or [last]))
        self._being_written = {}

    def close(self) -> None:
        """Tie to the entry and the exit whatever no edge ties to them."""
        for first, last in self._members:
            if first not in self.state.destinations:
                self.state.connect(Port(self.entry), Port(first))
            if last not in self.state.sources:
                self.state.connect(Port(last), Port(self.exit))

    def _passage(self, node: str) -> tuple[Port, Port]:
        """A new pair of connectors: where data leaves the node, and where it arrives."""
        number = len(self.state.connectors)
        self.state.connectors.append(
            f'{node}.add_in_connector("IN_{number}")\n{node}.add_out_connector("OUT_{number}")'
        )
        return Port(node, f"OUT_{number}"), Port(node, f"IN_{number}")

    def _hazards(self, effects: Effects) -> tuple[set[str], set[str], set[int]]:
        containers = self.state.graph.containers
        after: set[int] = set()
        for name in effects.reads:
            writer = self._latest.get(containers[name].root.name, ("", None))[1]
            if writer is not None:
                after |= {writer, *self._done[writer].after}
        return self._memory(effects.reads), self._memory(effects.writes), after

    def _memory(self, names: set[str]) -> set[str]:
        graph, memory = self.state.graph, set()
        for root in (graph.containers[name].root for name in names):
            memory.add(root.name)
            if root.kind == "reference" and root.source:
                memory |= {root.source.name, *pointed_at(graph.tree, root.name)}
        return memory
