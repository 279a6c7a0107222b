"""What the untouched graph computes, on those inputs for which that is one definite thing."""

import json
import re
import resource
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import dace
import numpy as np

from covfuzz.target import Finding, Rejected
from covfuzz.targets.sdfg import comparing, native, stages, steps
from covfuzz.targets.sdfg.building import Built
from covfuzz.targets.sdfg.files import checks, graphs, hazards, loading, own_code, probes
from covfuzz.targets.sdfg.files.case import Case
from covfuzz.targets.sdfg.files.inputs import Inputs, Interface
from covfuzz.targets.sdfg.files.work import FileRun, FileWork, lacks_a_library
from covfuzz.targets.sdfg.language.reference import Run
from covfuzz.targets.sdfg.native.jobs import CPU_SECONDS
from covfuzz.targets.sdfg.stages import Haste

_LONGEST_CALL = 2.0
_SLOWDOWN = 10
"""What a step may cost, before its output is taken to hang."""
_TOLERANCES = {"float16|float8|half": 5e-2, r"float\b|float32|complex64": 1e-3}
_FINEST = 1e-7
_STABILITY_MARGIN = 16


@dataclass
class Baseline:
    remark: str = ""
    """Why no results are compared, if none are."""
    finding: Finding | None = None
    """A fault of the code generator."""
    source: native.Source | None = None
    builds: bool = False
    runs: list[FileRun] = field(default_factory=list)
    symbols: set[str] = field(default_factory=set)
    tolerance: float = 0
    cpu_seconds: float = CPU_SECONDS

    def work(self, built: Built, source: native.Source, origin: stages.Start, haste: Haste) -> FileWork:
        runs: list[Run] = [*self.runs]
        return FileWork(
            origin, built.stages, built.source, source, runs, False, haste, self.tolerance, self.cpu_seconds
        )


def baseline_of(case: Case) -> Baseline:
    return _baseline(case.text, tuple(case.symbols.items()), case.inputs)


@lru_cache(8)
def _baseline(text: str, symbols: tuple[tuple[str, Any], ...], seed: int) -> Baseline:
    built = loading.loaded_valid(text)
    baseline = Baseline()
    try:
        _measure(baseline, built, text, dict(symbols), seed)
    except Finding as finding:
        baseline.finding = finding
        baseline.remark = f"the untouched graph fails in the code generator ({finding.summary})"
    except Rejected as obstacle:
        baseline.remark = str(obstacle)
    return baseline


def _measure(baseline: Baseline, built: Built, text: str, symbols: dict[str, Any], seed: int) -> None:
    """Fills it in, as far as that goes."""
    sdfg = built.sdfg
    if obstacle := checks.obstacle_to_generating(built):
        raise Rejected(obstacle)
    devices = steps.devices_of(sdfg)
    baseline.tolerance = _tolerance(sdfg)
    source = baseline.source = stages.generate(built)
    if devices or not source.runs_on_host:
        needs = " and ".join(sorted(devices)) or "a library, or arguments other than numbers"
        raise Rejected(f"it cannot run here, as it needs {needs}")
    with native.built_alone(source, native.Build.PLAIN) as run:
        failure = run(native.Job(source, []))
        if isinstance(failure, native.Failure):
            if lacks_a_library(failure) or own_code.is_at_fault(loading.loaded(text).sdfg, source, failure):
                raise Rejected(f"it cannot run here, as the code in it does not build: {failure.message}")
            finding = comparing.finding_of(baseline.work(built, source, lambda: built, Haste.NONE), failure)
            assert finding
            raise finding
        baseline.builds = True
        runs = _first_runs(baseline, source, run, _inputs(baseline, source, text, symbols, seed))
    baseline.runs = _stable(baseline, source, text, runs)


