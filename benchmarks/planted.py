"""Plants one fault at a time in a copy of DaCe, and times how soon a campaign from no seeds finds it.

A finding counts if its program, reduced or not, shows it again, but not on the untouched DaCe.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import click
from figures import covfuzz, report
from planted_faults import FAULTS

from covfuzz.errors import UsageError
from covfuzz.execution import process
from covfuzz.execution.executor import Executor
from covfuzz.execution.instrument import location
from covfuzz.store.corpus import read_program
from covfuzz.store.work import WorkFolder
from covfuzz.targets import load_target


def fits(fault):
    path = location("dace") / fault.file
    return path.exists() and path.read_text().count(fault.old) == 1


@contextmanager
def planted(copy, fault):
    path = copy / fault.file
    source = path.read_text()
    path.write_text(source.replace(fault.old, fault.new))
    try:
        yield
    finally:
        path.write_text(source)


def is_planted(finding, untouched):
    """A bug of DaCe's own may show in its place, but only a site can tell the two apart."""
    other = untouched.finding
    if finding.kind == "hang":
        return False  # A slow program may pass the second time by chance.
    return untouched.passes or bool(other and not finding.is_vague and other.site != finding.site)


def hunt(untouched, folder, seconds, *arguments):
    """The CPU seconds until the fault's first finding, and that finding. None if there was none."""
    target = untouched.target
    work = WorkFolder(folder / "work" / target.name, target.extension)
    shutil.rmtree(work.path, ignore_errors=True)
    command = [sys.executable, "-B", "-m", "covfuzz", "fuzz", target.name, "--no-seeds", "--jobs", "1"]
    command += ["--cpu-time", str(seconds), "--work", work.path.parent, *arguments]
    paths = os.pathsep.join([str(folder / "copy"), *filter(None, [os.environ.get("PYTHONPATH")])])
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    environment, seen = os.environ | {"PYTHONPATH": paths}, set()

    def shows_again(finding, program):
        (path := folder / f"again.{target.extension}").write_text(target.language.print(program))
        [result] = json.loads(covfuzz("run", target.name, path, "--json", env=environment))
        return result["outcome"] == finding.kind

    with subprocess.Popen(command, env=environment, **quiet) as campaign:
        try:
            while campaign.poll() is None:
                time.sleep(1)
                programs = {}
                for record in work.records():
                    path = work.folder(record) / f"input.{target.extension}"
                    if (record.id, record.reduced) not in seen:
                        with suppress(UsageError):
                            programs[record.id] = record.finding, read_program(target, path)
                            seen.add((record.id, record.reduced))
                used = process.cpu_seconds_of(process.family(campaign.pid)) if programs else 0
                outcomes = untouched.check([program for _, program in programs.values()])
                for (finding, program), outcome in zip(programs.values(), outcomes, strict=True):
                    if is_planted(finding, outcome) and used <= seconds and shows_again(finding, program):
                        return used, finding
        finally:
            campaign.send_signal(signal.SIGINT)
            log = campaign.communicate()[1]
    if campaign.returncode:
        raise SystemExit(log)
    return None


@click.command(help=__doc__)
@click.argument("names", nargs=-1)
@click.option("--seconds", default=300, show_default=True, help="CPU time for each fault.")
@click.option("--mode", "modes", type=click.Choice(["guided", "blind"]), multiple=True)
@click.option("--seed", default="1")
@click.option("--quick", is_flag=True, help="Only the first fault, for a short time.")
def main(names, seconds, modes, seed, quick):
    faults = [fault for fault in FAULTS if not names or {fault.name, fault.target} & set(names)]
    if unfit := [fault.name for fault in faults if not fits(fault)]:
        print(f"Left out, since they are written for DaCe 1.0.2: {', '.join(unfit)}")
    faults = list(filter(fits, faults))
    faults, seconds = (faults[:1], 15) if quick else (faults, seconds)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        copy = shutil.copytree(location("dace"), folder / "copy/dace")
        for mode in modes or ("guided", "blind"):
            found = 0
            for fault in faults:
                target = load_target(fault.target)
                target.prepare()
                with Executor(target) as untouched, planted(copy, fault):
                    result = hunt(
                        untouched, folder, seconds, "--seed", seed, *["--blind"] * (mode == "blind")
                    )
                if result:
                    found += 1
                    report(f"{fault.name}, {mode}: CPU seconds to find", result[0])
                    print(f"  {result[1].kind} in {result[1].culprit}: {result[1].summary}", flush=True)
                else:
                    print(f"{fault.name}, {mode}: not found", flush=True)
            report(f"planted faults found within {seconds} CPU seconds, {mode}, of {len(faults)}", found)


if __name__ == "__main__":
    main()
