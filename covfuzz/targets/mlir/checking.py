"""Bufferizes programs in each of their orders, runs what comes out, and compares that with NumPy."""

from collections.abc import Sequence
from itertools import islice
from math import isnan

import numpy as np

from covfuzz.target import Finding, HarnessError, Reached, Rejected
from covfuzz.targets.mlir.analysis import ANNOTATE, features
from covfuzz.targets.mlir.backends import PASS, Backend, Job, Result
from covfuzz.targets.mlir.buffers.interpreter import execute
from covfuzz.targets.mlir.buffers.memory import Fault, View
from covfuzz.targets.mlir.language.program import Program
from covfuzz.targets.mlir.sweep import sweep

Verdict = Finding | Rejected | Reached


def check(backend: Backend, programs: Sequence[Program], annotates: bool) -> list[Verdict]:
    """A program is rejected if the pass refuses it in every order."""
    jobs = [[Job(p.mlir, options) for options in p.all_options] for p in programs]
    results = iter(sweep(backend, [job for its_jobs in jobs for job in its_jobs]))
    verdicts = [_judge(p, list(islice(results, len(p.orders)))) for p in programs]
    # What is left to ask: whether a refused module was well formed, and what the analysis decided.
    questions = {
        number: Job(
            program.mlir, None if isinstance(verdict, Rejected) else f"{program.all_options[0]} {ANNOTATE}"
        )
        for number, (program, verdict) in enumerate(zip(programs, verdicts, strict=True))
        if isinstance(verdict, Rejected) or (annotates and isinstance(verdict, Reached))
    }
    for (number, job), answer in zip(questions.items(), backend.apply(list(questions.values())), strict=True):
        if job.options:
            verdicts[number] = features(answer.output)
        elif not answer.output:
            raise HarnessError(f"MLIR cannot read the module: {answer.error}\n{job.module}")
    return verdicts


def _judge(program: Program, results: list[Result | Finding]) -> Verdict:
    findings, seen = [], {""}
    for options, result in zip(program.all_options, results, strict=True):
        if isinstance(result, Finding):
            findings.append(result)
        elif result.output not in seen:
            seen.add(result.output)
            if finding := run_output(program, result.output):
                finding.context["options"] = options
                return finding
    if findings:
        return findings[0]
    return Reached() if len(seen) > 1 else Rejected(next(r.error for r in results if isinstance(r, Result)))


def run_output(program: Program, bufferized: str) -> Finding | None:
    entry = program.entry
    arguments = [
        View.of(array.ravel().tolist(), array.shape, f"the read-only argument {value}" * readonly)
        for value, readonly, array in zip(entry.parameters, entry.readonly, program.inputs, strict=True)
    ]
    try:
        actual, constants = execute(bufferized, arguments)
    except Fault as fault:
        return Finding("wrong-result", PASS, f"the bufferized program {fault}")
    if len(actual) != len(program.expected):
        summary = f"it prints and returns {len(actual)} values, not {len(program.expected)}"
        return Finding("wrong-result", PASS, summary)
    wrong = [
        f"{view.buffer.guard} is written: "
        f"{_shown(old, view.shape)} becomes {_shown(view.elements(), view.shape)}"
        for view in arguments + constants
        if (old := view.buffer.original)
    ]
    for (label, array), found in zip(program.expected, actual, strict=True):
        wanted = array.ravel().tolist()
        if wanted != found and _differ(wanted, found):
            wrong.append(
                f"{label}: expected {_shown(wanted, array.shape)}, found {_shown(found, array.shape)}"
            )
    if not wrong:
        return None
    legend = "\n? is a value that nothing has defined." * any("?" in line for line in wrong)
    return Finding("wrong-result", PASS, wrong[0][:160], details="\n".join(wrong) + legend)


def _differ(wanted: list[float], found: list[float]) -> bool:
    return len(wanted) != len(found) or any(
        a != b and not isnan(a) for a, b in zip(wanted, found, strict=True)
    )


def _shown(elements: list[float], shape: Sequence[int]) -> str:
    words = np.array(["?" if isnan(element) else f"{element:.0f}" for element in elements])
    return str((words.reshape(shape) if words.size == np.prod(shape) else words).tolist()).replace("'", "")
