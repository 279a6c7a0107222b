"""Edits inside states, and the mending of the connectors and scopes that they leave loose."""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import partial
from typing import Any

from covfuzz.targets.sdfg.files import graphs
from covfuzz.targets.sdfg.files.graphs import Part, attributes, payload
from covfuzz.targets.sdfg.files.reduction.editing import Edit, Scope, discard, edges_at, name_of, substitute

_LOOSE = "covfuzz_loose"
"""Marks a state until it is mended."""


def remove_outer_computations(scope: Scope) -> Iterator[Edit]:
    return _remove_computations(scope, is_inner=False)


def remove_inner_computations(scope: Scope) -> Iterator[Edit]:
    return _remove_computations(scope, is_inner=True)


def remove_edges(scope: Scope) -> Iterator[Edit]:
    for state in graphs.states(scope.sdfg):
        yield from (partial(_remove, state, edges=[edge]) for edge in state["edges"])


def unwrap_maps(scope: Scope) -> Iterator[Edit]:
    """What is inside runs once, as in the first iteration."""
    return (partial(_unwrap, state, entry) for state, entry in nodes_of(scope, "MapEntry"))


def remove_map_dimensions(scope: Scope) -> Iterator[Edit]:
    for state, entry in nodes_of(scope, "MapEntry"):
        yield from (partial(_remove_dimension, state, entry, name) for name in attributes(entry)["params"])


def simplify_code(scope: Scope) -> Iterator[Edit]:
    for _, tasklet in nodes_of(scope, "Tasklet"):
        own = attributes(tasklet)
        value = " + ".join(own.get("in_connectors", ())) or "1"
        text = "\n".join(f"{name} = {value}" for name in own.get("out_connectors", ()))
        yield partial(own.update, code={"string_data": text, "language": "Python"})


def nodes_of(scope: Scope, kind: str) -> Iterator[tuple[Part, Part]]:
    return (
        (state, node)
        for state in graphs.states(scope.sdfg)
        for node in state["nodes"]
        if node["type"] == kind
    )


def _remove_computations(scope: Scope, is_inner: bool) -> Iterator[Edit]:
    """Code nodes, whole scopes and copies."""
    for state in graphs.states(scope.sdfg):
        kinds = {name_of(node): node["type"] for node in state["nodes"]}
        for node in state["nodes"]:
            if bool(node.get("scope_entry")) != is_inner or _is(node, "Exit"):
                continue
            if node["type"] != "AccessNode":
                yield partial(_remove, state, [node])
            elif copies := [e for e in edges_at(state, node, "dst") if kinds[e["src"]] == "AccessNode"]:
                yield partial(_remove, state, edges=copies)


def _is(node: Part, *endings: str) -> bool:
    return bool(node["type"].endswith(endings))


def _inside(state: Part, entry: Part) -> list[Part]:
    """At any depth, with the exit."""
    found = [entry]
    for outer in found:
        if _is(outer, "Entry"):
            found += (n for n in state["nodes"] if n.get("scope_entry") == name_of(outer) and n is not entry)
    return found[1:]


def _remove(state: Part, nodes: Collection[Part] = (), edges: Collection[Part] = ()) -> None:
    discard(state["nodes"], [*nodes, *(inner for node in nodes for inner in _inside(state, node))])
    discard(state["edges"], edges)
    state[_LOOSE] = True


def _bind(state: Part, entry: Part, name: str, value: str) -> None:
    inside = _inside(state, entry)
    names = set(map(name_of, inside))
    substitute([inside, [edge for edge in state["edges"] if edge["dst"] in names]], name, value)


def _remove_dimension(state: Part, entry: Part, name: str) -> None:
    names, ranges = attributes(entry)["params"], attributes(entry)["range"]["ranges"]
    if len(names) > 1:
        first = ranges.pop(names.index(name))["start"]
        names.remove(name)
        _bind(state, entry, name, first)
        substitute(ranges, name, first)


def _unwrap(state: Part, entry: Part) -> None:
    own = attributes(entry)
    for name, bounds in reversed(list(zip(own["params"], own["range"]["ranges"], strict=True))):
        _bind(state, entry, name, bounds["start"])
    for name in own.get("in_connectors", ()):
        _bind(state, entry, name, "1")
    members = [node for node in state["nodes"] if node.get("scope_entry") == name_of(entry)]
    [exit_node] = [node for node in members if _is(node, "Exit")]
    for node, near, far in ((entry, "src", "dst"), (exit_node, "dst", "src")):
        outer = {_passage(edge[f"{far}_connector"]): edge for edge in edges_at(state, node, far)}
        for edge in edges_at(state, node, near):
            if (passage := _passage(edge[f"{near}_connector"])) and passage in outer:
                edge.update({key: outer[passage][key] for key in (near, f"{near}_connector")})
    for node in members:
        node["scope_entry"] = entry.get("scope_entry")
    discard(state["nodes"], [entry, exit_node])
    state[_LOOSE] = True


def _passage(connector: str | None) -> str:
    """What `IN_x` and `OUT_x` share."""
    match = re.match("(?:IN|OUT)_(.+)", connector or "")
    return match[1] if match else ""


