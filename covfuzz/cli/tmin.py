"""The command `tmin`."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

from covfuzz.cli import common
from covfuzz.cli.chosen import Chosen, target_command
from covfuzz.errors import UsageError
from covfuzz.grammar import Node, decode, encode, reduce
from covfuzz.store.corpus import read_program
from covfuzz.store.files import write_atomically
from covfuzz.target import Finding, Target

if TYPE_CHECKING:
    from covfuzz.execution.executor import Executor

Reduction = tuple[str, Iterator[Node]]
"""What is kept, in words, and the best program so far after each round of tests."""

_INTERRUPTED = 130


@target_command()
@click.argument("file", type=common.PATH)
@click.option("-o", "--out", type=common.PATH, required=True, help="Holds the best so far at all times.")
@click.option(
    "--test",
    metavar="COMMAND",
    help="Your own check, a shell command. It gets each candidate's path for {}, or else last, and must end "
    "as it does on FILE.",
)
@common.timeout_option
@common.memory_option
def tmin(chosen: Chosen, file: Path, out: Path, test: str | None, timeout: float | None, memory: int) -> None:
    """Reduce a failing program or SDFG file while it fails the same way."""
    from covfuzz.report.terminal import say, updating_line

    given, chosen = chosen, chosen.for_file(file)
    target = chosen.target
    tree = read_program(target, file)
    if out.exists() and out.samefile(file):
        raise UsageError(f"{out} is the input: give -o another file")
    if out.is_dir():
        raise UsageError(f"{out} is a folder: give -o a file")
    if given.target.for_file(out).name not in (given.target.name, target.name):
        raise UsageError(f"{out}: a reduced {file.name} is no {out.suffix} file: use .{target.extension}")
    with ExitStack() as stack:
        if test is None:
            kept, steps = _by_target(stack.enter_context(chosen.executor(timeout, memory)), tree, file)
        else:
            executor = stack.enter_context(chosen.executor(None, memory)) if target.is_valid else None
            kept, steps = _by_command(target, executor, tree, file, test, timeout)
        write_atomically(out, _content(target, tree, out))
        first = size = _size(target, tree)
        try:
            with updating_line() as show:
                for rounds, best in enumerate(steps, 1):
                    if best is not tree:
                        write_atomically(out, _content(target, best, out))
                        tree, size = best, _size(target, best)
                    show(f"Reducing: {size}, from {first}, after {rounds:,} rounds. Ctrl-C keeps this.")
        except KeyboardInterrupt:
            say(f"Interrupted. {out}: {size} so far, from {first}: {kept}")
            sys.exit(_INTERRUPTED)
    say(f"{out}: {size}, from {first}: {kept}")


def _by_target(executor: "Executor", tree: Node, file: Path) -> Reduction:
    from covfuzz.campaign.triage import shrink

    [outcome] = executor.check([tree])
    if not outcome.finding:
        cause = f"{outcome.label}: {outcome.summary}" if outcome.summary else outcome.label
        raise UsageError(f"{file} shows no bug, so there is nothing to reduce. Its outcome is {cause}")
    steps = _hasty_first if executor.target.reduce else shrink
    return f"{outcome.label} in {outcome.finding.culprit}", steps(executor, tree, outcome.finding)


def _hasty_first(executor: "Executor", tree: Node, finding: Finding) -> Iterator[Node]:
    """A target with a reducer of its own takes large inputs, on which each check that is saved counts."""
    assert executor.target.reduce
    for wanted in (finding, None):

        def test(candidates: list[Node], wanted: Finding | None = wanted) -> list[bool]:
            return [outcome.shows(finding) for outcome in executor.check(candidates, wanted)]

        best = tree
        for best in executor.target.reduce(tree, test):
            yield best
        if test([best], None)[0]:
            return
        yield tree


def _by_command(
    target: Target, executor: "Executor | None", tree: Node, file: Path, command: str, timeout: float | None
) -> Reduction:
    from covfuzz.execution.command import Check

    def is_valid(candidate: Node) -> bool:
        return bool(executor and executor.call(_is_valid, encode(target.language.start, candidate)) is True)

    def test(candidates: list[Node]) -> list[bool]:
        return [
            (not stays_valid or is_valid(each)) and check.agrees(_content(target, each, file))
            for each in candidates
        ]

    check = Check(command, file, timeout)
    if not check.agrees(_content(target, tree, file)):
        raise UsageError(
            f"the test gives {check.expected} on {file}, but not on the same program as covfuzz writes "
            "it. It must not depend on chance or on the file's layout"
        )
    stays_valid = is_valid(tree)
    steps = (
        target.reduce(tree, test) if target.reduce else reduce(target.language, tree, test, target.make_valid)
    )
    return f"the test gives {check.expected}", steps


def _is_valid(target: Target, data: bytes) -> bool:
    assert target.is_valid
    return target.is_valid(decode(target.language.start, data))


def _content(target: Target, tree: Node, path: Path) -> bytes:
    return (
        target.write(tree, path)
        if target.write
        else target.language.print(tree).encode(errors="backslashreplace")
    )


def _size(target: Target, tree: Node) -> str:
    lines = len(_content(target, tree, Path()).splitlines())
    return f"{lines:,} line{'s' * (lines != 1)}"
