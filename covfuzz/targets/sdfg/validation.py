"""The `validate` target: the validator accepts just what is well formed, and never crashes."""

from collections import Counter
from typing import Any

from dace.sdfg import InvalidSDFGError

from covfuzz import feedback
from covfuzz.grammar import Node
from covfuzz.target import Finding, Rejected, Timeout
from covfuzz.targets.sdfg import checklists, reproducer, versions
from covfuzz.targets.sdfg.building import (
    FAILURES,
    INTEGRATION,
    Built,
    build,
    is_deliberate,
    rule_of,
    traceback_of,
)
from covfuzz.targets.sdfg.faults import Planted, prepared
from covfuzz.targets.sdfg.faults.planting import at
from covfuzz.targets.sdfg.faults.rules import RULES
from covfuzz.targets.sdfg.language.syntax import EXAMPLE, GRAMMAR, Program
from covfuzz.targets.sdfg.snapshot import first_change, snapshot

_THOROUGH_EVERY = 8
_FAULT_SHARE = 0.27
_FAULT_SLACK = 20
_explored: Counter[str] = Counter()
_DETACHING_FAULTS = ("no_states", "state_parent")
"""These take the state out of its graph, and only the graph can then be validated."""
_CANARY = RULES["isolated_node"].source

# The ends of reproducers. Each fails while the bug is there.
_MAY_REJECT = """\
try:
    {call}
except dace.sdfg.InvalidSDFGError as error:
    print("Rejected:", error)
"""
_MUST_NOT_WRAP = """\
    while isinstance(error, dace.sdfg.InvalidSDFGError):
        error = error.__context__
    if type(error).__name__ == "{name}":
        raise error from None  # The validator crashed, and passed that off as a rejection.
"""
_MUST_REJECT = _MAY_REJECT + 'else:\n    raise SystemExit("The invalid SDFG was accepted")\n'
_MUST_REPEAT = """\
def is_accepted():
    try:
        {call}
    except dace.sdfg.InvalidSDFGError:
        return False
    return True


"""
_SAME_VERDICT = (
    'if is_accepted() != is_accepted():\n    raise SystemExit("Validating again gave another verdict")\n'
)
_SAME_GRAPH = """\
before = sdfg.to_json()
is_accepted()
if sdfg.to_json() != before:
    raise SystemExit("Validation changed the SDFG")
"""


def check(tree: Node, is_thorough: bool = True) -> None:
    """Unless `is_thorough`, it does not look for side effects of validation, which costs a second one."""
    program = Program.of(tree)
    built, planted = prepared(tree)
    feedback.tick("stage", "built")
    call = _call(program, planted)
    rejection = verdict_on(built, call, is_thorough)
    if rejection and not planted:
        summary = f"a well-formed SDFG was rejected: {rejection.message}"
        finding = _finding(built, "false-rejection", summary, rule_of(rejection), f"{call}\n")
        finding.details = traceback_of(rejection)
        if built.script.integration and _is_valid_before_integration(tree):
            finding.kind, finding.culprit = "invalid-output", INTEGRATION
            finding.summary = f"its output is invalid: {rejection.message[:160]}"
        raise finding
    if rejection:
        raise Rejected(rejection.message)
    if planted and planted.is_certain:
        raise _missed(tree, built, planted, call)


def _is_valid_before_integration(tree: Node) -> bool:
    """By every rule but the one that integration is there to meet. If so, integration broke the graph."""
    built, _ = prepared(tree, integrates=False)
    try:
        with versions.without_connector_rule():
            built.sdfg.validate()
    except Exception:
        return False
    return True


