"""`compile`, `simplify` and `transform` on files. The untouched graph is the reference."""

import textwrap
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from covfuzz import feedback
from covfuzz.grammar import Node
from covfuzz.target import Deferred, Finding, Passed, Rejected
from covfuzz.targets.sdfg import blaming, comparing, running, stages, steps
from covfuzz.targets.sdfg.building import Built, Stage
from covfuzz.targets.sdfg.choosing import chooser_for, step_named
from covfuzz.targets.sdfg.files import checks, loading, probes
from covfuzz.targets.sdfg.files.baseline import Baseline, baseline_of
from covfuzz.targets.sdfg.files.bounds import check_bounds
from covfuzz.targets.sdfg.files.case import Case
from covfuzz.targets.sdfg.files.matches import MOST_COPIES, Rounds
from covfuzz.targets.sdfg.files.work import FileWork
from covfuzz.targets.sdfg.stages import Haste

_MOST_BYTES_TO_DEFER = 4 << 20
_BYTES_PER_SITE = 4000

prepare = running.prepare


def check(tree: Node, mode: str, focus: Sequence[str] = (), wanted: Finding | None = None) -> Passed | None:
    case = Case.of(tree)
    feedback.feature("graph", zlib.crc32(case.text.encode()))
    if not case.steps:
        return _check_untouched(case, mode)
    rounds, outputs, haste = Rounds(case.steps, focus), [], Haste.BLAME_ONCE if wanted else Haste.NONE
    for _ in range(MOST_COPIES):
        built = _transformed(case, rounds.stages, haste)
        outputs += [built] if built.stages else []
        if rounds.is_done:
            break
    if not outputs:
        raise Rejected(f"{' or '.join(step.name for step in case.steps)} applies nowhere in the graph")
    if wanted and not wanted.context.get("generates"):
        return None
    baseline = baseline_of(case)
    counts = Counter(stage.name for built in outputs for stage in built.stages)
    works = [_works(case, baseline, built, haste) for built in outputs]
    for finding in filter(None, check_batch([(case, each) for each in works], mode, focus)):
        raise finding
    applied = ", ".join(name + f" at {count} matches" * (count > 1) for name, count in counts.items())
    applied += "" if rounds.is_done else " (more are left)"
    if baseline.runs and not all(each and each[0].runs for each in works):
        return Passed(
            f"applied {applied}. Results were not compared: the output cannot run here, or may differ"
        )
    return Passed(f"applied {applied}. {_remark(case, baseline, 'The results agree')}")


def recheck(tree: Node, finding: Finding, mode: str, focus: Sequence[str] = ()) -> Passed | None:
    return check(tree, mode, focus, finding)


