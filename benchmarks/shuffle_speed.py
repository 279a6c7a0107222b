"""A campaign of `shuffle` from no seeds, beside a process for each program, and beside the plain language.

The baseline takes a sample of the campaign's own programs through `llc`, `cc` and a run.
"""

import os
import subprocess
import tempfile
from pathlib import Path

import click
from figures import campaign, report

from covfuzz.targets.shuffle.machines import Machine, host_lacks
from covfuzz.targets.shuffle.target import shuffle

VARIANTS = Path(__file__).with_name("shuffle_targets.py")
BASELINE_PROGRAMS = 100


def process_each(texts, folder):
    """CPU seconds. As in a campaign, what the host cannot run is only compiled."""
    target = shuffle()
    programs = [target.language.parse(text) for text in texts]
    assert target.lower
    started = sum(os.times()[:4])
    for program in programs:
        machine = Machine.of(program)
        (folder / "test.ll").write_text(target.lower(program))
        commands = [["llc-22", *machine.llc_flags, "-filetype=obj", "test.ll", "-o", "test.o"]]
        if machine.optimizes:
            commands.insert(0, ["opt-22", *machine.target_flags, "-O2", "-S", "test.ll", "-o", "test.ll"])
        if not host_lacks(machine.name):
            commands += [["cc", "test.o", "-o", "test"], ["./test"]]
        for command in commands:
            if subprocess.run(command, cwd=folder, capture_output=True, check=False).returncode:
                break
    return sum(os.times()[:4]) - started


@click.command(help=__doc__)
@click.option("--seconds", default=180, show_default=True, help="CPU time for each campaign.")
@click.option("--seed", default="1")
@click.option("--quick", is_flag=True, help="A short campaign, and not the plain one.")
def main(seconds, seed, quick):
    with tempfile.TemporaryDirectory() as name:
        flags = ("--no-seeds", "--jobs", 1, "--seed", seed, "--cpu-time", 10 if quick else seconds)
        environment = os.environ | {"SHUFFLE_SAMPLES": name}
        full = campaign(f"{VARIANTS}:full", Path(name, "work"), *flags, env=environment)
        files = sorted(Path(name).glob("*.shuffle"))
        texts = [path.read_text() for path in files[:: len(files) // BASELINE_PROGRAMS + 1]]
        baseline = len(texts) / process_each(texts, Path(name))
        report(
            "shuffle: programs per CPU second",
            full["execs"] / full["cpu_seconds"],
            baseline,
            "a process each",
        )
        if not quick:
            plain = campaign(f"{VARIANTS}:plain", Path(name, "work"), *flags)
            report("shuffle: blocks", full["features"], plain["features"], "plain shuffles and selects")


if __name__ == "__main__":
    main()