def _inputs(
    baseline: Baseline, source: native.Source, text: str, symbols: dict[str, Any], seed: int
) -> list[Inputs]:
    for parameter in source.parameters:
        if not parameter.is_array and (
            parameter.dtype == "float16" or np.dtype(parameter.dtype).kind not in "biuf"
        ):
            raise Rejected(f"it cannot run here, as it takes the {parameter.dtype} {parameter.name} by value")
    sdfg = loading.loaded(text).sdfg
    if hazards.counts_down(sdfg):
        raise Rejected("it has a map that counts down, which DaCe's transformations do not expect")
    try:
        if not (name := hazards.racy_write(sdfg)):
            interface = Interface(sdfg)
            baseline.symbols = set(interface.types)
            return interface.choose(symbols, seed)
    except Rejected as cause:
        raise Rejected(f"it cannot run here, as {cause}") from None
    except Exception as error:  # A file may hold any expression, and SymPy may raise anything on one.
        raise Rejected(f"no inputs could be chosen for it ({error!r})") from None
    raise Rejected(f"its own results are unstable: the iterations of a map race to update {name}")


def _first_runs(
    baseline: Baseline,
    source: native.Source,
    run: Callable[[native.Job], native.Result],
    chosen: list[Inputs],
) -> list[FileRun]:
    runs: list[FileRun] = []
    failures: list[native.Failure] = []
    for inputs in chosen:
        arguments, started = inputs.arguments(), _children_seconds()
        is_first = not runs and all(failure.stage != "hang" for failure in failures)
        limit = _LONGEST_CALL if is_first else max(CPU_SECONDS, baseline.cpu_seconds * 2 / _SLOWDOWN)
        result = run(native.Job(source, [arguments], limit))
        if isinstance(result, native.Failure):
            failures.append(result)
        else:
            runs.append(FileRun(arguments, result[0], {}, inputs))
            baseline.cpu_seconds = max(baseline.cpu_seconds, _SLOWDOWN * (_children_seconds() - started))
    if not runs:
        hint = ". It may need other values: give them with --symbol" * bool(chosen[0].scalars)
        raise Rejected(f"it cannot run here: untouched, {failures[0].message}{hint}")
    return runs


def _stable(baseline: Baseline, source: native.Source, text: str, runs: list[FileRun]) -> list[FileRun]:
    """Those that give the same when all that the graph leaves open is decided the other way.

    That is the order of independent nodes and of iterations, what fresh memory and that around the arrays
    holds, and whether it is the first call.
    """
    with suppress(Finding, Rejected, *graphs.DAMAGE):
        source = stages.generate(loading.loaded(_mirrored(text)))
    source = replace(source, code=probes.backwards(source.code, only_parallel=False))
    tolerance, stable = baseline.tolerance / _STABILITY_MARGIN, []
    with native.built_alone(source, native.Build.ZEROED) as run:
        for first in runs:
            again = run(native.Job(source, [first.arguments] * 2, baseline.cpu_seconds))
            if not isinstance(again, native.Failure) and not any(
                len(probes.wrong_elements(one, other, tolerance))
                for name, array in first.expected.items()
                for one, other in ((array, again[1][name]), (again[1][name], array))
            ):
                stable.append(first)
    # The others may well agree by chance.
    if 2 * len(stable) <= len(runs):
        raise Rejected(
            "its own results are unstable: they depend on uninitialized memory, on earlier calls, or on the "
            "order of iterations or of independent nodes"
        )
    return stable


def _mirrored(text: str) -> str:
    graph = json.loads(text)
    graphs.number_by_position(graph)
    for state in (state for sdfg in graphs.sdfgs(graph) for state in graphs.states(sdfg)):
        state["nodes"].reverse()
        state["edges"].reverse()
        graphs.renumber(state)
    return json.dumps(graph)


def _children_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _tolerance(sdfg: dace.SDFG) -> float:
    """By the coarsest type of number that it stores."""
    names = " ".join(data.dtype.ctype for _, _, data in sdfg.arrays_recursive())
    return next(
        (tolerance for pattern, tolerance in _TOLERANCES.items() if re.search(pattern, names)), _FINEST
    )
