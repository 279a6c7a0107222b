"""Tries each kind of edit on all places at once, then on halves of them, and so on down to single ones."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from covfuzz.grammar import Node
from covfuzz.targets.sdfg.files import graphs, syntax
from covfuzz.targets.sdfg.files.case import Case
from covfuzz.targets.sdfg.files.graphs import Part
from covfuzz.targets.sdfg.files.reduction import control_flow, dataflow, declarations, sizes
from covfuzz.targets.sdfg.files.reduction.editing import Edit, Edits, Scope, scopes

Test = Callable[[list[Node]], list[bool]]

# The first remove much at a stroke, while a test is still slow.
_CUTTING: list[Edits] = [
    control_flow.empty_states,
    declarations.unused,
    control_flow.remove_empty_blocks,
    dataflow.remove_outer_computations,
    dataflow.remove_inner_computations,
    declarations.lift_nested,
]
_REFINING: list[Edits] = [
    control_flow.remove_blocks,
    control_flow.unwrap_regions,
    control_flow.run_loops_once,
    control_flow.remove_transitions,
    dataflow.unwrap_maps,
    dataflow.remove_edges,
    control_flow.remove_assignments,
    declarations.expose_transients,
]
_POLISHING: list[Edits] = [
    declarations.default_attributes,
    dataflow.remove_map_dimensions,
    dataflow.simplify_code,
    sizes.fix_symbols,
    *sizes.SHRINKINGS,
    sizes.shorten_ranges,
]


def reduce_tree(tree: Node, test: Test) -> Iterator[Node]:
    for graph in _Search(syntax.graph_of(tree), lambda graph: test([syntax.tree_of(graph)])[0]).run():
        tree = syntax.tree_of(graph) if graph else tree
        yield tree


def reduce_case(tree: Node, test: Test) -> Iterator[Node]:
    case = Case.of(tree)

    def with_graph(graph: Part) -> Case:
        text = graphs.text_of(graph)
        symbols = {name: value for name, value in case.symbols.items() if f'"{name}"' in text}
        return replace(case, text=text, symbols=symbols)

    for is_last in (False, True):
        while fewer := next((other for other in _simpler_steps(case) if test([other.tree])[0]), None):
            case = fewer
            yield case.tree
        if not is_last:
            tree = case.tree
            for graph in _Search(
                json.loads(case.text), lambda graph: test([with_graph(graph).tree])[0]
            ).run():
                if graph:
                    case = with_graph(graph)
                    tree = case.tree
                yield tree


def _simpler_steps(case: Case) -> Iterator[Case]:
    """A step at every match goes on showing its fault when the matches before that one are gone."""
    for number, step in enumerate(case.steps):
        before, after = case.steps[:number], case.steps[number + 1 :]
        if before or after:
            yield replace(case, steps=before + after)
        for option in step.options:
            options = {name: value for name, value in step.options.items() if name != option}
            yield replace(case, steps=[*before, replace(step, options=options), *after])
        if step.site is not None:
            yield replace(case, steps=[*before, replace(step, site=None), *after])


class _Search:
    def __init__(self, graph: Part, fails: Callable[[Part], bool]) -> None:
        self._best, self._fails = graph, fails
        self._size = _size(graph)
        self._tried: set[int] = set()

    def run(self) -> Iterator[Part | None]:
        """After each test, the graph if it was accepted. Each is smaller than the last, so this ends."""
        with suppress(*graphs.DAMAGE):
            graphs.number_by_position(self._best)
        yield from self._bisect(declarations.cosmetics, 0, exposes=False)
        groups = [_CUTTING, _REFINING, _POLISHING]
        # Exposing the data at a cut keeps a wrong result in view, but a fault may need its transients.
        stages = [(group, exposes) for group in groups for exposes in (True, False)]
        position = 0
        while position < len(stages):
            (group, exposes), nodes = stages[position], self._size[:2]
            for edits in group:
                depth = 0
                while self._edits(self._best, edits, depth) is not None:
                    yield from self._bisect(edits, depth, exposes)
                    depth += 1
            position = 0 if self._size[:2] < nodes else position + 1
        yield from self._bisect(declarations.unused, 0, exposes=False)

    def _bisect(self, edits: Edits, depth: int, exposes: bool) -> Iterator[Part | None]:
        width = count = len(self._edits(self._best, edits, depth) or ())
        while width:
            start = 0
            while start < count:
                candidate = self._edited(edits, depth, slice(start, start + width), exposes)
                is_accepted = bool(candidate and self._fails(candidate))
                if candidate and is_accepted:
                    self._best, self._size = candidate, _size(candidate)
                    count = len(self._edits(candidate, edits, depth) or ())
                else:
                    start += width
                if candidate:
                    yield candidate if is_accepted else None
            width = (min(width, count) + 1) // 2 if width > 1 else 0

    def _edited(self, edits: Edits, depth: int, chosen: slice, exposes: bool) -> Part | None:
        """None unless that gives something smaller which is yet to be tested."""
        graph = graphs.copy_of(self._best)
        try:
            notes = declarations.Notes(graph)
            for edit in (self._edits(graph, edits, depth) or [])[chosen]:
                edit()
            dataflow.mend(graph)
            notes.settle(graph, exposes)
            graphs.renumber_all(graph)
        except graphs.DAMAGE:
            return None
        key = hash(json.dumps(graph))
        if key in self._tried or _size(graph) >= self._size:
            return None
        self._tried.add(key)
        return graph

    @staticmethod
    def _edits(graph: Part, edits: Edits, depth: int) -> list[Edit] | None:
        """For the SDFGs at that depth of nesting. None if there are none."""
        level: list[Scope] = []
        with suppress(*graphs.DAMAGE):
            level = [scope for scope in scopes(graph) if scope.depth == depth]
            return [edit for scope in level for edit in edits(scope)] if level else None
        return [] if level else None


def _size(graph: Part) -> tuple[int, int, int, int]:
    # Without the numbers that only give positions, and what the viewer draws from.
    text = re.sub(r'"(scope_\w+|id|src|dst)": ("\d+"|\d+|null|\{[^{}]*\})', "", json.dumps(graph))
    numbers = sum(map(int, re.findall(r"\d{1,18}", text)))
    return graphs.count_nodes(graph), text.count('Edge"'), len(text), numbers
