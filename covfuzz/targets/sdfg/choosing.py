"""Turns requests for steps into stages. While fuzzing, it first makes each name something that applies."""

import math
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import islice

from covfuzz import feedback
from covfuzz.errors import UsageError
from covfuzz.target import Finding, Rejected
from covfuzz.targets.sdfg import steps
from covfuzz.targets.sdfg.building import FAILURES, Built, Stage
from covfuzz.targets.sdfg.language.requests import Request
from covfuzz.targets.sdfg.snapshot import first_change, snapshot
from covfuzz.targets.sdfg.stages import crash

_MOST_STEPS = 5
_MOST_TRIES = 60
_BONUS_FOR_NEWS = 2
_MATCHING_CRASHES_TO_REPORT = 3


@cache
def step_named(name: str) -> steps.Step:
    """A user's own is loaded once, before the executor leaves the folder that its path is relative to."""
    return steps.load_step(name)


@cache
def chooser_for(mode: str, focus: tuple[str, ...]) -> "Chooser":
    names = focus or (["simplify", *steps.simplify_passes()] if mode == "simplify" else steps.catalog())
    return Chooser([step_named(name) for name in names])


def step_for(request: Request, focus: Sequence[str]) -> steps.Step:
    """A program alone cannot have a module imported."""
    name = request.name
    if ":" in name and name not in focus:
        raise Rejected(f"{name} is not one of DaCe's own steps: pass --apply {name} to load it")
    try:
        step = step_named(name)
        step.settings(request.options)
    except UsageError as error:
        raise Rejected(str(error)) from None
    for option, value in request.options.items():
        if value not in step.options[option]:
            raise Rejected(f"{option} of {name} can be one of {list(step.options[option])}")
    return step


def stage_of(built: Built, request: Request, focus: Sequence[str]) -> Stage:
    """Exactly what the request says."""
    if stage := _find(built, step_for(request, focus), request):
        return stage
    raise Rejected(f"{request.name} applies nowhere in the graph")


@contextmanager
def matching(built: Built, step: steps.Step, request: Request) -> Iterator[None]:
    """Makes a finding of a crash in the search for the step's sites."""
    try:
        yield
    except FAILURES as error:
        finding = crash(built, step.name, error)
        finding.context["script"] += f"\n{step.matching_source(request.options)}"
        raise finding from None


def _find(built: Built, step: steps.Step, request: Request) -> Stage | None:
    """The number counts round the sites, so that a program keeps its bug while reduction removes others."""
    wanted = request.site or 0
    with matching(built, step, request):
        sites = list(islice(step.sites(built.sdfg, request.options), wanted + 1))
    return Stage(step.name, sites[wanted % len(sites)]) if sites else None


class Chooser:
    """Favours the steps that seldom apply or still reach new code, and turns from those that keep failing."""

    def __init__(self, candidates: Sequence[steps.Step]) -> None:
        self._candidates = {step.name: step for step in candidates}
        self._applied: Counter[str] = Counter()
        self._missed: Counter[str] = Counter()
        self._matching_crashes: Counter[str] = Counter()

    def explore(self, built: Built, requests: list[Request], salt: int, sites: int = 3) -> Iterator[Stage]:
        """Stages to apply one by one. `requests` becomes what they are. `salt` stands in for chance."""
        asked, before = self._varied(requests, salt, sites), snapshot(built.sdfg)
        requests.clear()
        is_unchanged = True
        for request in asked:
            requests.append(request)
            if not (stage := self._amend(built, request, salt + len(requests))):
                requests.pop()
                continue
            feedback.has_news()
            yield stage
            if feedback.has_news():
                self._applied[stage.name] -= min(self._applied[stage.name], _BONUS_FOR_NEWS)
            is_unchanged = is_unchanged and not first_change(before, snapshot(built.sdfg))
            # A pass applies everywhere and mostly does nothing. Another costs less than another graph.
            may_go_on = len(asked) < min(_MOST_STEPS, len(self._candidates)) and stage.name != "simplify"
            if is_unchanged and request is asked[-1] and may_go_on:
                asked.append(_any_request(salt // len(requests) // 2, sites))
        built.is_unchanged = is_unchanged

    def _varied(self, requests: list[Request], salt: int, sites: int) -> list[Request]:
        """Mutation seldom touches a step, so two programs in three get one: after the last, or for it."""
        asked = requests[: _MOST_STEPS - 1][: -1 if salt % 3 == 1 else None]
        for request in asked:
            if self._is_worn(request.name, salt):
                request.name = "any"
        return [*asked, _any_request(salt // 3, sites)] if salt % 3 or not asked else asked

    def _is_worn(self, name: str, salt: int) -> bool:
        """A mutant keeps a step that seldom applies. A common one would spread through the whole corpus."""
        usual: float = self._applied.total() / len(self._candidates) * _WEIGHTS.get(name, 1) ** 0.5
        return _hash(name, ~salt) % 1000 / 1000 > ((usual + 1) / (self._applied[name] + 1)) ** 2

    def _amend(self, built: Built, request: Request, salt: int) -> Stage | None:
        """The request's own step if that applies, else another."""
        named = [request.name] if request.name in self._candidates else []
        asked = list(request.options.items())
        for name in dict.fromkeys([*named, *self._ranked(salt)[:_MOST_TRIES]]):
            step = self._candidates[name]
            request.name, request.options = name, _rebound(step, asked, salt)
            try:
                stage = _find(built, step, request)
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


def _any_request(salt: int, sites: int) -> Request:
    return Request("any", {f"any{n}": True for n in range(salt % 3)}, salt // 3 % sites)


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
