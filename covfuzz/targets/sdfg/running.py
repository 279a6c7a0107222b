"""The targets that run what DaCe generates: `compile`, `simplify` and `transform`."""

import zlib
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from covfuzz import feedback
from covfuzz.errors import UsageError
from covfuzz.grammar import Node, decode, encode
from covfuzz.target import Deferred, Finding, Rejected
from covfuzz.targets.sdfg import blaming, comparing, native, reproducer, stages, steps
from covfuzz.targets.sdfg.building import Built, Lowered
from covfuzz.targets.sdfg.choosing import chooser_for, stage_of, step_named
from covfuzz.targets.sdfg.comparing import Work
from covfuzz.targets.sdfg.language import reference
from covfuzz.targets.sdfg.language.arithmetic import Undefined
from covfuzz.targets.sdfg.language.requests import Request, request_of, statement_of
from covfuzz.targets.sdfg.language.syntax import EXAMPLE, GRAMMAR, Program, descending_ranges
from covfuzz.targets.sdfg.repair.observing import observe_dead_values
from covfuzz.targets.sdfg.shortcuts import PIPELINES
from covfuzz.targets.sdfg.stages import Haste

_VARIANTS = 3


def prepare(mode: str, focus: Sequence[str] = ()) -> None:
    for name in focus:
        if not GRAMMAR.node("apply").production.slots[0].accepts(name):  # type: ignore[union-attr]
            raise UsageError(f"a program cannot name the step {name!r}: use a path without spaces or symbols")
    native.warm_up()
    if mode != "compile":
        chooser_for(mode, focus)
    check(GRAMMAR.parse(EXAMPLE), mode)


def check(tree: Node, mode: str, focus: Sequence[str] = (), haste: Haste = Haste.NONE) -> Deferred | None:
    """A program without `apply` gets `simplify` from that target, and the steps in focus from `transform`."""
    defaults = ["simplify"] if mode == "simplify" else focus
    requests = list(map(request_of, Program.of(tree).steps)) or list(map(Request, defaults))
    if mode == "compile" or not requests:
        return _check(tree, None, haste)
    return _check(tree, lambda built: (stage_of(built, request, focus) for request in requests), haste)


def recheck(tree: Node, finding: Finding, mode: str, focus: Sequence[str] = ()) -> Deferred | None:
    names = [statement.children[0] for statement in Program.of(tree).steps]
    is_step = finding.precision != "exact" and finding.culprit in steps.catalog()
    if is_step and mode == "transform" and not focus and {finding.culprit, *PIPELINES}.isdisjoint(names):
        return None
    if not finding.context.get("generates"):
        return check(tree, mode, focus, Haste.STEPS_ONLY)
    return check(tree, mode, focus, Haste.BLAME_LAST if names[-1:] == [finding.culprit] else Haste.BLAME_ONCE)


def explore(tree: Node, mode: str, focus: Sequence[str] = ()) -> Deferred | None:
    salt = zlib.crc32(encode(GRAMMAR.start, tree))
    # Dead dataflow matters too, so some programs keep theirs.
    if salt % 4:
        observe_dead_values(tree)
    if mode == "compile":
        return check(tree, mode, haste=Haste.BLAME_ONCE)
    for part in descending_ranges(tree):
        part.children[1] = GRAMMAR.node("direction.in")
    statements, chooser = Program.of(tree).steps, chooser_for(mode, focus)
    requests = list(map(request_of, statements))
    statements.clear()
    try:
        return _check(tree, lambda built: chooser.explore(built, requests, salt), Haste.BLAME_ONCE)
    except Finding:
        if requests:
            chooser.note_failure(requests[-1].name)
        raise
    finally:
        statements += map(statement_of, requests)


def check_batch(works: list[Work], mode: str, focus: Sequence[str] = ()) -> list[Finding | None]:
    findings = comparing.check_batch(works)
    for finding in filter(None, findings if mode != "compile" else ()):
        chooser_for(mode, focus).note_failure(finding.culprit)
    return findings


def _check(tree: Node, sequence: blaming.Sequence | None, haste: Haste) -> Deferred | None:
    if sequence and descending_ranges(tree):
        raise Rejected("transformations take it for granted that a map counts up")
    origin, built = partial(stages.start, tree), stages.start(tree)
    feedback.tick("stage", "built")
    done = built.stages
    if sequence:
        blaming.apply_all(origin, built, sequence(built), haste)
        if not done:
            raise Rejected("no step applies")
        feedback.tick("stage", "transformed")
    if haste is Haste.STEPS_ONLY or built.is_unchanged:
        return None
    applied = [step_named(stage.name) for stage in done]
    is_runnable = all(step.runnable for step in applied) and not steps.needs_device(built.sdfg)
    source = blaming.generate(origin, built, haste)
    feedback.tick("stage", "generated code")
    if not is_runnable or not source.runs_on_host:
        return None
    runs = reference_runs(tree, built) if all(step.keeps_values for step in applied) else []
    if any((run.expected[name] != run.arguments[name]).any() for run in runs for name in run.expected):
        # A program is worth more as a parent if its results show what the steps did.
        for stage in done:
            feedback.feature("observed", stage.name)
    is_optimized = Program.of(tree).has("optimized_build")
    packed = partial(_start_from_bytes, encode(GRAMMAR.start, tree))
    work = Work(packed, done, built.source, source, runs, is_optimized, haste)
    return Deferred(work, work.key)


def _start_from_bytes(program: bytes) -> Built:
    return stages.start(decode(GRAMMAR.start, program))


def reference_runs(tree: Node, built: Lowered) -> list[reference.Run]:
    """On those inputs for which the program has a defined result. With none, it is only built."""
    runs = []
    for variant in range(_VARIANTS):
        with suppress(Undefined):
            runs.append(reference.run(Program.of(tree), variant))
            # DaCe asks for a symbol that it cannot prove is assigned before its use.
            runs[-1].arguments |= dict.fromkeys(sorted(built.script.counters), 0)
    return runs


def unpack(tree: Node, finding: Finding | None, mode: str, focus: Sequence[str] = ()) -> dict[str, str]:
    if finding is None:
        result = check(tree, mode, focus)
        work: Work | None = result.work if result else None
        ending = work.driver(work.runs) if work else ""
        source = work.script if work else stages.start(tree).source
        return reproducer.files(tree, None, "") | {"repro.py": reproducer.script(source + ending, None)}
    return reproducer.files(tree, finding, "") | blaming.around_culprit(partial(stages.start, tree), finding)
