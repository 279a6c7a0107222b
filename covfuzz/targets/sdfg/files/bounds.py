"""C++ must round a bound as SymPy does: the results stay the same with the bound written as a number."""

import re
from dataclasses import replace
from functools import partial

from covfuzz.target import Finding, Rejected
from covfuzz.targets.sdfg import comparing, native, stages
from covfuzz.targets.sdfg.files import hazards, loading, probes
from covfuzz.targets.sdfg.files.baseline import Baseline
from covfuzz.targets.sdfg.files.case import Case
from covfuzz.targets.sdfg.stages import Haste


def check_bounds(case: Case, baseline: Baseline) -> None:
    if not baseline.source or not re.search("floor|ceil|Mod|//|%", case.text):
        return
    origin = partial(loading.loaded, case.text)
    for run in baseline.runs:
        built = origin()
        changing = hazards.assigned_names(built.sdfg) | hazards.parameter_names(built.sdfg)
        values = {name: value for name, value in run.inputs.scalars.items() if name not in changing}
        if not probes.evaluate_bounds(built.sdfg, values):
            return
        try:
            job = native.Job(stages.generate(built), [run.arguments], baseline.cpu_seconds)
        except (Finding, Rejected):
            continue
        [expected] = native.run_jobs([job], native.Build.PLAIN)
        if isinstance(expected, native.Failure):
            continue
        work = replace(
            baseline.work(built, baseline.source, origin, Haste.NONE),
            runs=[replace(run, expected=expected[0])],
            preparation=f"evaluate_bounds(original, {values})\n",
        )
        if finding := comparing.finding_of(work, [run.expected]):
            finding.summary += " as it is with the bounds written as numbers"
            raise finding
