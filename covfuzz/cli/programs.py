"""The commands that work on single programs: `gen`, `run`, `tmin` and `unpack`."""

import json
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import click

from covfuzz.cli import common
from covfuzz.errors import UsageError
from covfuzz.grammar import Generator, Node
from covfuzz.store.corpus import program_files, read_program
from covfuzz.store.files import write_atomically
from covfuzz.target import Outcome, Rejected, Target


@common.target_command()
@click.option("-n", "count", type=click.IntRange(1), default=1, help="How many. More than one needs --out.")
@click.option("--out", type=common.PATH, help="The folder to write to, in place of standard output.")
@click.option("--seed", help="Any string. The same seed gives the same programs.")
@click.option("--lowered", is_flag=True, help="Write what the compiler reads.")
def gen(chosen: common.Chosen, count: int, out: Path | None, seed: str | None, lowered: bool) -> None:
    """Write new programs. TARGET may be a .lark file."""
    target = Target(chosen.spec, run=str) if chosen.spec.endswith(".lark") else chosen.target
    if count > 1 and not out:
        raise UsageError("more than one program needs --out DIR")
    write = (lowered and target.lower) or target.language.print
    extension = target.lowered_extension if lowered and target.lower else target.extension
    texts = _texts(target, random.Random(seed), write)
    for number in range(count):
        text = next(texts)
        if out:
            write_atomically(out / f"{number:0{len(str(count - 1))}}.{extension}", text)
        else:
            click.echo(text, nl=not text.endswith("\n"))


def _texts(target: Target, rng: random.Random, write: Callable[[Node], str]) -> Iterator[str]:
    generator = Generator(target.language, rng, target.weights, target.size)
    while True:
        # A program that was broken on purpose may have no lowered form.
        with suppress(Rejected):
            yield write(target.make_valid(generator.program()))
        generator.learn(paid=False)


@common.target_command()
@click.argument("files", nargs=-1, type=common.PATH)
@common.timeout_option
@common.memory_option
@common.corpus_option
@common.json_option
def run(
    chosen: common.Chosen,
    files: tuple[Path, ...],
    timeout: float | None,
    memory: int,
    corpus: Path | None,
    as_json: bool,
) -> None:
    """Run files or folders. With none, replay the committed corpus and regressions.

    In a replay, a regression that still shows its open bug is expected and does not fail the run.
    """
    from covfuzz.report.terminal import say

    target, committed = chosen.target, chosen.committed(corpus)
    regressions = {} if files else committed.regressions()
    paths = program_files(target, files) if files else [*committed.files(), *regressions]
    if not paths:
        raise UsageError(f"no programs in {committed.folder}: name the files to run")
    trees = [read_program(target, path) for path in paths]
    outcomes: list[Outcome] = []
    with chosen.executor(timeout, memory) as executor:
        for first in range(0, len(trees), target.batch_size):
            outcomes += executor.check(trees[first : first + target.batch_size])
    rows, failures = [], 0
    for path, tree, outcome in zip(paths, trees, outcomes, strict=True):
        regression = regressions.get(path)
        obstacle = regression and target.cannot_show(tree, regression.finding)
        is_expected = bool(regression and regression.expects(outcome, target.compiler()))
        failures += not (outcome.passes or is_expected or obstacle)
        culprit = outcome.finding.culprit if outcome.finding else ""
        rows.append(
            {"file": str(path), "outcome": outcome.label, "culprit": culprit, "summary": outcome.summary}
        )
        note = " [known]" if is_expected else f" [failed on {regression.compiler}]" if regression else ""
        note = f" [skipped: {obstacle}]" if obstacle else note
        if files or regression or not outcome.passes:
            cause = "".join(f": {part}" for part in (culprit, outcome.summary) if part)
            say(f"{path}: {outcome.label}{cause}{note}", aside=as_json)
    say(f"{len(rows)} run, {failures} failed", aside=as_json)
    if as_json:
        print(json.dumps(rows))
    sys.exit(failures > 0)


@common.target_command()
@click.argument("file", type=common.PATH)
@click.option("-o", "--out", type=common.PATH, required=True, help="Holds the best so far at all times.")
@common.timeout_option
@common.memory_option
def tmin(chosen: common.Chosen, file: Path, out: Path, timeout: float | None, memory: int) -> None:
    """Reduce a failing program while it fails the same way."""
    from covfuzz.campaign.triage import shrink
    from covfuzz.report.terminal import say

    tree = read_program(chosen.target, file)
    if out.exists() and out.samefile(file):
        raise UsageError(f"{out} is the input: give -o another file")
    with chosen.executor(timeout, memory) as executor:
        [outcome] = executor.check([tree])
        if not outcome.finding:
            raise UsageError(
                f"{file} shows no bug (its outcome is {outcome.label}), so there is nothing to reduce"
            )
        write_atomically(out, text := chosen.target.language.print(tree))
        lines = text.count("\n")
        for best in shrink(executor, tree, outcome.finding):
            if best is not tree:
                tree = best
                write_atomically(out, text := chosen.target.language.print(tree))
    say(f"{out}: {len(text.splitlines())} lines, from {lines}: {outcome.label} in {outcome.finding.culprit}")


@common.target_command()
@click.argument("file", type=common.PATH)
@click.option("-o", "--out", type=common.PATH, required=True, help="The folder to write to.")
@common.timeout_option
@common.memory_option
def unpack(chosen: common.Chosen, file: Path, out: Path, timeout: float | None, memory: int) -> None:
    """Write a program's lowered form and a standalone driver, with what that prints."""
    from covfuzz.campaign.triage import run_reproducer
    from covfuzz.report.terminal import say

    tree = read_program(chosen.target, file)
    with chosen.executor(timeout, memory) as executor:
        [outcome] = executor.check([tree])
        output = executor.output()
        files = executor.unpack(tree, outcome.finding)
        if isinstance(files, Outcome):
            raise UsageError(f"{file}: cannot be unpacked: {files.summary}")
        files = (run_reproducer(executor, files)[1] or output) | files
    for name, content in files.items():
        write_atomically(out / name, content)
    say(f"{outcome.label}: wrote {', '.join(sorted(files))} to {out}")
