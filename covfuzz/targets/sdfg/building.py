"""Runs scripts of DaCe calls, and tells DaCe's deliberate refusals from its accidents."""

import dis
import inspect
import re
import traceback
import warnings
from dataclasses import dataclass, field
from types import FrameType
from typing import Any, NamedTuple

import dace

from covfuzz.grammar import Node
from covfuzz.target import Finding, Rejected, Timeout, function_of
from covfuzz.targets.sdfg import versions
from covfuzz.targets.sdfg.lowering import Script, lower

FAILURES = (Exception, Timeout)
"""What a call into DaCe can end with."""
INTEGRATION = "integrate_into_parent"

_RAISE = dis.opmap["RAISE_VARARGS"]
_SETTINGS_OF_SCRIPTS = [
    ("experimental", "validate_undefs"),
    ("experimental", "check_race_conditions"),
    ("compiler", "inline_sdfgs"),
    ("compiler", "unique_functions"),
]


class Stage(NamedTuple):
    """One application of a step."""

    name: str
    source: str


@dataclass
class Built:
    """A graph, with the script that made it."""

    variables: dict[str, Any]
    has_regions: bool
    source: str = ""
    """All that has run so far."""
    stages: list[Stage] = field(default_factory=list)
    is_unchanged: bool = False
    """The stages are known to have left the graph as it was."""

    @property
    def sdfg(self) -> dace.SDFG:
        return self.variables["sdfg"]

    def run(self, source: str) -> None:
        if not source:
            return
        self.source += source
        with versions.without_source_maps():
            exec(source, self.variables)

    def blame(self, error: BaseException, culprit: str, package: str = "dace") -> Finding:
        """A crash in the last source that ran. Where in DaCe it happened is what identifies it."""
        finding = Finding.from_exception(error, culprit, _wrong_caller(error) or package)
        finding.precision = "exact"
        finding.context = self.context
        return finding

    @property
    def context(self) -> dict[str, Any]:
        return {"script": self.source, "stages": list(self.stages)}


@dataclass(kw_only=True)
class Lowered(Built):
    """From a program in the SDFG language."""

    script: Script


def reset_settings() -> None:
    warnings.simplefilter("ignore")
    for setting in _SETTINGS_OF_SCRIPTS:
        dace.Config.set(*setting, value=dace.Config.get_default(*setting))


def build(tree: Node, integrates: bool = True) -> Lowered:
    reset_settings()
    script = lower(tree)
    built = Lowered({"dace": dace}, script.has_regions, script=script)
    built.run(built.script.source)
    if not integrates:
        return built
    try:
        built.run("".join(f"{line}\n" for line in built.script.integration))
    except FAILURES as error:
        raise built.blame(error, INTEGRATION) from None
    return built


def build_valid(tree: Node) -> Lowered:
    built = build(tree)
    try:
        built.sdfg.validate()
    except FAILURES:
        raise Rejected("the graph does not validate, which is for the validate target to judge") from None
    return built


def is_deliberate(error: BaseException, package: str = "dace") -> bool:
    """Whether a `raise` statement of DaCe's own, in that package, made the exception."""
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    if not last or isinstance(error, AssertionError | Timeout | RecursionError):
        return False
    is_inside = last.tb_frame.f_globals.get("__name__", "").startswith(f"{package}.")
    return is_inside and last.tb_frame.f_code.co_code[last.tb_lasti] == _RAISE


def _wrong_caller(error: BaseException) -> str:
    """A deliberate `TypeError` refuses a call. If the caller made all the arguments itself, and handed on
    none of its own, the bug is in that function, whatever has led to it. Gives its name, or nothing."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    if not isinstance(error, TypeError) or not is_deliberate(error) or len(frames) < 2:
        return ""
    caller, refuser = frames[-2:]
    place = function_of(caller)
    return place if place.startswith("dace.") and _arguments(caller).isdisjoint(_arguments(refuser)) else ""


def _arguments(frame: FrameType) -> set[int]:
    """Their identities."""
    names, positional, keywords, variables = inspect.getargvalues(frame)
    values = [variables[name] for name in names if name in variables]
    values += [*variables.get(positional or "", ()), *variables.get(keywords or "", {}).values()]
    return set(map(id, values))


def rule_of(error: dace.sdfg.InvalidSDFGError) -> str:
    """Which check of the validator spoke: the start of its message, without the program's names."""
    message = str(error.message).replace("Node validation failed: ", "")
    message = re.sub(r"""(["'`]).*?\1|[\[{(].*[\]})]|\b\w*[0-9_]\w*\b|\b[A-Zi-nw-z]\b""", " ", message)
    return " ".join(re.findall(r"[A-Za-z][A-Za-z-]*", message)[:6])


def traceback_of(error: BaseException) -> str:
    return "".join(traceback.format_exception(error, limit=-8))
