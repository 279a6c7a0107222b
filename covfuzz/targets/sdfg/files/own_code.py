"""Tells a build error in what the graph's author wrote from one in what DaCe made of the graph."""

import re

import dace

from covfuzz.targets.sdfg import native
from covfuzz.targets.sdfg.files import hazards

_MISSING = re.compile(r"'(\w+)' (was not declared|has not been declared|is not a member)")


def is_at_fault(sdfg: dace.SDFG, source: native.Source, failure: native.Failure) -> bool:
    """If its code uses a name that the graph does not define, or the error is in a line of its C++."""
    texts = [(code.as_string or "", code.language) for code in _codes(sdfg) if code]
    if missing := _MISSING.match(failure.message):
        is_used = any(missing[1] in re.findall(r"\w+", text) for text, _ in texts)
        return is_used and missing[1] not in _defined_names(sdfg)
    line = source.code.splitlines()[failure.line - 1] if 0 < failure.line <= source.code.count("\n") else ""
    own = (text.splitlines() for text, language in texts if language != dace.Language.Python)
    return bool(re.search(r"\w", line)) and any(line in map(str.strip, lines) for lines in own)


def _codes(sdfg: dace.SDFG) -> list[dace.properties.CodeBlock]:
    codes = []
    for graph in sdfg.all_sdfgs_recursive():
        codes += [*graph.global_code.values(), *graph.init_code.values(), *graph.exit_code.values()]
    for node, _ in sdfg.all_nodes_recursive():
        if isinstance(node, dace.nodes.Tasklet):
            codes += [node.code, node.code_global, node.code_init, node.code_exit]
    return codes


def _defined_names(sdfg: dace.SDFG) -> set[str]:
    names: set[str] = set()
    for graph in sdfg.all_sdfgs_recursive():
        names.update(graph.arrays, graph.symbols, graph.constants)
        names.update(hazards.assigned_names(graph), hazards.parameter_names(graph))
    for node, _ in sdfg.all_nodes_recursive():
        if isinstance(node, dace.nodes.Node):
            names.update(node.in_connectors, node.out_connectors)
    return names
