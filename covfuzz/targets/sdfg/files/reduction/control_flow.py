"""Edits of states, regions and the edges between them."""

from collections.abc import Iterator
from functools import partial

from covfuzz.targets.sdfg.files import graphs
from covfuzz.targets.sdfg.files.graphs import Part, payload
from covfuzz.targets.sdfg.files.reduction.editing import Edit, Scope, discard, edges_at, name_of, names_in


def empty_states(scope: Scope) -> Iterator[Edit]:
    return (
        partial(state.update, nodes=[], edges=[]) for state in graphs.states(scope.sdfg) if state["nodes"]
    )


def remove_empty_blocks(scope: Scope) -> Iterator[Edit]:
    for region, block in _placed_blocks(scope):
        inside = [block, *graphs.blocks(block)]
        if not any(part["type"] == "SDFGState" and part["nodes"] for part in inside):
            yield partial(_bypass, region, block)


def remove_blocks(scope: Scope) -> Iterator[Edit]:
    for region, block in _placed_blocks(scope):
        yield partial(_bypass, region, block)
        if block["type"] == "ConditionalBlock":
            yield from (partial(discard, block["branches"], [branch]) for branch in block["branches"][1:])


def unwrap_regions(scope: Scope) -> Iterator[Edit]:
    """The body of a loop, or one branch of a conditional, takes its place."""
    for region, block in _placed_blocks(scope):
        bodies = graphs.children(block) if block["type"] == "ConditionalBlock" else [block]
        yield from (partial(_splice, region, block, body) for body in bodies if graphs.children(body))


def run_loops_once(scope: Scope) -> Iterator[Edit]:
    """For a loop of states: the edges back to its guard lead to its exit instead."""
    for region, guard in _placed_blocks(scope):
        ways = edges_at(region, guard, "src")
        for body, exit_edge in (ways, ways[::-1]) if len(ways) == 2 else ():
            inside = _reached(region, body["dst"], name_of(guard))
            back = [edge for edge in edges_at(region, guard, "dst") if edge["src"] in inside]
            if back and exit_edge["dst"] not in inside:
                yield partial(_straighten, region, back, exit_edge)


def remove_transitions(scope: Scope) -> Iterator[Edit]:
    for region in graphs.regions(scope.sdfg):
        yield from (partial(_remove_transition, region, edge) for edge in region["edges"])


def remove_assignments(scope: Scope) -> Iterator[Edit]:
    for region in graphs.regions(scope.sdfg):
        for edge in region["edges"]:
            assignments = payload(edge).get("assignments", {})
            yield from (partial(assignments.pop, name) for name in assignments)
            if "condition" in payload(edge) and [e["src"] for e in region["edges"]].count(edge["src"]) == 1:
                yield partial(payload(edge).pop, "condition")


def _placed_blocks(scope: Scope) -> Iterator[tuple[Part, Part]]:
    """Later ones first, so that a branch has lost its arms by the time that its own turn comes."""
    return ((region, block) for region in graphs.regions(scope.sdfg) for block in region["nodes"][::-1])


def _holds(region: Part, block: Part) -> bool:
    return any(other is block for other in region["nodes"])


def _start(region: Part) -> str:
    """As DaCe finds it."""
    sources = set(map(name_of, region["nodes"])) - {edge["dst"] for edge in region["edges"]}
    return sources.pop() if len(sources) == 1 else str(region.get("start_block") or region["nodes"][0]["id"])


def _reached(region: Part, start: str, stop: str = "") -> set[str]:
    following: dict[str, list[str]] = {}
    for edge in region["edges"]:
        following.setdefault(edge["src"], []).append(edge["dst"])
    found, pending = set(), [start]
    for name in pending:
        if name not in found and name != stop:
            found.add(name)
            pending += following.get(name, ())
    return found


def _bypass(region: Part, block: Part) -> None:
    if not _holds(region, block):
        return
    name = name_of(block)
    leaving = [edge for edge in edges_at(region, block, "src") if edge["dst"] != name]
    arriving = [edge for edge in edges_at(region, block, "dst") if edge["src"] != name]
    if len(region["nodes"]) == 1 or len({edge["dst"] for edge in leaving}) > 1:
        # It must stay, but need not hold anything.
        label, number = block["label"], block["id"]
        block.clear()
        block.update(
            type="SDFGState", label=label, id=number, scope_dict={}, nodes=[], edges=[], attributes={}
        )
        return
    if _start(region) == name and leaving:
        region["start_block"] = int(leaving[0]["dst"])
    for edge in arriving if leaving else ():
        edge["dst"] = leaving[0]["dst"]
        _merge_assignments(payload(edge), payload(leaving[0]).get("assignments", {}))
    discard(region["edges"], [*edges_at(region, block, "src"), *edges_at(region, block, "dst")])
    discard(region["nodes"], [block])
    # Both arms of a branch may now be one edge, and DaCe holds no two between the same blocks.
    for edge in arriving if leaving else ():
        if sum((other["src"], other["dst"]) == (edge["src"], edge["dst"]) for other in region["edges"]) > 1:
            _remove_transition(region, edge)


def _merge_assignments(first: Part, later: dict[str, str]) -> None:
    """Those of one edge happen at once, so none may read what another writes."""
    earlier = first.get("assignments", {})
    for name, value in later.items():
        reads = names_in({"assignments": {name: value}})
        if reads.isdisjoint(earlier) and name not in names_in({"assignments": earlier}):
            earlier = first["assignments"] = earlier | {name: value}


def _splice(region: Part, block: Part, body: Part) -> None:
    if not _holds(region, block):
        return
    body = graphs.copy_of(body)
    shift = 1 + max(other["id"] for other in region["nodes"])
    labels = {other["label"] for other in region["nodes"] if other is not block}
    start = str(int(_start(body)) + shift)
    for inner in body["nodes"]:
        inner["id"] += shift
        inner["label"] += f"_{inner['id']}" * (inner["label"] in labels)
    for edge in body["edges"]:
        edge["src"], edge["dst"] = (str(int(edge[end]) + shift) for end in ("src", "dst"))
    if _start(region) == name_of(block):
        region["start_block"] = int(start)
    for edge in edges_at(region, block, "dst"):
        edge["dst"] = start
    leaving = edges_at(region, block, "src")
    sinks = [name_of(inner) for inner in body["nodes"] if not edges_at(body, inner, "src")]
    region["edges"] += [
        *body["edges"],
        *(graphs.copy_of(edge) | {"src": s} for s in sinks for edge in leaving),
    ]
    region["nodes"] += body["nodes"]
    discard(region["edges"], leaving)
    discard(region["nodes"], [block])


def _straighten(region: Part, back: list[Part], exit_edge: Part) -> None:
    for edge in back:
        edge["dst"] = exit_edge["dst"]
    _remove_transition(region, exit_edge)


def _remove_transition(region: Part, edge: Part) -> None:
    """The only other way out of its block is then always taken, and what cannot be reached goes."""
    region["start_block"] = int(_start(region))
    discard(region["edges"], [edge])
    others = [other for other in region["edges"] if other["src"] == edge["src"]]
    if len(others) == 1:
        payload(others[0]).pop("condition", None)
    reached = _reached(region, str(region["start_block"]))
    region["nodes"] = [block for block in region["nodes"] if name_of(block) in reached]
    region["edges"] = [other for other in region["edges"] if other["src"] in reached]
