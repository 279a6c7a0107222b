"""The odds of the grammar's parts, and the repair that gets a mutant past DaCe's deserializer.

Repair adds the members without which a part does not load, and binds the ends of edges and the names of
data. It leaves what is wrong with the graph itself, which is for the validator to find.
"""

import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from covfuzz.grammar import Node
from covfuzz.targets.sdfg.files import graphs, syntax
from covfuzz.targets.sdfg.files.graphs import Part, attributes

SIZE = 600
_PLAIN_JSON = ("member", "object", "other")
_RARE = ("region", "nested", "scope_node", "pointer", "constants", "tile", "start_block")
_LONG = (
    "sdfg_field",
    "state_field",
    "loop_field",
    "edge_field",
    "transition_field",
    "bound",
    "node",
    "location",
)
_CHECKED = ("storage", "lifetime", "placement", "transient", "dynamic", "other_subset", "schedule", "origin")
_ATTRIBUTES = ("sdfg", "descriptor", "memlet", "scope", "code", "nested", "loop")
WEIGHTS: dict[str, float] = {
    **dict.fromkeys(_PLAIN_JSON, 0),
    **dict.fromkeys(_RARE, 0.4),
    **dict.fromkeys(_LONG, 3),
    **{f"{kind}_attribute": 2 for kind in _ATTRIBUTES},
    **dict.fromkeys(_CHECKED, 3),
    "container": 2,
    "edge": 2,
    "null": 0.3,
    "other_type": 0.1,
}

_UNDECLARED = "missing"
"""The name of data that repair does not bind."""
_CODE = {"string_data": "1", "language": "Python"}
_BOUNDS = {"start": "0", "end": "0", "step": "1", "tile": "1"}
_BLOCK: Part = {"label": "", "attributes": {}, "nodes": [], "edges": []}
_ARRAY = {"attributes": {"dtype": "float64", "shape": ["4"]}}
_SCOPE: Part = {"attributes": {}, "scope_entry": None, "scope_exit": None}
_ONE_DIMENSION = {"type": "Range", "ranges": [_BOUNDS]}
_REQUIRED: dict[str, Part] = {
    "SDFG": {"attributes": {"name": "graph"}, "nodes": [], "edges": []},
    **dict.fromkeys(["SDFGState", "ControlFlowRegion", "BreakBlock", "ContinueBlock", "ReturnBlock"], _BLOCK),
    "LoopRegion": _BLOCK | {"attributes": {"loop_variable": "i", "loop_condition": _CODE}},
    "ConditionalBlock": _BLOCK | {"branches": []},
    "Edge": {"attributes": {"data": {"type": "InterstateEdge"}}, "src": "0", "dst": "1"},
    "InterstateEdge": {"attributes": {}},
    "AccessNode": {"attributes": {"data": ""}},
    "Tasklet": {"attributes": {"label": "tasklet", "code": _CODE}},
    "LibraryNode": {
        "attributes": {"name": "product"},
        "classpath": "dace.libraries.blas.nodes.matmul.MatMul",
    },
    "NestedSDFG": {"attributes": {"label": "nested", "sdfg": {"type": "SDFG"}, "symbol_mapping": {}}},
    "MapEntry": _SCOPE | {"attributes": {"label": "map", "params": ["i"], "range": _ONE_DIMENSION}},
    "ConsumeEntry": _SCOPE | {"attributes": {"label": "consume", "pe_index": "p", "num_pes": "2"}},
    **dict.fromkeys(["MapExit", "ConsumeExit"], _SCOPE),
    "MultiConnectorEdge": {"attributes": {"data": {"type": "Memlet"}}, "src": "0", "dst": "1"},
    "Memlet": {"attributes": {}},
    "Range": {"ranges": [_BOUNDS]},
    **dict.fromkeys(["Array", "ArrayView", "ArrayReference", "Stream"], _ARRAY),
    "Scalar": {"attributes": {"dtype": "float64", "shape": ["1"]}},
    "Structure": {"attributes": {"name": "Structure", "members": [["a", {"type": "Array"}]], "shape": ["1"]}},
    "pointer": {"dtype": "float64"},
    "DebugInfo": dict.fromkeys(["start_line", "start_column", "end_line", "end_column"], 1)
    | {"filename": "program.py"},
}


def repair(tree: Node) -> None:
    graph = syntax.graph_of(tree)
    # A seed may be damaged in ways that the grammar's own parts cannot be. It then stays so.
    with suppress(*graphs.DAMAGE):
        graphs.strip(graph, "guid", "scope_dict", "collapsed")
        graph.setdefault("dace_version", "1.0.0")
        for part in graphs.objects(graph):
            _complete(part)
        for sdfg in graphs.sdfgs(graph):
            for region in graphs.regions(sdfg):
                _bind_blocks(region)
            for state in graphs.states(sdfg):
                _bind_nodes(state, graphs.arrays(sdfg))
            for block in graphs.blocks(sdfg):
                if block["type"] == "ConditionalBlock":
                    block["nodes"] = []  # A copy of its branches, which DaCe does not read.
    tree.become(syntax.tree_of(graph))


