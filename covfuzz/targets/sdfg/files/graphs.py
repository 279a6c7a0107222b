"""A serialized SDFG as plain JSON values. Nothing here imports DaCe."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

Part = dict[str, Any]
"""A graph, a block, a node, an edge or a descriptor."""

DAMAGE = (LookupError, TypeError, AttributeError, ValueError)
"""What the functions that edit a graph raise if a part of it is missing or has the wrong type."""

_KINDS = r"(?!Inter)\w*(?:Node|Entry|Exit|State|Region|Block|Tasklet|dSDFG|Edge)"
_ELEMENT = re.compile(rf' ?(\{{"type": "{_KINDS}")')
_UNREAD = {"hash", "src_subset", "dst_subset", "num_accesses"}


def text_of(graph: Part) -> str:
    """With a line for each block, node and edge. Inside a string, quotes are escaped and cannot match."""
    return _ELEMENT.sub(r"\n\1", json.dumps(graph)) + "\n"


def copy_of(graph: Part) -> Part:
    copy: Part = json.loads(json.dumps(graph))
    return copy


def attributes(part: Part) -> Part:
    found: Part = part.setdefault("attributes", {})
    return found


def payload(edge: Part) -> Part:
    """The attributes of its memlet, or its condition and assignments."""
    return attributes(edge["attributes"]["data"])


def arrays(graph: Part) -> dict[str, Part]:
    found: dict[str, Part] = attributes(graph).setdefault("_arrays", {})
    return found


def children(block: Part) -> list[Part]:
    """The blocks of a region, or the branches of a conditional."""
    if block["type"] == "ConditionalBlock":
        return [region for _, region in block["branches"]]
    return [] if block["type"] == "SDFGState" else block.get("nodes", [])


def blocks(region: Part) -> Iterator[Part]:
    """Those of one SDFG, at any depth of its regions, each after those inside it."""
    for block in children(region):
        yield from blocks(block)
        yield block


def regions(graph: Part) -> list[Part]:
    """All that has blocks with edges between them, the SDFG included."""
    others = ("SDFGState", "ConditionalBlock")
    return [graph, *(block for block in blocks(graph) if block["type"] not in others and block.get("nodes"))]


def states(graph: Part) -> list[Part]:
    return [block for block in blocks(graph) if block["type"] == "SDFGState"]


def nested_nodes(graph: Part) -> list[Part]:
    nodes = (node for state in states(graph) for node in state["nodes"])
    return [node for node in nodes if node["type"] == "NestedSDFG" and attributes(node).get("sdfg")]


def sdfgs(graph: Part) -> list[Part]:
    """The graph and those nested in it, the outer ones first."""
    found = [graph]
    for outer in found:
        found += (node["attributes"]["sdfg"] for node in nested_nodes(outer))
    return found


def objects(value: Any) -> Iterator[Part]:
    """Every JSON object, each before those inside it, so that a caller may remove those."""
    pending = [value]
    while pending:
        value = pending.pop()
        if type(value) is dict:
            yield value
            pending += reversed(value.values())
        elif type(value) is list:
            pending += reversed(value)


def count_nodes(graph: Part) -> int:
    """States and other blocks count too."""
    own = (part for part in objects(graph) if "branches" not in part)
    lists = (part.get("nodes") for part in own if isinstance(part.get("type"), str))
    branches = (part["branches"] for part in objects(graph) if isinstance(part.get("branches"), list))
    return sum(len(nodes) for nodes in (*lists, *branches) if isinstance(nodes, list))


def strip(graph: Part, *more: str) -> None:
    """Remove what DaCe writes and never reads, and the attributes and keys in `more`."""
    unwanted = _UNREAD.union(more)
    for part in objects(graph):
        if isinstance(part.get("type"), str):
            for holder in (each for each in (part, part.get("attributes")) if isinstance(each, dict)):
                for key in [key for key in holder if key in unwanted or key.startswith("_meta_")]:
                    del holder[key]


def number_by_position(graph: Part) -> None:
    """DaCe finds a node by its position. From here on its `id` stands for it, until `renumber`."""
    for sdfg in sdfgs(graph):
        for holder in (*regions(sdfg), *states(sdfg)):
            for position, node in enumerate(holder["nodes"]):
                node["id"] = position


def renumber(holder: Part) -> None:
    """After nodes of a state or region were removed or moved. Edges go with their ends."""
    new = {
        str(node.get("id")): str(position) for position, node in reversed(list(enumerate(holder["nodes"])))
    }
    holder["edges"] = [edge for edge in holder["edges"] if edge["src"] in new and edge["dst"] in new]
    for edge in holder["edges"]:
        edge["src"], edge["dst"] = new[edge["src"]], new[edge["dst"]]
    scopes: dict[str, list[int]] = defaultdict(list, {"-1": []})
    for position, node in enumerate(holder["nodes"]):
        node["id"] = position
        for key in {"scope_entry", "scope_exit"} & node.keys():
            node[key] = new.get(str(node[key]))
        scopes[node.get("scope_entry") or "-1"].append(position)
    if "scope_dict" in holder:  # DaCe's viewer draws from it.
        holder["scope_dict"] = dict(scopes)
    if holder.get("start_block") is not None:
        holder["start_block"] = int(new.get(str(holder["start_block"]), 0))


def renumber_all(graph: Part) -> None:
    for sdfg in sdfgs(graph):
        for holder in (*regions(sdfg), *states(sdfg)):
            renumber(holder)
        for block in blocks(sdfg):
            if block["type"] == "ConditionalBlock":
                block["nodes"] = children(block)
