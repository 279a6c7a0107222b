"""Finds the stage after which something goes wrong."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from covfuzz import feedback
from covfuzz.target import Finding, Rejected
from covfuzz.targets.sdfg import checklists, native, stages
from covfuzz.targets.sdfg.building import Built, Stage
from covfuzz.targets.sdfg.choosing import step_named
from covfuzz.targets.sdfg.reproducer import serialized
from covfuzz.targets.sdfg.stages import Haste, Start

Sequence = Callable[[Built], Iterable[Stage]]
"""Gives each stage once the one before it has been applied."""
Verdict = Callable[[Built], Finding | None]

_FEW_STAGES = 5


def apply_all(origin: Start, built: Built, sequence: Iterable[Stage], haste: Haste) -> None:
    """A pipeline that fails is taken apart. A long sequence is validated stage by stage only if it fails."""
    try:
        for stage in sequence:
            feedback.tick(checklists.STEPS, stage.name)
            stages.apply(built, stage, validates=len(built.stages) < _FEW_STAGES)
        if len(built.stages) > _FEW_STAGES:
            stages.validate(built)
    except Finding as finding:
        if len(built.stages) > _FEW_STAGES:
            stages.replay(origin, built.stages)
        raise _within_pipeline(origin, built.stages, finding) if haste.blames(finding) else finding from None


def generate(origin: Start, built: Built, haste: Haste) -> native.Source:
    """If the code generator fails, the stage after which it starts to do so is blamed."""
    try:
        return stages.generate(built)
    except Finding as finding:
        if haste.blames(finding):
            raise earliest(origin, built.stages, finding, _failure_to_generate) from None
        raise


def earliest(origin: Start, done: list[Stage], finding: Finding, verdict: Verdict) -> Finding:
    """The finding of a prefix of the stages that has none without its last one. `done` shows `finding`."""

    def finding_after(prefix: list[Stage]) -> Finding | None:
        # A replay of a pipeline's passes may fail in other ways.
        with suppress(Finding, Rejected):
            return verdict(stages.replay(origin, prefix))
        return None

    def bisect(sequence: list[Stage], good: int, bad: int) -> int:
        nonlocal finding
        while bad - good > 1:
            middle = (good + bad) // 2
            if earlier := finding_after(sequence[:middle]):
                bad, finding = middle, earlier
            else:
                good = middle
        return bad

    if done and (untouched := finding_after([])):
        return untouched
    if len(done) > _FEW_STAGES and len({stage.name for stage in done}) == 1:
        # One step at many matches: a search would name it too.
        return finding
    done = done[: bisect(done, 0, len(done))]
    with suppress(Finding, Rejected):
        if (parts := stages.taken_apart(origin, done)) != done:
            # One past the end stands for the pipeline itself.
            bisect(parts, len(done) - 1, len(parts) + 1)
    return finding


def _failure_to_generate(built: Built) -> Finding | None:
    try:
        stages.generate(built)
    except Finding as finding:
        return finding
    return None


def _within_pipeline(origin: Start, done: list[Stage], finding: Finding) -> Finding:
    if done and finding.culprit == done[-1].name and step_named(finding.culprit).family == "pipeline":
        try:
            stages.replay(origin, stages.taken_apart(origin, done))
        except Finding as earlier:
            return earlier
        except Rejected:
            pass
    return finding


def around_culprit(origin: Start, finding: Finding) -> dict[str, str]:
    """The graph before and after the stage that is blamed, as far as there is one."""
    graphs, done = {}, [Stage(*stage) for stage in finding.context.get("stages", ())]
    with suppress(Exception):
        built = stages.replay(origin, done[:-1])
        for name, source in (("before.sdfg", ""), ("after.sdfg", done[-1].source)):
            built.run(source)
            if text := serialized(built.sdfg):
                graphs[name] = text
    return graphs
