"""Builds and runs generated code in batches, compares it with the reference, and blames a stage."""

import hashlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from covfuzz.target import Finding, Rejected
from covfuzz.targets.sdfg import native, stages
from covfuzz.targets.sdfg.building import Stage
from covfuzz.targets.sdfg.language.arithmetic import Array
from covfuzz.targets.sdfg.language.reference import Run
from covfuzz.targets.sdfg.native.jobs import Result
from covfuzz.targets.sdfg.native.stock import driver_source
from covfuzz.targets.sdfg.stages import Haste, Start

_MOST_SHOWN = 40


@dataclass(frozen=True)
class Work:
    origin: Start
    stages: list[Stage]
    script: str
    source: native.Source
    runs: list[Run]
    is_optimized: bool
    haste: Haste

    @property
    def key(self) -> bytes:
        digest = hashlib.blake2b(f"{self.is_optimized} {self.source.code}".encode(), digest_size=16)
        for run in self.runs:
            for array in run.expected.values():
                digest.update(array.tobytes())
        return digest.digest()

    def job(self) -> native.Job:
        return native.Job(self.source, [run.arguments for run in self.runs])

    def excuses(self, result: Result) -> bool:
        """Whether a failure is none of DaCe's."""
        return False

    def wrong_elements(self, expected: Array, actual: Array) -> Array:
        return np.flatnonzero(expected != actual)

    def driver(self, runs: list[Run], has_guards: bool = False) -> str:
        """The end of a script: the stock build, the calls and the comparison."""
        if not runs:
            return _BUILD_ONLY
        calls, expected = [run.arguments for run in runs], [run.expected for run in runs]
        layouts = [run.layouts for run in runs]
        return "\nimport numpy as np\n" + driver_source(
            calls, expected, layouts, self.is_optimized, has_guards
        )


def check_batch(works: list[Work]) -> list[Finding | None]:
    findings = judge(works)
    failed = {n: works[n] for n, finding in enumerate(findings) if finding and works[n].haste.blames(finding)}
    # Each round is one more batch. Taking a pipeline apart is slow, so it waits until that is to blame.
    for earlier_forms in (_untouched, _between_stages, _within_pipeline):
        forms = [
            (number, form) for number, work in failed.items() for form in _buildable(work, earlier_forms)
        ]
        verdicts = judge([form for _, form in forms])
        for (number, form), finding in reversed(list(zip(forms, verdicts, strict=True))):
            if finding:
                findings[number], failed[number] = finding, form
    return findings


def _untouched(origin: Start, done: list[Stage]) -> Iterable[list[Stage]]:
    return [[]] if done else []


def _between_stages(origin: Start, done: list[Stage]) -> Iterable[list[Stage]]:
    return (done[:length] for length in range(1, len(done)))


def _within_pipeline(origin: Start, done: list[Stage]) -> Iterable[list[Stage]]:
    parts = stages.taken_apart(origin, done)
    return (parts[:length] for length in range(len(done), len(parts) + 1) if parts != done)


def _buildable(work: Work, prefixes: Callable[[Start, list[Stage]], Iterable[list[Stage]]]) -> list[Work]:
    """The program after each prefix of its stages, where that changes the code."""
    forms: list[Work] = []
    # A replay of a pipeline's passes may fail in other ways. Then the pipeline keeps the blame.
    with suppress(Finding, Rejected):
        for prefix in prefixes(work.origin, work.stages):
            built = stages.replay(work.origin, prefix)
            with suppress(Finding, Rejected):
                source = stages.generate(built)
                if source.runs_on_host and (not forms or source.code != forms[-1].source.code):
                    forms.append(replace(work, stages=prefix, script=built.source, source=source))
    return forms


def judge(works: list[Work]) -> list[Finding | None]:
    findings: list[Finding | None] = [None] * len(works)
    for is_optimized in {work.is_optimized for work in works}:
        numbers = [number for number, work in enumerate(works) if work.is_optimized == is_optimized]
        jobs = [works[number].job() for number in numbers]
        build = native.Build.OPTIMIZED if is_optimized else native.Build.PLAIN
        for number, result in zip(numbers, native.run_jobs(jobs, build), strict=True):
            if not works[number].excuses(result):
                findings[number] = finding_of(works[number], result)
    return findings


def finding_of(work: Work, result: Result) -> Finding | None:
    culprit = work.stages[-1].name if work.stages else "codegen"
    runs, has_guards = work.runs, False
    if not isinstance(result, native.Failure):
        wrong = [
            (run, name, actual[name], int(positions[0]))
            for run, actual in zip(runs, result, strict=True)
            for name, expected in run.expected.items()
            if len(positions := work.wrong_elements(expected, actual[name]))
        ]
        if not wrong:
            return None
        run, name, values, position = wrong[0]
        runs = [run]
        summary = f"element {position} of {name} is {values[position]}, not {run.expected[name][position]}"
        symbols = {key: value for key, value in run.arguments.items() if not isinstance(value, np.ndarray)}
        details = f"With {symbols}:\n" * bool(symbols)
        details += f"expected {name} = {_shown(run.expected[name])}\nactual   {name} = {_shown(values)}"
        finding = Finding("wrong-result", culprit, summary, details=details)
    elif result.stage == "build":
        finding = Finding(
            "build-error", culprit, result.message.partition("\n")[0][:160], result.site, result.message
        )
        runs = []
        # A name can go missing in many ways. Any other message says which part of the generator failed.
        is_generic = "not declared" in result.site
        finding.precision = "exact" if not is_generic else "vague" if culprit == "codegen" else "normal"
    elif result.stage == "arguments":
        finding = Finding("invalid-output", culprit, result.message, "arguments")
    else:
        # A stray access shows as a wrong value, a crash or a hang by chance, so they are one kind of bug.
        finding = Finding(
            "wrong-result", culprit, f"the program goes wrong as it runs: {result.message}"[:160]
        )
        has_guards = result.stage == "guard"
    finding.context = {
        "script": work.script + work.driver(runs, has_guards),
        "stages": work.stages,
        "generates": True,
    }
    return finding


_BUILD_ONLY = """
import tempfile

with tempfile.TemporaryDirectory() as folder:
    sdfg.build_folder = folder
    sdfg.compile()
"""


def _shown(array: Array) -> str:
    return f"{array[:_MOST_SHOWN].tolist()}{' ...' * (array.size > _MOST_SHOWN)}"
