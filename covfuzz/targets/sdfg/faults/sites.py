"""The kinds of place that a fault can go to.

A site is one that the graph has, if it has one. Otherwise a small valid example is added first.
Source here and in the rules says `graph`, `region` and `state` for the variables of the chosen place.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from covfuzz.targets.sdfg import versions


class Site(NamedTuple):
    example: str = ""
    find: Callable[[Any], Iterator[str]] = lambda state: iter(())
    """For each instance in a state, source that names it as the example names its own."""


DATA = 'graph.add_transient("spare", [4], dace.float64)'
_TWO_ARRAYS = f'{DATA}\ngraph.add_transient("extra", [4], dace.float64)\n'
_PARENT = "graph, " * versions.NESTED_TAKES_PARENT


def _class_of(thing: Any) -> str:
    return type(thing).__name__


def _is_plain(state: Any, edge: Any) -> bool:
    """A static memlet between access nodes of ordinary arrays and tasklets, through any scopes."""
    path = state.memlet_path(edge)
    ends = (path[0].src, path[-1].dst)
    descriptors = [state.sdfg.arrays[end.data] for end in ends if _class_of(end) == "AccessNode"]
    is_ordinary = all(_class_of(d) == "Array" and not d.location and not any(d.offset) for d in descriptors)
    return bool(edge.data.data and descriptors and is_ordinary and not edge.data.dynamic)


def _nodes(class_name: str, has: Callable[[Any], object]) -> Callable[[Any], Iterator[str]]:
    def find(state: Any) -> Iterator[str]:
        for number, node in enumerate(state.nodes()):
            if _class_of(node) == class_name and has(node):
                yield f"node = state.node({number})\n"

    return find


def _edges(has: Callable[[Any], object]) -> Callable[[Any], Iterator[str]]:
    def find(state: Any) -> Iterator[str]:
        for number, edge in enumerate(state.edges()):
            if has(edge) and _is_plain(state, edge):
                yield f"edge = state.edges()[{number}]\n"

    return find


def _links(state: Any) -> Iterator[str]:
    return (f"link = region.out_edges(state)[{n}]\n" for n in range(state.parent_graph.out_degree(state)))


STATE = Site()
TASKLET = Site(
    f"""{_TWO_ARRAYS}node = state.add_tasklet("more", {{"a"}}, {{"b"}}, "b = a")
edge = state.add_edge(state.add_access("spare"), None, node, "a", dace.Memlet("spare[0]"))
state.add_edge(node, "b", state.add_access("extra"), None, dace.Memlet("extra[0]"))
""",
    _nodes("Tasklet", lambda node: node.in_connectors and node.out_connectors),
)
MEMLET = Site(TASKLET.example, _edges(lambda edge: edge.data.other_subset is None))
COPY = Site(
    f"""{_TWO_ARRAYS}memlet = dace.Memlet("spare[0:2]", other_subset="1:3")
edge = state.add_nedge(state.add_access("spare"), state.add_access("extra"), memlet)
""",
    _edges(lambda e: e.data.other_subset and _class_of(e.src) == _class_of(e.dst) == "AccessNode"),
)
NEW_COPY = Site(COPY.example)
MAP = Site(
    f"""{_TWO_ARRAYS}_, node, _ = state.add_mapped_tasklet(
    "more", {{"p": "0:4"}}, {{"a": dace.Memlet("spare[p]")}}, "b = a", {{"b": dace.Memlet("extra[p]")}},
    external_edges=True
)
""",
    _nodes("MapEntry", lambda node: node.out_connectors),
)
CONSUME = Site(
    """graph.add_stream("queue", dace.float64, transient=True)
node, leave = state.add_consume("more", ("p", "2"))
body = state.add_tasklet("take", {"a"}, {}, "")
state.add_edge(state.add_access("queue"), None, node, "IN_stream", dace.Memlet("queue[0]"))
state.add_edge(node, "OUT_stream", body, "a", dace.Memlet("queue[0]"))
state.add_nedge(body, leave, dace.Memlet())
""",
    _nodes("ConsumeEntry", lambda node: True),
)
NEW_NESTED = Site(
    f"""{_TWO_ARRAYS}inner = dace.SDFG("more")
inner.add_array("given", [4], dace.float64)
inner.add_array("taken", [4], dace.float64)
body = inner.add_state()
body.add_nedge(body.add_access("given"), body.add_access("taken"), dace.Memlet("given[0:4]"))
node = state.add_nested_sdfg(inner, {_PARENT}{{"given"}}, {{"taken"}})
edge = state.add_edge(state.add_access("spare"), None, node, "given", dace.Memlet("spare[0:4]"))
out = state.add_edge(node, "taken", state.add_access("extra"), None, dace.Memlet("extra[0:4]"))
"""
)
NESTED = Site(NEW_NESTED.example, _nodes("NestedSDFG", lambda node: node.out_connectors))
LINK = Site("link = region.in_edges(region.add_state_after(state))[0]\n", _links)
DETACHED_LINK = Site(
    """region.start_block = region.node_id(region.start_block)
link = region.add_edge(region.add_state(), region.add_state(), dace.InterstateEdge())
"""
)
"""An interstate edge that control never reaches."""
