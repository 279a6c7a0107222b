"""Expansions of library nodes."""

from collections.abc import Iterator, Mapping

import dace

from covfuzz.targets.sdfg.language.requests import Value
from covfuzz.targets.sdfg.steps import source
from covfuzz.targets.sdfg.steps.step import Site, Step


class ExpansionStep(Step):
    family = "expansion"

    def __init__(self, node_type: type[dace.nodes.LibraryNode], implementation: str) -> None:
        expansion = node_type.implementations[implementation]
        # Several nodes call their expansion just `ExpandPure`.
        prefix = "" if node_type.__name__ in expansion.__name__ else node_type.__name__
        super().__init__(prefix + expansion.__name__, expansion)
        self._node_type = node_type
        self._implementation = implementation

    def matches(self, sdfg: dace.SDFG, options: Mapping[str, Value]) -> Iterator[Site]:
        self.settings(options)  # Refuses any option.
        for node, state in sdfg.all_nodes_recursive():
            if type(node) is self._node_type and self._contract.accepts(node):
                lines = source.lines(
                    source.state_line(sdfg, state),
                    f"node = state.node({state.node_id(node)})",
                    f"node.implementation = {self._implementation!r}",
                    "node.expand(state.sdfg, state)",
                )
                yield Site(lines, [node])
