"""How a campaign scales: with a second job, with two Dask workers, and with a large work folder.

These are times on the clock, so the machine needs two idle cores.
"""

import json
import random
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import click
from figures import campaign, covfuzz, report

from covfuzz import Finding
from covfuzz.grammar import Generator
from covfuzz.store.record import Record
from covfuzz.store.work import WorkFolder
from covfuzz.targets import load_target


def jobs(folder, target, seconds, seed):
    """Findings are skipped, since the cost of their triage is chance."""
    common = ("--no-seeds", "--time", seconds, "--seed", seed, "-e", ".")
    one, two = (campaign(target, folder / f"jobs-{n}", *common, "--jobs", n)["execs"] for n in (1, 2))
    report(f"{target}: runs of two jobs", two, one, "one job")
    with ExitStack() as stack:
        address = start_cluster(stack, folder)
        spread = campaign(target, folder / "cluster", *common, "--cluster", address)
    report(f"{target}: runs of two Dask workers", spread["execs"], two, "two jobs")
    slices = spread["events"]["slices"]
    report(f"{target}: kB for a slice", spread["events"]["slice_bytes"] / slices / 1000)
    report(f"{target}: the client's CPU ms for a slice", 1000 * spread["supervisor_seconds"] / slices)


def start_cluster(stack, folder):
    def start(*arguments):
        flags = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *arguments, *flags, "--scheduler-file", folder / "dask.json"]
        dask = stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=folder))
        stack.callback(dask.kill)
        return dask

    start("scheduler", "--port", "0")
    for worker in [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]:
        next(line for line in worker.stderr if "Registered to" in line)
    return json.loads((folder / "dask.json").read_text())["address"]


def large_folder(folder, target_name, entries, seed):
    """Nothing is cached, as after an upgrade. The findings are made up, with texts of a usual length."""
    target = load_target(target_name)
    work = WorkFolder(folder / target_name, target.extension)
    generator = Generator(target.language, random.Random(seed), target.weights, target.size)
    texts = set()
    while len(texts) < entries:
        texts.add(target.language.print(target.make_valid(generator.program())))
        generator.learn(paid=False)
    for number, text in enumerate(texts):
        work.corpus.add(text)
        if number % 20 == 0:
            finding = Finding("crash", f"Step{number % 97}", "summary " * 12, str(number), "details\n" * 200)
            record = Record(f"{number:08x}", target_name, "", finding, reduced=True, confirmed=True)
            work.save(record, {f"input.{target.extension}": text, "repro.py": "", "report.md": ""})
    for command in ("status", "report"):
        started = time.monotonic()
        covfuzz(command, "--work", folder)
        report(f"{entries:,} entries: seconds for {command}", time.monotonic() - started)

    started = time.monotonic()
    command = [sys.executable, "-m", "covfuzz", "fuzz", target_name, "--work", folder]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as fuzzing:
        while not ((status := work.status(print)) and status.run.runs > status.run.events["replayed"]):
            time.sleep(0.2)
        report(f"{entries:,} entries: seconds until a resumed campaign mutates", time.monotonic() - started)
        started = time.monotonic()
        fuzzing.send_signal(signal.SIGINT)
    report(f"{entries:,} entries: seconds for Ctrl-C", time.monotonic() - started)


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(["jobs", "folder"]))
@click.option("--target", default="validate", show_default=True)
@click.option("--seconds", default=60, show_default=True)
@click.option("--seed", default="1")
@click.option("--quick", is_flag=True)
def main(parts, target, seconds, seed, quick):
    with tempfile.TemporaryDirectory() as name:
        if not parts or "jobs" in parts:
            jobs(Path(name), target, 5 if quick else seconds, seed)
        if not parts or "folder" in parts:
            large_folder(Path(name) / "large", target, 200 if quick else 20_000, seed)


if __name__ == "__main__":
    main()
