"""Turns `apply` statements into stages. While fuzzing, it first makes each name something that applies."""

import math
import zlib
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import islice

from covfuzz.errors import UsageError
from covfuzz.grammar import Node
from covfuzz.target import Finding, Rejected
from covfuzz.targets.sdfg import steps
from covfuzz.targets.sdfg.building import FAILURES, Built, Stage
from covfuzz.targets.sdfg.language.syntax import GRAMMAR, inner
from covfuzz.targets.sdfg.stages import crash

_MOST_SITES = 8
_MOST_TRIES = 60
_MATCHING_CRASHES_TO_REPORT = 3


@cache
def step_named(name: str) -> steps.Step:
    """A user's own is loaded once, before the executor leaves the folder that its path is relative to."""
    return steps.load_step(name)


def stage_of(built: Built, statement: Node, focus: Sequence[str]) -> Stage:
    """Exactly what the statement says. A program alone cannot have a module imported."""
    name = statement.children[0]
    if ":" in name and name not in focus:
        raise Rejected(f"{name} is not one of DaCe's own steps: pass --apply {name} to load it")
    try:
        step = step_named(name)
        options = _options(statement)
        for option, value in options.items():
            if option in step.options and value not in step.options[option]:
                raise UsageError(f"{option} of {name} can be one of {list(step.options[option])}")
        stage = _find(built, step, options, statement)
    except UsageError as error:
        raise Rejected(str(error)) from None
    if not stage:
        raise Rejected(f"{step.name} applies nowhere in the graph")
    return stage


def _options(statement: Node) -> dict[str, steps.Value]:
    return {
        str(option.children[0]): _value(option.children[1]) for option in inner(statement.children[1], [])
    }


def _value(node: Node) -> steps.Value:
    match node.kind:
        case "number_value":
            return int(node.children[0])
        case "name_value":
            return str(node.children[0][1:-1])
        case "list_value":
            return list(map(int, node.children[0]))
    return node.kind == "True"


def _literal(value: steps.Value) -> Node:
    if isinstance(value, bool):
        return GRAMMAR.node(f"truth.{value}")
    if isinstance(value, list):
        return GRAMMAR.node("list_value", list(map(str, value)))
    return GRAMMAR.node("number_value" if isinstance(value, int) else "name_value", repr(value))


def _find(built: Built, step: steps.Step, options: dict[str, steps.Value], statement: Node) -> Stage | None:
    """`at` counts round the sites, so that a program keeps its bug while reduction removes others."""
    wanted = inner(statement.children[2], 0, int) % _MOST_SITES
    try:
        sites = list(islice(step.sites(built.sdfg, options), wanted + 1))
    except UsageError:
        raise
    except FAILURES as error:
        finding = crash(built, step.name, error)
        finding.context["script"] += f"\n{step.matching_source(options)}"
        raise finding from None
    return Stage(step.name, sites[wanted % len(sites)]) if sites else None


class Chooser:
    """Favours the steps that have seldom applied, and turns from those that keep failing."""

    def __init__(self, candidates: Sequence[steps.Step]) -> None:
        self._candidates = {step.name: step for step in candidates}
        self._applied: Counter[str] = Counter()
        self._missed: Counter[str] = Counter()
        self._matching_crashes: Counter[str] = Counter()

    def amend(self, built: Built, statement: Node, salt: int) -> Stage | None:
        """The statement's own step if that applies, else another. `salt` stands in for chance."""
        named = [statement.children[0]] if statement.children[0] in self._candidates else []
        asked = list(_options(statement).items())
        for name in dict.fromkeys([*named, *self._ranked(salt)[:_MOST_TRIES]]):
            step = self._candidates[name]
            options = _rebound(step, asked, salt)
            statement.children[0] = name
            pairs = [GRAMMAR.node("option", option, _literal(value)) for option, value in options.items()]
            statement.children[1] = [GRAMMAR.node("options", pairs)] if pairs else []
            try:
                stage = _find(built, step, options, statement)
            except Finding as finding:
                self._matching_crashes[finding.signature] += 1
                if self._matching_crashes[finding.signature] <= _MATCHING_CRASHES_TO_REPORT:
                    raise
                stage = None
            (self._applied if stage else self._missed)[name] += 1
            if stage:
                return stage
        return None

    def note_failure(self, name: str) -> None:
        self._applied[name] += 3

    def _ranked(self, salt: int) -> list[str]:
        def arrival(name: str) -> float:
            weight = (3 + self._applied[name]) ** -2 / math.sqrt(1 + self._missed[name] / 200)
            weight *= _WEIGHTS.get(name, 1) * (1 if self._candidates[name].runnable else 0.5)
            return -math.log((_hash(name, salt) % 9973 + 1) / 9974) / weight

        return sorted(self._candidates, key=arrival)


# A pipeline is many passes in one, and it prepares the graph for other steps.
_WEIGHTS = {"simplify": 20, "auto_optimize": 1.5}


def _rebound(step: steps.Step, asked: list[tuple[str, steps.Value]], salt: int) -> dict[str, steps.Value]:
    """Options that the step has, with values that it takes. Those that are so already stay."""
    options = {}
    # The grammar has no negative numbers, and only names as strings.
    writable = {
        name: usable
        for name, values in step.options.items()
        if (usable := [value for value in values if _is_writable(value)])
    }
    for name, value in asked if writable else ():
        draw = _hash(f"{name} {value}", salt)
        name = name if name in writable else list(writable)[draw % len(writable)]
        values = writable[name]
        options[name] = values[values.index(value)] if value in values else values[(draw >> 8) % len(values)]
    return options


def _is_writable(value: steps.Value) -> bool:
    if isinstance(value, str):
        return value.isidentifier() and value[0] != "_"
    return bool(value) and min(value) >= 0 if isinstance(value, list) else value >= 0


def _hash(text: str, salt: int) -> int:
    # A CRC alone is linear, so its salts would give related orders.
    return hash((zlib.crc32(text.encode()), salt)) >> 8 & 0xFFFFFFFF