def mend(graph: Part) -> None:
    for sdfg in graphs.sdfgs(graph):
        for state in graphs.states(sdfg):
            if state.pop(_LOOSE, False):
                while _drop_loose_parts(state, graphs.arrays(sdfg)):
                    pass
                _tie_to_scopes(state)


def _drop_loose_parts(state: Part, arrays: dict[str, Part]) -> bool:
    """Returns whether there were any."""
    names = set(map(name_of, state["nodes"]))
    state["edges"] = [edge for edge in state["edges"] if edge["src"] in names and edge["dst"] in names]
    arriving, leaving = defaultdict(list), defaultdict(list)
    for edge in state["edges"]:
        arriving[edge["dst"]].append(edge)
        leaving[edge["src"]].append(edge)
    filled = {node.get("scope_entry") for node in state["nodes"] if not _is(node, "Exit")}
    nodes, edges = [], []
    for node in state["nodes"]:
        ins, outs = arriving[name_of(node)], leaving[name_of(node)]
        lost_ins = _drop_connectors(node, "in", {edge["dst_connector"] for edge in ins})
        lost_outs = _drop_connectors(node, "out", {edge["src_connector"] for edge in outs})
        if _is(node, "Entry", "Exit"):
            passages = [(edge, _passage(edge["dst_connector"])) for edge in ins]
            onward = [(edge, _passage(edge["src_connector"])) for edge in outs]
            whole = {name for _, name in passages} & {name for _, name in onward}
            edges += [edge for edge, name in passages + onward if name and name not in whole]
            for name in lost_ins if node["type"] == "MapEntry" else ():
                substitute(node, name, "1")
            is_loose = _is(node, "Entry") and name_of(node) not in filled
        elif node["type"] == "AccessNode":
            moving = sum(payload(edge).get("data") is not None for edge in ins + outs)
            is_view = "View" in arrays.get(attributes(node)["data"], {}).get("type", "")
            is_loose = moving < 1 + is_view or "views" in lost_ins + lost_outs
        else:
            is_loose = bool(lost_ins or lost_outs) and not _does_without(node, lost_ins, lost_outs)
        nodes += [node] * is_loose
    if nodes or edges:
        _remove(state, nodes, edges)
    return bool(state.pop(_LOOSE, False))


def _drop_connectors(node: Part, side: str, used: set[str | None]) -> list[str]:
    connectors = attributes(node).get(f"{side}_connectors") or {}
    lost = [name for name in connectors if name not in used]
    for name in lost:
        del connectors[name]
    return lost


def _does_without(node: Part, inputs: list[str], outputs: list[str]) -> bool:
    """Adapts a code node to the connectors that it has lost, if that can be done."""
    own = attributes(node)
    if outputs and not own["out_connectors"]:
        return False
    if node["type"] == "NestedSDFG":
        for name in {*inputs, *outputs} - {*own.get("in_connectors", ()), *own.get("out_connectors", ())}:
            attributes(graphs.arrays(own["sdfg"]).get(name, {}))["transient"] = True
        return True
    if node["type"] != "Tasklet" or own["code"]["language"] != "Python":
        return False
    try:
        code = ast.parse(own["code"]["string_data"])
    except SyntaxError:
        return False
    own["code"]["string_data"] = ast.unparse(_Unplugged(inputs, outputs).visit(code))
    return True


class _Unplugged(ast.NodeTransformer):
    """An input that is gone reads as 1, and an output that is gone is a local variable."""

    def __init__(self, inputs: list[str], outputs: list[str]) -> None:
        self._inputs, self._outputs = inputs, outputs

    def visit_Name(self, node: ast.Name) -> Any:
        return ast.Constant(1) if node.id in self._inputs else node

    def visit_Subscript(self, node: ast.Subscript) -> Any:
        if isinstance(node.value, ast.Name) and node.value.id in self._inputs + self._outputs:
            return self.visit(node.value)
        return self.generic_visit(node)


def _tie_to_scopes(state: Part) -> None:
    """DaCe tells what is inside a scope by the paths from its entry to its exit."""
    exits = {node.get("scope_entry"): name_of(node) for node in state["nodes"] if _is(node, "Exit")}
    around = {name_of(node): node.get("scope_entry") for node in state["nodes"]}
    sources, targets = ({edge[end] for edge in state["edges"]} for end in ("src", "dst"))
    for node in state["nodes"]:
        name = name_of(node)
        entry = around.get(around[name] or "") if _is(node, "Exit") else around[name]
        if "scope_exit" in node:
            node["scope_exit"] = exits.get(name if _is(node, "Entry") else around[name])
        if entry and entry in exits and name not in targets and not _is(node, "Exit"):
            state["edges"].append(_empty_edge(entry, name))
        if entry in exits and name not in sources and not _is(node, "Entry"):
            state["edges"].append(_empty_edge(name, exits[entry]))


def _empty_edge(source: str, target: str) -> Part:
    memlet = {"data": {"type": "Memlet", "attributes": {}}}
    ends = {"src": source, "dst": target, "src_connector": None, "dst_connector": None}
    return {"type": "MultiConnectorEdge", "attributes": memlet, **ends}