def explore(tree: Node, mode: str, focus: Sequence[str] = ()) -> Deferred | Passed | None:
    case, chooser = Case.of(tree), chooser_for(mode, tuple(focus))
    salt = zlib.crc32(repr((case.steps, case.inputs)).encode())
    if mode == "compile":
        case.steps.clear()
        tree.become(case.tree)
        return check(tree, mode)
    # Other inputs would need another baseline, which costs more than all the rest.
    case.inputs = 0
    for request in case.steps:
        request.site = request.site or 0
    sites = min(3 + len(case.text) // _BYTES_PER_SITE, 999)
    try:
        built = _transformed(
            case, lambda built: chooser.explore(built, case.steps, salt, sites), Haste.BLAME_ONCE
        )
        if not built.stages:
            raise Rejected("no step applies")
        feedback.tick("stage", "transformed")
        works = _works(case, baseline_of(case), built, Haste.BLAME_ONCE)
    except Finding as failure:
        chooser.note_failure(failure.culprit)
        raise
    finally:
        tree.become(case.tree)
    if (
        works
        and sum(array.nbytes for run in works[0].runs for array in run.expected.values())
        < _MOST_BYTES_TO_DEFER
    ):
        return Deferred((case, works), works[0].key)
    for finding in filter(None, check_batch([(case, works)], mode, focus)):
        raise finding
    return None


def check_batch(
    batch: list[tuple[Case, list[FileWork]]], mode: str, focus: Sequence[str] = ()
) -> list[Finding | None]:
    loading.allow_time("".join(case.text for case, _ in batch))
    verdicts = iter(comparing.judge([work for _, works in batch for work in works]))
    findings = []
    for case, works in batch:
        finding = next(filter(None, [next(verdicts) for _ in works]), None)
        if finding and works[0].haste.blames(finding):
            verdict = partial(_verdict, case, finding.kind)
            finding = blaming.earliest(works[0].origin, works[0].stages, finding, verdict)
            chooser_for(mode, tuple(focus)).note_failure(finding.culprit)
        findings.append(finding)
    return findings


def _transformed(case: Case, sequence: blaming.Sequence, haste: Haste) -> Built:
    def timed(stages_to_apply: Iterable[Stage]) -> Iterator[Stage]:
        for stage in stages_to_apply:
            loading.allow_time(case.text)
            yield stage

    built = loading.loaded_valid(case.text)
    blaming.apply_all(partial(loading.loaded_valid, case.text), built, timed(sequence(built)), haste)
    return built


def _works(case: Case, baseline: Baseline, built: Built, haste: Haste | None) -> list[FileWork]:
    """Generates code for a step's output, and gives what is left to do. Without `haste`, none is blamed."""
    if not baseline.source:
        return []
    loading.allow_time(case.text)
    # A pass of a pipeline is no step of its own.
    applied = [
        step_named(stage.name) for stage in built.stages if ":" in stage.name or stage.name in steps.catalog()
    ]
    is_runnable = all(step.runnable for step in applied) and not steps.needs_device(built.sdfg)
    origin = partial(loading.loaded_valid, case.text)
    source = blaming.generate(origin, built, haste) if haste else stages.generate(built)
    if not (baseline.builds and is_runnable and source.runs_on_host):
        return []
    work = baseline.work(built, source, origin, haste or Haste.NONE)
    if not all(step.keeps_values for step in applied):
        return [replace(work, runs=[])]
    # On one thread, a race that the step has made shows only if the iterations run in another order.
    code = probes.backwards(source.code)
    if not work.runs or code == source.code:
        return [work]
    return [work, replace(work, source=replace(source, code=code), is_backwards=True)]


def _verdict(case: Case, kind: str, built: Built) -> Finding | None:
    works = _works(case, baseline_of(case), built, None) if built.stages else []
    return next((finding for finding in comparing.judge([*works]) if finding and finding.kind == kind), None)


def _check_untouched(case: Case, mode: str) -> Passed:
    baseline = baseline_of(case)
    if mode != "compile":
        ready = _remark(case, baseline, "Its results are stable")
        return Passed(f"no step was applied: name one with --apply, or let `fuzz` choose. {ready}")
    if baseline.finding:
        raise replace(baseline.finding)
    check_bounds(case, baseline)
    return Passed(_remark(case, baseline, "Its results are stable"))


def _remark(case: Case, baseline: Baseline, success: str) -> str:
    if not baseline.runs or not baseline.source:
        return f"Results were not compared: {baseline.remark}"
    remark = f"{success} on {len(baseline.runs)} sets of inputs"
    scalars = baseline.runs[0].inputs.scalars
    if values := [f"{p.name}={scalars[p.name]}" for p in baseline.source.parameters if not p.is_array]:
        remark += f", the first with {textwrap.shorten(', '.join(values), 120)}"
    if unknown := case.symbols.keys() - baseline.symbols:
        remark += f". The graph has no symbol {' or '.join(sorted(unknown))}"
    return remark


def is_valid(tree: Node) -> bool:
    return checks.is_valid_text(Case.of(tree).text)


def unpack(tree: Node, finding: Finding | None, mode: str, focus: Sequence[str] = ()) -> Mapping[str, str]:
    case = Case.of(tree)
    origin = partial(loading.loaded_valid, case.text)
    if finding:
        return {**loading.files(case.text, finding, ""), **blaming.around_culprit(origin, finding)}
    ending = "sdfg.validate()\n"
    with suppress(Rejected):
        built = _transformed(case, Rounds(case.steps, focus).stages, Haste.NONE)
        script, works = built.source, _works(case, baseline_of(case), built, Haste.NONE)
        ending = script.removeprefix(loading.LOAD) + (works[0].driver(works[0].runs) if works else ending)
    return loading.files(case.text, None, ending)
