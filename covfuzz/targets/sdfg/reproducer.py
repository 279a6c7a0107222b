"""The files that show a finding without covfuzz."""

import inspect
import json
from contextlib import suppress
from functools import cache
from types import ModuleType

import dace

from covfuzz.grammar import Node
from covfuzz.target import Finding, Rejected
from covfuzz.targets.sdfg.faults import prepared

_HANG_GUARD = "import faulthandler\n\nfaulthandler.dump_traceback_later(30, exit=True)  # Ends the hang.\n"
_source_of = cache(inspect.getsource)


def script(source: str, finding: Finding | None) -> str:
    if not finding:
        return f"import dace\n{source}"
    # As a comment on one line, whatever the compiler's message holds stays text.
    title = ascii(f"{finding.kind} in {finding.culprit}: {finding.summary}")[1:-1].replace("\\'", "'")
    guard = _HANG_GUARD if finding.kind == "hang" else ""
    return f"# {title}\n# Exits with 0 once the bug is fixed.\n{guard}import dace\n{source}".rstrip() + "\n"


def called_probes(probes: ModuleType, source: str) -> list[str]:
    """The text of each of the module's functions that `source` calls, for a script to hold."""
    functions = inspect.getmembers(probes, inspect.isfunction)
    return [_source_of(function) for name, function in functions if f"{name}(" in source]


def serialized(sdfg: dace.SDFG) -> str | None:
    """None for a graph so broken that DaCe cannot save it."""
    try:
        return json.dumps(json.loads(dace.serialize.dumps(sdfg.to_json())), indent=1) + "\n"
    except Exception:
        return None


def lowered(tree: Node) -> str:
    """The graph of a program, with its fault."""
    try:
        text = serialized(prepared(tree)[0].sdfg)
    except Finding:
        text = None
    if text is None:
        raise Rejected("DaCe cannot save this graph")
    return text


def files(tree: Node, finding: Finding | None, ending: str) -> dict[str, str]:
    """`ending` follows the graph in the script, unless the finding brings its own script."""
    graph = {}
    with suppress(Rejected):
        graph = {"program.sdfg": lowered(tree)}
    source = finding.context.get("script") if finding else None
    return graph | {"repro.py": script(source or f"{prepared(tree)[0].source}\n{ending}", finding)}
