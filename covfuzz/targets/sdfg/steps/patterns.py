"""Transformations that DaCe finds by matching a pattern."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import dace
from dace.transformation.passes.pattern_matching import get_transformation_metadata, match_patterns
from dace.transformation.transformation import MultiStateTransformation, PatternNode

from covfuzz.targets.sdfg.language.requests import Value
from covfuzz.targets.sdfg.steps import source
from covfuzz.targets.sdfg.steps.options import Settings
from covfuzz.targets.sdfg.steps.step import Site, Step

# As in `sdfg.apply_transformations`, memlets are not propagated afterwards and no history is kept.
_LIKE_APPLY_TRANSFORMATIONS = ", annotate=False, save=False"


class PatternStep(Step):
    family = "pattern"

    def matches(self, sdfg: dace.SDFG, options: Mapping[str, Value]) -> Iterator[Site]:
        given = self.settings(options)
        if self._mixes_devices(sdfg):
            return
        for proposed in self._contract.propose(sdfg):
            settings = {**given, **proposed}
            for match in self._found_by_dace(sdfg, settings):
                graph = _graph_of(match)
                if not match.subgraph and graph is not sdfg:
                    continue  # An empty pattern stands for the whole program, yet matches each region.
                parts = [graph.node(number) for number in match.subgraph.values()]
                for derived in self._honest_ways(match, graph):
                    chosen = {**settings, **derived}
                    yield Site(self._source(sdfg, graph, match, chosen), parts, repr(chosen))

    def _honest_ways(self, match: Any, graph: Any) -> list[Settings]:
        try:
            return list(self._contract.at_site(match, graph))
        except Exception:  # A precondition that cannot be evaluated is not met, and is no fault of DaCe's.
            return []

    def matching_source(self, options: Mapping[str, Value]) -> str:
        settings = self.settings(options)
        arguments = f", options={source.literal(settings)}" if settings else ""
        return source.lines(
            self._imports,
            "from dace.transformation.passes.pattern_matching import match_patterns",
            "with dace.config.set_temporary('optimizer', 'match_exception', value=True):",
            f"    list(match_patterns(sdfg, {self._cls.__name__}{arguments}))",
        )

    @cached_property
    def _metadata(self) -> Any:
        return get_transformation_metadata([self._cls])

    @cached_property
    def _node_types(self) -> list[set[type]]:
        """For each of the patterns, the types of node that it needs."""
        return [
            {node.node if isinstance(node, PatternNode) else type(node) for node in pattern.nodes()}
            for pattern in self._cls.expressions()
        ]

    def _could_match(self, graph: Any) -> bool:
        present = {type(node) for node in graph.nodes()}
        return any(
            all(any(issubclass(kind, wanted) for kind in present) for wanted in needed)
            for needed in self._node_types
        )

    def _found_by_dace(self, sdfg: dace.SDFG, settings: Settings) -> Iterator[Any]:
        regions = list(sdfg.all_control_flow_regions(recursive=True))
        if issubclass(self._cls, MultiStateTransformation):
            graphs = regions
        else:
            graphs = [b for region in regions for b in region.nodes() if isinstance(b, dace.SDFGState)]
        candidates = [graph for graph in graphs if self._could_match(graph)]
        if not candidates:
            return
        # The last field of each entry holds the options.
        metadata = [[(*entry[:-1], settings) for entry in entries] for entries in self._metadata]
        matches = match_patterns(sdfg, [self._cls], metadata=metadata, states=candidates)
        while True:
            # Set anew for each match, so that the setting does not leak into the caller between them.
            with dace.config.set_temporary("optimizer", "match_exception", value=True):
                match = next(matches, None)
            if match is None:
                return
            yield match

    def _source(self, sdfg: dace.SDFG, graph: Any, match: Any, settings: Settings) -> str:
        options = [f"options={source.literal(settings)}"] if settings else []
        if not match.subgraph:
            arguments = ", ".join([self._cls.__name__, *options, "validate=False"])
            return source.lines(self._imports, f"sdfg.apply_transformations({arguments})")
        in_state = isinstance(graph, dace.SDFGState)
        variable = "state" if in_state else "region"
        where = [
            f"{name}={variable}.node({match.subgraph[node]})"
            for name, node in self._cls._get_pattern_nodes().items()
            if node in match.subgraph
        ]
        if match.expr_index:
            where.append(f"expr_index={match.expr_index}")
        owner = "sdfg" if graph.sdfg is sdfg else f"{variable}.sdfg"
        return source.lines(
            self._imports,
            source.state_line(sdfg, graph) if in_state else source.region_line(sdfg, graph),
            f"site = dict({', '.join(where + options)})",
            source.guarded_application(self._cls.__name__, f"{owner}, **site", _LIKE_APPLY_TRANSFORMATIONS),
        )


def _graph_of(match: Any) -> Any:
    region = match._sdfg.cfg_list[match.cfg_id]
    return region.node(match.state_id) if match.state_id >= 0 else region
