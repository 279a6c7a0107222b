"""The targets that run what DaCe generates: `compile`, `simplify` and `transform`."""

import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial

from covfuzz import feedback
from covfuzz.errors import UsageError
from covfuzz.grammar import Node, encode
from covfuzz.target import Deferred, Finding, Rejected
from covfuzz.targets.sdfg import comparing, native, reproducer, stages, steps
from covfuzz.targets.sdfg.building import Built, Stage
from covfuzz.targets.sdfg.choosing import Chooser, stage_of, step_named
from covfuzz.targets.sdfg.comparing import Work
from covfuzz.targets.sdfg.language import reference
from covfuzz.targets.sdfg.language.arithmetic import Undefined
from covfuzz.targets.sdfg.language.syntax import EXAMPLE, GRAMMAR, Program, descending_ranges
from covfuzz.targets.sdfg.repair.observing import observe_dead_transients
from covfuzz.targets.sdfg.shortcuts import PIPELINES
from covfuzz.targets.sdfg.stages import Haste

_VARIANTS = 3
_MOST_STEPS = 5


def prepare(mode: str, focus: Sequence[str] = ()) -> None:
    for name in focus:
        if not GRAMMAR.node("apply").production.slots[0].accepts(name):  # type: ignore[union-attr]
            raise UsageError(f"a program cannot name the step {name!r}: use a path without spaces or symbols")
    native.warm_up()
    if mode != "compile":
        _chooser(mode, focus)
    check(GRAMMAR.parse(EXAMPLE), mode)


def check(tree: Node, mode: str, focus: Sequence[str] = (), haste: Haste = Haste.NONE) -> Deferred | None:
    """A program without `apply` gets `simplify` from that target, and the steps in focus from `transform`."""
    defaults = ["simplify"] if mode == "simplify" else focus
    statements = Program.of(tree).steps or [GRAMMAR.node("apply", name, [], []) for name in defaults]
    return _check(tree, [] if mode == "compile" else statements, partial(stage_of, focus=focus), haste)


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
        observe_dead_transients(tree)
    if mode == "compile":
        return check(tree, mode, haste=Haste.BLAME_ONCE)
    for part in descending_ranges(tree):
        part.children[1] = GRAMMAR.node("direction.in")
    statements, chooser = Program.of(tree).steps, _chooser(mode, focus)
    # Mutation seldom touches a step, so two programs in three get a new one: after the last, or in its place.
    asked = statements[: _MOST_STEPS - 1][: -1 if salt % 3 == 1 else None]
    if salt % 3 or not asked:
        asked.append(_any_step(salt))
    statements.clear()

    def amend(built: Built, statement: Node) -> Stage | None:
        statements.append(statement)
        stage = chooser.amend(built, statement, salt + len(statements))
        if not stage:
            statements.pop()
        return stage

    try:
        return _check(tree, asked, amend, Haste.BLAME_ONCE)
    except Finding:
        if statements:
            chooser.note_failure(statements[-1].children[0])
        raise


def check_batch(works: list[Work], mode: str, focus: Sequence[str] = ()) -> list[Finding | None]:
    findings = comparing.check_batch(works)
    for finding in filter(None, findings if mode != "compile" else ()):
        _chooser(mode, focus).note_failure(finding.culprit)
    return findings