def _complete(part: Part) -> None:
    kind = part.get("type")
    # DaCe 2 refuses a source position that has both the number of a file and its name.
    if type(kind) is str and kind in _REQUIRED and "file_index" not in part:
        _fill(part, _REQUIRED[kind])
        for dimension in part["ranges"] if kind == "Range" else ():
            _fill(dimension, _BOUNDS)
        if kind in ("SDFG", "LoopRegion", "ControlFlowRegion") and not part["nodes"]:
            part["nodes"].append({"type": "SDFGState"})
    elif not _CODE.keys().isdisjoint(part):
        _fill(part, _CODE)


def _fill(part: Part, defaults: Part) -> None:
    for key, default in defaults.items():
        if key not in part:
            part[key] = graphs.copy_of(default) if type(default) in (dict, list) else default
        elif key == "attributes":
            _fill(part[key], default)


def _bind_blocks(region: Part) -> None:
    """A new block follows an old one."""
    for position, block in _bind_ends(region):
        block["label"] = block["label"] or f"block_{position}"
        if position and not _is_connected(region, position):
            region["edges"].append({"type": "Edge", "src": str(position - 1), "dst": str(position)})
            for part in graphs.objects(region["edges"][-1]):
                _complete(part)
    # DaCe holds one edge from a block to another.
    region["edges"] = list({(edge["src"], edge["dst"]): edge for edge in region["edges"]}.values())


def _bind_nodes(state: Part, arrays: dict[str, Part]) -> None:
    nodes = state["nodes"]
    for node in nodes:
        if node["type"] == "AccessNode":
            _bind_data(node["attributes"], arrays)
    for position, node in _bind_ends(state):
        if node["type"].endswith("Exit"):
            entries = (str(entry["id"]) for entry in nodes if entry["type"].endswith("Entry"))
            node["scope_entry"] = next(entries, None)
        if len(nodes) > 1 and not _is_connected(state, position):
            other = _pick([n for n in range(len(nodes)) if n != position], str(node))
            source, target = map(str, sorted([position, other]))
            memlet = {"type": "Memlet", "attributes": {}}
            state["edges"].append(
                {"type": "MultiConnectorEdge", "attributes": {"data": memlet}, "src": source, "dst": target}
            )
    for edge in state["edges"]:
        if not {"src_connector", "dst_connector"} <= edge.keys():
            _plug_in(edge, nodes, arrays)
        if graphs.payload(edge).get("data") is not None:
            _bind_data(graphs.payload(edge), arrays)


def _bind_ends(holder: Part) -> list[tuple[int, Part]]:
    """An edge goes with a node that is gone, and counts round if it names none. Gives the new nodes."""
    nodes, taken, new = holder["nodes"], set(), []
    for position, node in enumerate(nodes):
        if type(node.get("id")) is not int or node["id"] in taken:
            new.append((position, node))
        taken.add(node.get("id"))
    end = max((number + 1 for number in taken if type(number) is int), default=0)
    for number, (_, node) in enumerate(new, end):
        node["id"] = number
    for edge in holder["edges"] if nodes else ():
        for side in ("src", "dst"):
            if not edge[side].isdecimal() or int(edge[side]) >= end:
                edge[side] = str(_pick(nodes, edge[side])["id"])
    graphs.renumber(holder)
    return new


def _plug_in(edge: Part, nodes: list[Part], arrays: dict[str, Part]) -> None:
    """A new edge gets connectors at its ends, and moves the data of one of them."""
    ends = [nodes[int(edge[side])] for side in ("src", "dst")]
    memlet = graphs.payload(edge)
    names = [end["attributes"]["data"] for end in ends if end["type"] == "AccessNode"]
    if names and memlet.setdefault("data", names[0]) is not None:
        memlet["data"] = memlet["data"] if memlet["data"] in names else names[0]
        rank = len(attributes(arrays[names[0]])["shape"] or ()) if names[0] in arrays else 1
        memlet.setdefault("subset", {"type": "Range", "ranges": [dict(_BOUNDS) for _ in range(rank)]})
    for end, key, side, name in zip(
        ends, ("src_connector", "dst_connector"), ("out", "in"), "ba", strict=True
    ):
        is_needed = end["type"] != "AccessNode" and memlet.get("data") is not None
        if connector := edge.setdefault(key, name if is_needed else None):
            attributes(end).setdefault(f"{side}_connectors", {}).setdefault(connector, None)


def _bind_data(holder: Part, arrays: dict[str, Part]) -> None:
    name = holder["data"]
    if name != _UNDECLARED and name.partition(".")[0] not in arrays:
        if not arrays:
            arrays["A"] = {"type": "Array", **graphs.copy_of(_ARRAY)}
        holder["data"] = _pick(list(arrays), name)


def _is_connected(holder: Part, position: int) -> bool:
    return any(str(position) in (edge["src"], edge["dst"]) for edge in holder["edges"])


def _pick(choices: Sequence[Any], text: str) -> Any:
    return choices[
        (int(text) if text.isdecimal() else zlib.crc32(text.encode(errors="replace"))) % len(choices)
    ]
