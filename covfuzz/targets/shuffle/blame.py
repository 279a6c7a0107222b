"""Finds the pass that first makes a program wrong, with LLVM's `-opt-bisect-limit`."""

import re
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

from covfuzz.target import Finding
from covfuzz.targets.shuffle import crashes
from covfuzz.targets.shuffle.case import Case

_PASS = re.compile(r"^BISECT: running pass \(\d+\) (.*?) on ", re.MULTILINE)
ALL_PASSES = -1


class Bisectable(Protocol):
    """Each method runs only the first `limit` optional passes, and also returns what LLVM printed."""

    def optimize(self, case: Case, limit: int) -> tuple[str, str]: ...

    def is_miscompiled(self, case: Case, limit: int) -> tuple[bool, str]: ...


def limit_flag(limit: int) -> str:
    return f"-opt-bisect-limit={limit}"


def blame(finding: Finding, case: Case, backend: Bisectable) -> None:
    """Name the culprit of a wrong result. Instruction selection and the required passes stay `codegen`."""
    if case.machine.optimizes:
        source, machine = case, case.machine._replace(optimizes=False)

        def is_wrong_before_codegen(limit: int) -> tuple[bool, str]:
            ir, log = backend.optimize(source, limit)
            return backend.is_miscompiled(replace(source, ir=ir, machine=machine.baseline), 0)[0], log

        if culprit := _first_bad_pass(is_wrong_before_codegen):
            finding.culprit = culprit
            return
        case = replace(case, ir=backend.optimize(case, ALL_PASSES)[0], machine=machine)
    culprit = _first_bad_pass(lambda limit: backend.is_miscompiled(case, limit))
    if culprit and not crashes.SELECTION_PASS.match(culprit):
        # The other passes of the back end are small enough to count as one bug each.
        finding.culprit = finding.site = culprit


def _first_bad_pass(probe: Callable[[int], tuple[bool, str]]) -> str | None:
    is_wrong, log = probe(ALL_PASSES)
    if not is_wrong or probe(0)[0]:
        return None
    passes: list[str] = _PASS.findall(log)
    position = bisect_left(range(1, len(passes)), True, key=lambda limit: probe(limit)[0])
    return passes[position] if passes else None