def _any_step(salt: int) -> Node:
    """With a name, options and a place that the chooser will replace."""
    options = [GRAMMAR.node("option", f"any{n}", GRAMMAR.node("truth.True")) for n in range(salt // 3 % 3)]
    place = GRAMMAR.node("place", str(salt // 9 % 3))
    return GRAMMAR.node("apply", "any", [GRAMMAR.node("options", options)] if options else [], [place])


@cache
def _chooser(mode: str, focus: tuple[str, ...]) -> Chooser:
    names = focus or (["simplify", *steps.simplify_passes()] if mode == "simplify" else steps.catalog())
    return Chooser([step_named(name) for name in names])


def _check(
    tree: Node, statements: list[Node], find: Callable[[Built, Node], Stage | None], haste: Haste
) -> Deferred | None:
    if statements and descending_ranges(tree):
        raise Rejected("transformations take it for granted that a map counts up")
    built = stages.start(tree)
    done = built.stages
    try:
        for statement in statements:
            if stage := find(built, statement):
                stages.apply(built, stage)
    except Finding as finding:
        raise _blamed_within_pipeline(tree, done, finding) if haste.blames(finding) else finding from None
    if statements and not done:
        raise Rejected("no step applies")
    if haste is Haste.STEPS_ONLY:
        return None
    applied = [step_named(stage.name) for stage in done]
    is_runnable = all(step.runnable for step in applied) and not steps.needs_device(built.sdfg)
    try:
        source = stages.generate(built)
    except Finding as finding:
        raise _blamed_for_codegen(tree, done, finding) if haste.blames(finding) else finding from None
    if not is_runnable or not source.runs_on_host:
        return None
    runs = reference_runs(tree, built) if all(step.keeps_values for step in applied) else []
    if any((run.expected[name] != run.arguments[name]).any() for run in runs for name in run.expected):
        # A program is worth more as a parent if its results show what the steps did.
        for stage in done:
            feedback.feature("observed", stage.name)
    is_optimized = Program.of(tree).has("optimized_build")
    work = Work(encode(GRAMMAR.start, tree), done, built.source, source, runs, is_optimized, haste)
    return Deferred(work, work.key)


def reference_runs(tree: Node, built: Built) -> list[reference.Run]:
    """On those inputs for which the program has a defined result. With none, it is only built."""
    runs = []
    for variant in range(_VARIANTS):
        with suppress(Undefined):
            runs.append(reference.run(Program.of(tree), variant))
            # DaCe asks for a symbol that it cannot prove is assigned before its use.
            runs[-1].arguments |= dict.fromkeys(sorted(built.script.counters), 0)
    return runs


def _blamed_within_pipeline(tree: Node, done: list[Stage], finding: Finding) -> Finding:
    if done and finding.culprit == done[-1].name and step_named(finding.culprit).family == "pipeline":
        try:
            stages.replay(tree, stages.taken_apart(tree, done))
        except Finding as earlier:
            return earlier
        except Rejected:
            pass
    return finding


def _blamed_for_codegen(tree: Node, done: list[Stage], finding: Finding) -> Finding:
    """The first stage after which the code generator fails."""

    def earliest(sequence: list[Stage], lengths: range) -> tuple[list[Stage], Finding]:
        for prefix in (sequence[:length] for length in lengths):
            built = stages.replay(tree, prefix)
            try:
                stages.generate(built)
            except Finding as earlier:
                return prefix, earlier
        return done, finding

    with suppress(Finding, Rejected):
        done, finding = earliest(done, range(len(done)))
        if (parts := stages.taken_apart(tree, done)) != done:
            done, finding = earliest(parts, range(len(done), len(parts) + 1))
    return finding


def unpack(tree: Node, finding: Finding | None, mode: str, focus: Sequence[str] = ()) -> dict[str, str]:
    if finding is None:
        result = check(tree, mode, focus)
        work: Work | None = result.work if result else None
        ending = comparing.driver(work.runs, work.is_optimized) if work else ""
        source = work.script if work else stages.start(tree).source
        return reproducer.files(tree, None, "") | {"repro.py": reproducer.script(source + ending, None)}
    files = reproducer.files(tree, finding, "")
    done = [Stage(*stage) for stage in finding.context.get("stages", ())]
    with suppress(Exception):
        built = stages.replay(tree, done[:-1])
        for name, source in (("before.sdfg", ""), ("after.sdfg", done[-1].source)):
            built.run(source)
            if text := reproducer.serialized(built.sdfg):
                files[name] = text
    return files
