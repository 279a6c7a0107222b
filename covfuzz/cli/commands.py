"""The list of commands. Each imports what it needs when it runs, so that help comes quickly."""

import signal
import sys

import click

from covfuzz.cli import completion, corpus, findings, fuzz, gen, init, run, status, targets, tmin, unpack
from covfuzz.errors import UsageError


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="covfuzz")
def covfuzz() -> None:
    """A grammar-driven, coverage-guided fuzzer for compilers."""


for command in (
    fuzz.fuzz,
    targets.targets,
    init.init,
    completion.completion,
    gen.gen,
    run.run,
    tmin.tmin,
    unpack.unpack,
    corpus.cmin,
    corpus.coverage,
    findings.findings,
    findings.keep,
    findings.mute,
    findings.unmute,
    status.status,
    status.report,
):
    covfuzz.add_command(command)


def run_command() -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):
        # Unwinding ends the executor and removes its scratch folder.
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda number, frame: sys.exit(128 + number))
    try:
        covfuzz(prog_name="covfuzz")
    except (UsageError, OSError) as error:
        from covfuzz.report.terminal import say

        say(f"covfuzz: {error}", aside=True)
        sys.exit(2)
