"""The command `tmin`."""

from pathlib import Path

import click

from covfuzz.cli import common
from covfuzz.errors import UsageError
from covfuzz.store.corpus import read_program
from covfuzz.store.files import write_atomically


@common.target_command()
@click.argument("file", type=common.PATH)
@click.option("-o", "--out", type=common.PATH, required=True, help="Holds the best so far at all times.")
@common.timeout_option
@common.memory_option
def tmin(chosen: common.Chosen, file: Path, out: Path, timeout: float | None, memory: int) -> None:
    """Reduce a failing program while it fails the same way."""
    from covfuzz.campaign.triage import shrink
    from covfuzz.report.terminal import say

    chosen = chosen.for_file(file)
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