def verdict_on(built: Built, call: str, is_thorough: bool) -> Any:
    """The proper rejection, if there is one. Raises what can be found without knowing the right verdict."""
    before = snapshot(built.sdfg) if is_thorough else None
    rejection = _validate(built, call)
    checklists.tick_rules(rejection)
    if not rejection:
        feedback.tick("stage", "validated")
    if before is not None:
        if change := first_change(before, snapshot(built.sdfg)):
            ending = _MUST_REPEAT.format(call=call) + _SAME_GRAPH
            raise _finding(built, "invalid-output", f"validation changed {change}", change, ending)
        if (_validate(built, call) is None) != (rejection is None):
            ending = _MUST_REPEAT.format(call=call) + _SAME_VERDICT
            raise _finding(
                built, "invalid-output", "validating again gave another verdict", "verdict", ending
            )
    return rejection


def explore(tree: Node) -> None:
    # Faults reach the most new code, so mutation would soon put one into every other program.
    faults = Program.of(tree).faults
    if _explored["faults"] > _FAULT_SHARE * _explored["programs"] + _FAULT_SLACK:
        faults.clear()
    _explored.update(programs=1, faults=len(faults))
    # A side effect of validation shows on many inputs, so a sample of them will find it.
    check(tree, is_thorough=_explored["programs"] % _THOROUGH_EVERY == 0)


def prepare() -> None:
    check(GRAMMAR.parse(EXAMPLE))


def unpack(tree: Node, finding: Finding | None) -> dict[str, str]:
    return reproducer.files(tree, finding, _MAY_REJECT.format(call="sdfg.validate()"))


def _call(program: Program, planted: Planted | None) -> str:
    """One line. The state with the fault can be validated by itself first."""
    is_function = program.has("as_function")
    is_separate = program.has("each_state") and planted and planted.name not in _DETACHING_FAULTS
    parts = [planted.place.state] if planted and is_separate else []
    template = "dace.sdfg.validation.validate({})" if is_function else "{}.validate()"
    return ", ".join(template.format(part) for part in [*parts, "sdfg"])


def _validate(built: Built, call: str) -> Any:
    """The proper rejection, if there is one."""
    try:
        eval(call, built.variables)
    except InvalidSDFGError as rejection:
        _require_proper(built, call, rejection)
        return rejection
    except FAILURES as error:
        raise _crash(built, error, _MAY_REJECT.format(call=call)) from None
    return None


def _require_proper(built: Built, call: str, rejection: Any) -> None:
    ending = _MAY_REJECT.format(call=call)
    cause: BaseException | None = rejection
    while isinstance(cause, InvalidSDFGError):
        cause = cause.__context__
    if cause and not is_deliberate(cause) and _is_wrapped(rejection, cause):
        raise _crash(built, cause, ending + _MUST_NOT_WRAP.format(name=type(cause).__name__))
    try:
        str(rejection)
    except FAILURES as error:
        finding = _crash(built, error, ending)
        finding.summary = f"printing the rejection raised {finding.summary}"
        if built.has_regions or "ControlFlowRegion" in built.source:
            # A wrong position fails in whichever way the block that is there happens to allow.
            finding.site = "printing a rejection in a graph with regions"
        raise finding from None


def _crash(built: Built, error: BaseException, ending: str) -> Finding:
    finding = built.blame(error, "validate")
    finding.context["script"] += ending
    return finding


def _is_wrapped(rejection: Any, cause: BaseException) -> bool:
    """The catch-all handlers quote what they caught. The others expect it, and say what it means."""
    return isinstance(cause, Timeout) or "validation failed: " in rejection.message


def _missed(tree: Node, built: Built, planted: Planted, call: str) -> Finding:
    """If the validator also misses the plainest of faults there, the bug is that it skips the place."""
    second = build(tree)
    second.run(at(planted.place, _CANARY))
    if _validate(second, call):
        summary, site = f"an SDFG with the fault {planted.name} was accepted", planted.name
    else:
        summary, site = "a state is not validated at all, so its faults are accepted", "unvisited state"
    return _finding(built, "missed-fault", summary, site, _MUST_REJECT.format(call=call))


def _finding(built: Built, kind: Any, summary: str, site: str, ending: str) -> Finding:
    return Finding(kind, "validate", summary[:200], site, context={"script": f"{built.source}\n{ending}"})
