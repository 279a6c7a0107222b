"""Takes a generated kernel through the devices: Oclgrind at once, the others in batches."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from covfuzz import feedback
from covfuzz.grammar import Node
from covfuzz.target import Deferred, Finding, Rejected
from covfuzz.targets.opencl import oclgrind
from covfuzz.targets.opencl.language.case import Case, lower
from covfuzz.targets.opencl.language.traits import all_traits
from covfuzz.targets.opencl.launch import OPTIONS
from covfuzz.targets.opencl.platforms import Device
from covfuzz.targets.opencl.processes import DeviceProcess
from covfuzz.targets.opencl.runs import Run
from covfuzz.targets.opencl.verdicts import fails, judge

_SAMPLING = 24
"""One in so many kernels that reach nothing new goes on to the other devices all the same."""


class _Work(NamedTuple):
    case: Case
    runs: list[Run]
    """Oclgrind's."""


class Checker:
    def __init__(self, devices: Sequence[Device]) -> None:
        self._processes = [DeviceProcess(device) for device in devices]
        self._simulators = [process for process in self._processes if process.device.is_oclgrind]
        self._others = [process for process in self._processes if not process.device.is_oclgrind]
        self._seen: set[int] = set()

    def run(self, program: Node, is_exploring: bool = False) -> Deferred | None:
        case = lower(program)
        if all(reasons := [process.device.lacks(case.launch) for process in self._processes]):
            raise Rejected(reasons[0])
        runs = [process.run(case.launch, setting) for process in self._simulators for setting in OPTIONS]
        found = judge(case, runs)
        slots = set() if found or not feedback.is_collecting() else set(_features(program, case, runs))
        feedback.numbered_features(slots)
        is_new = not slots <= self._seen
        self._seen |= slots
        key = hashlib.sha256(repr((case.launch.source, case.launch.gsize, case.expected)).encode()).digest()
        is_due = not is_exploring or not self._simulators or is_new or key[0] % _SAMPLING == 0
        if self._others and is_due:
            return Deferred(_Work(case, runs), key)
        if found:
            raise found
        return None

    def recheck(self, program: Node, wanted: Finding) -> None:
        """On the blamed device alone, and first with the blamed setting, which most candidates pass."""
        case, is_optimized = lower(program), wanted.context["optimized"]
        for process in self._processes:
            if process.device.label == wanted.culprit and not process.device.lacks(case.launch):
                runs = [process.run(case.launch, is_optimized)]
                if is_optimized and fails(case, runs[0]):
                    runs.append(process.run(case.launch, False))
                if found := judge(case, runs):
                    raise found

    def check_batch(self, works: list[_Work]) -> list[Finding | None]:
        runs = [list(work.runs) for work in works]
        for process in self._others:
            numbers = [
                number for number, work in enumerate(works) if not process.device.lacks(work.case.launch)
            ]
            for setting in OPTIONS:
                cases = [works[number].case for number in numbers]
                for number, run in zip(numbers, _run_all(process, cases, setting), strict=True):
                    runs[number].append(run)
        return [judge(work.case, its_runs) for work, its_runs in zip(works, runs, strict=True)]


def _run_all(process: DeviceProcess, cases: list[Case], is_optimized: bool) -> list[Run]:
    """A kernel that fails in company runs again alone, as it will in its driver."""
    launches = [case.launch for case in cases]
    together = process.run_batch(launches, is_optimized) if len(cases) > 1 else [None] * len(cases)
    return [
        run if run and not fails(case, run) else process.run(case.launch, is_optimized)
        for case, run in zip(cases, together, strict=True)
    ]


def _features(program: Node, case: Case, runs: Sequence[Run]) -> Iterator[int]:
    """What Oclgrind executed, and what optimizing made of each instruction."""
    if not runs:
        yield from map(feedback.slot, all_traits(program))
        return
    before, after = (run.executed for run in runs[:2])
    for name in before.keys() | after.keys():
        old, new = before.get(name, 0), after.get(name, 0)
        if built_in := _built_in(name):
            yield feedback.slot(built_in)
        elif not name.startswith(case.launch.kernel):
            yield feedback.slot(name, bool(old), bool(new), (new > old) - (new < old))


@cache
def _built_in(name: str) -> tuple[str, str, bool] | None:
    """All widths of vectors count as one."""
    if not (parts := oclgrind.demangle(name)):
        return None
    function, element, lanes = parts
    return re.sub(r"^(convert_[a-z]+)\d+", r"\1", function), element, lanes > 1
