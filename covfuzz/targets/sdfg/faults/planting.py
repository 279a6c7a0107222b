"""From a `fault` statement to source, for the graph at hand."""

import re
from typing import Any, NamedTuple

from covfuzz.grammar import Node
from covfuzz.target import Rejected
from covfuzz.targets.sdfg import versions
from covfuzz.targets.sdfg.building import Lowered, build, is_deliberate
from covfuzz.targets.sdfg.faults.rules import RULES
from covfuzz.targets.sdfg.language.syntax import Program, inner
from covfuzz.targets.sdfg.lowering.script import Place

_SETTINGS = {
    "undefined_symbols": 'dace.Config.set("experimental", "validate_undefs", value=True)\n',
    "race_conditions": 'dace.Config.set("experimental", "check_race_conditions", value=True)\n',
}
_DEBUGINFO = {
    "no_debuginfo": "None",
    "file_debuginfo": 'dace.dtypes.DebugInfo(-1, filename="program.py")',
    "line_debuginfo": 'dace.dtypes.DebugInfo(1, filename="program.py")',
    "column_debuginfo": 'dace.dtypes.DebugInfo(1, 2, filename="program.py")',
}
_SET_DEBUGINFO = """\
for state in (state for graph in sdfg.all_sdfgs_recursive() for state in graph.states()):
    for part in [*state.nodes(), *(edge.data for edge in state.edges())]:
        if hasattr(part, "debuginfo") and not isinstance(part, (dace.nodes.EntryNode, dace.nodes.ExitNode)):
            part.debuginfo = {}
"""


class Planted(NamedTuple):
    name: str
    source: str
    place: Place
    is_certain: bool
    """The installed validator has a rule that this breaks."""


def prepared(tree: Node, integrates: bool = True) -> tuple[Lowered, Planted | None]:
    """The graph with its settings and its fault."""
    program, built = Program.of(tree), build(tree, integrates)
    for name, source in _SETTINGS.items():
        built.run(source * program.has(name))
    for name, value in _DEBUGINFO.items():
        built.run(_SET_DEBUGINFO.format(value) * program.has(name))
    if not program.faults:
        return built, None
    planted = _plant(program.faults[0], built.script.places, built.variables)
    try:
        built.run(f"\n# The fault: {planted.name.replace('_', ' ')}\n{planted.source}\n")
    except Exception as error:
        if planted.name != "rewire" and not is_deliberate(error):
            raise
        raise Rejected(f"DaCe's API refused the fault: {type(error).__name__}") from None
    return built, planted


def _plant(fault: Node, places: list[Place], variables: dict[str, Any]) -> Planted:
    """`variables` are those of the script that built the graph."""
    choice = inner(fault.children[1], 0, int)
    if fault.kind == "rewire":
        filled = [place for place in places if variables[place.state].nodes()] or places
        place = filled[choice % len(filled)]
        source = _rewiring(fault.children[0], variables[place.state])
        return Planted("rewire", at(place, source), place, False)
    name = fault.children[0].kind
    rule = RULES[name]
    sites = [(place, found) for place in places for found in rule.site.find(variables[place.state])]
    sites = sites or [(place, rule.site.example) for place in places]
    place, naming = sites[choice % len(sites)]
    is_certain = rule.is_certain and name not in versions.RULES_NOT_ENFORCED
    return Planted(name, at(place, naming + rule.source), place, is_certain)


def at(place: Place, source: str) -> str:
    """The source, with the place's own variables."""
    return re.sub(r'(?<![\w."])(state|region|graph)\b', lambda match: getattr(place, match[0]), source)


def _rewiring(changes: list[Node], state: Any) -> str:
    """Changes at positions that count round the state's nodes and edges, as they were before any change."""
    nodes, edges = state.nodes(), state.edges()
    if not nodes or not edges:
        return ""
    lines = ["nodes, edges = state.nodes(), state.edges()"]
    gone: set[object] = set()

    def port(position: int, connectors: str, choice: int) -> str:
        names = [*getattr(nodes[position], connectors), None]
        return f"nodes[{position}], {names[choice % len(names)]!r}"

    for change in changes:
        first, second, third, *_ = *map(int, change.children), 0, 0
        one, two, number = first % len(nodes), second % len(nodes), first % len(edges)
        edge, name = edges[number], f"edges[{number}]"
        moves = change.kind in ("move_source", "move_destination")
        if not gone.isdisjoint((nodes[one], nodes[two], edge, edge.src, edge.dst)):
            continue
        if change.kind == "remove":
            gone.add(nodes[one])
            lines.append(f"state.remove_node(nodes[{one}])")
        elif change.kind == "link":
            lines.append(f"state.add_nedge(nodes[{one}], nodes[{two}], dace.Memlet())")
        elif change.kind == "connect":
            ends = f"{port(one, 'out_connectors', third)}, {port(two, 'in_connectors', third // 2)}"
            lines.append(f"state.add_edge({ends}, dace.Memlet.from_memlet(edges[{third % len(edges)}].data))")
        else:
            gone.add(edge)
            lines.append(f"state.remove_edge({name})")
        if moves:
            source, destination = f"{name}.src, {name}.src_conn", f"{name}.dst, {name}.dst_conn"
            if change.kind == "move_source":
                source = port(two, "out_connectors", second // len(nodes))
            else:
                destination = port(two, "in_connectors", second // len(nodes))
            lines.append(f"state.add_edge({source}, {destination}, {name}.data)")
    return "\n".join(lines) + "\n"
