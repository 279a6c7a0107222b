"""A cheap record of a graph's structure and properties, to tell whether something changed it."""

import ast
from collections.abc import Iterator
from typing import Any

import dace

Snapshot = list[tuple[str, Any]]


def snapshot(sdfg: dace.SDFG) -> Snapshot:
    return [
        (type(part).__name__, _fields(part)) for graph in sdfg.all_sdfgs_recursive() for part in _parts(graph)
    ]


def _fields(part: Any) -> dict[str, Any]:
    if isinstance(part, dace.sdfg.graph.Edge):
        return {name: getattr(part, name, None) for name in ("src", "src_conn", "dst", "dst_conn")}
    return {name: _frozen(vars(part).get(f"_{name}")) for name in getattr(part, "__properties__", ())}


def first_change(before: Snapshot, after: Snapshot) -> str:
    """Like `Memlet.subset`. Empty if there is none."""
    if [kind for kind, _ in before] != [kind for kind, _ in after]:
        return "the nodes and edges"
    pairs = zip(before, after, strict=True)
    return next(
        (
            f"{kind}.{name}"
            for (kind, old), (_, new) in pairs
            if old != new
            for name in old
            if old[name] != new[name]
        ),
        "",
    )


def _parts(graph: dace.SDFG) -> Iterator[Any]:
    yield graph
    yield from graph.arrays.values()
    for region in graph.all_control_flow_regions():
        yield from (part for edge in region.edges() for part in (edge, edge.data))
        for block in region.nodes():
            yield block
            if isinstance(block, dace.SDFGState):
                yield from block.nodes()
                yield from (node.map for node in block.nodes() if isinstance(node, dace.nodes.MapEntry))
                yield from (n.consume for n in block.nodes() if isinstance(n, dace.nodes.ConsumeEntry))
                yield from (part for edge in block.edges() for part in (edge, edge.data))


def _frozen(value: Any) -> Any:
    """Containers are copied one level deep. What they hold is compared by identity, which is quick."""
    if isinstance(value, dace.subsets.Range):
        return list(value.ranges)
    if isinstance(value, dace.properties.CodeBlock):
        return list(map(ast.dump, value.code)) if isinstance(value.code, list) else value.code
    if isinstance(value, dict):
        return [(key, id(item), [item]) for key, item in value.items()]
    return list(value) if isinstance(value, list | set) else [value]
