"""Transformations of a subgraph that the caller picks."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any

import dace
from dace.sdfg.graph import SubgraphView
from dace.transformation.subgraph.helpers import subgraph_from_maps

from covfuzz.targets.sdfg.language.requests import Value
from covfuzz.targets.sdfg.steps import source
from covfuzz.targets.sdfg.steps.step import Site, Step

_IMPORT_VIEW = "from dace.sdfg.graph import SubgraphView"
_IMPORT_FROM_MAPS = "from dace.transformation.subgraph.helpers import subgraph_from_maps"

# What `_dataflow_subgraphs` and `_block_subgraphs` pick, for a reproducer that cannot import them.
_EACH_DATAFLOW_SUBGRAPH = f"""\
from itertools import combinations
{_IMPORT_VIEW}
{_IMPORT_FROM_MAPS}
subgraphs = []
for state in [state for nested in sdfg.all_sdfgs_recursive() for state in nested.states()]:
    for scope, children in state.scope_children().items():
        maps = [node for node in children if isinstance(node, dace.nodes.MapEntry)]
        if maps and scope is None:
            subgraphs.append(SubgraphView(state, state.nodes()))
        for group in [*combinations(maps, 2), *combinations(maps, 3)]:
            subgraphs.append(subgraph_from_maps(state.sdfg, state, group))"""
_EACH_BLOCK_SUBGRAPH = f"""\
{_IMPORT_VIEW}
blocks = sdfg.nodes()
groups = [blocks[start:end] for end in range(len(blocks), 0, -1) for start in range(end)]
subgraphs = [SubgraphView(sdfg, group) for group in groups]"""


class SubgraphStep(Step):
    family = "subgraph"

    def matches(self, sdfg: dace.SDFG, options: Mapping[str, Value]) -> Iterator[Site]:
        settings = self.settings(options)
        if self._mixes_devices(sdfg) or not self._contract.accepts(sdfg):
            return
        pick = _block_subgraphs if self._contract.takes_blocks else _dataflow_subgraphs
        for subgraph, selection in pick(sdfg):
            owner = subgraph.graph.sdfg
            if self._cls.can_be_applied_to(owner, subgraph, **settings):
                arguments = f"{'sdfg' if owner is sdfg else 'state.sdfg'}, subgraph{self._keywords(options)}"
                application = source.guarded_application(self._cls.__name__, arguments)
                yield Site(source.lines(self._imports, *selection, application), subgraph.nodes())

    def matching_source(self, options: Mapping[str, Value]) -> str:
        arguments = f"subgraph.graph.sdfg, subgraph{self._keywords(options)}"
        return source.lines(
            self._imports,
            _EACH_BLOCK_SUBGRAPH if self._contract.takes_blocks else _EACH_DATAFLOW_SUBGRAPH,
            "for subgraph in subgraphs:",
            f"    {self._cls.__name__}.can_be_applied_to({arguments})",
        )

    def _keywords(self, options: Mapping[str, Value]) -> str:
        return "".join(f", {name}={source.literal(value)}" for name, value in self.settings(options).items())


def _dataflow_subgraphs(sdfg: dace.SDFG) -> Iterator[tuple[Any, list[str]]]:
    """Whole states and small groups of sibling maps, each with the lines that put it in `subgraph`."""
    for state in [state for nested in sdfg.all_sdfgs_recursive() for state in nested.states()]:
        for scope, children in state.scope_children().items():
            maps = [node for node in children if isinstance(node, dace.nodes.MapEntry)]
            if maps and scope is None:
                whole = "subgraph = SubgraphView(state, state.nodes())"
                yield (
                    SubgraphView(state, state.nodes()),
                    [_IMPORT_VIEW, source.state_line(sdfg, state), whole],
                )
            for group in [*combinations(maps, 2), *combinations(maps, 3)]:
                entries = ", ".join(f"state.node({state.node_id(entry)})" for entry in group)
                line = f"subgraph = subgraph_from_maps(state.sdfg, state, [{entries}])"
                selection = [_IMPORT_FROM_MAPS, source.state_line(sdfg, state), line]
                yield subgraph_from_maps(state.sdfg, state, group), selection


def _block_subgraphs(sdfg: dace.SDFG) -> Iterator[tuple[Any, list[str]]]:
    """Runs of the outermost blocks, each with the lines that put it in `subgraph`."""
    blocks = sdfg.nodes()
    for end in range(len(blocks), 0, -1):
        for start in range(end):
            line = f"subgraph = SubgraphView(sdfg, sdfg.nodes()[{start}:{end}])"
            yield SubgraphView(sdfg, blocks[start:end]), [_IMPORT_VIEW, line]
