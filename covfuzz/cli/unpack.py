"""The command `unpack`."""

from pathlib import Path

import click

from covfuzz.cli import common
from covfuzz.cli.chosen import Chosen, target_command
from covfuzz.errors import UsageError
from covfuzz.store.corpus import read_program
from covfuzz.store.files import write_atomically
from covfuzz.target import Outcome


@target_command()
@click.argument("file", type=common.PATH)
@click.option("-o", "--out", type=common.PATH, required=True, help="The folder to write to.")
@common.timeout_option
@common.memory_option
def unpack(chosen: Chosen, file: Path, out: Path, timeout: float | None, memory: int) -> None:
    """Write a program's lowered form and a standalone driver, with what that prints."""
    from covfuzz.campaign.triage import run_reproducer
    from covfuzz.report.terminal import say

    chosen = chosen.for_file(file)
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
