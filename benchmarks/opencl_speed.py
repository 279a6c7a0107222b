"""Kernel builds and runs per CPU second on Oclgrind: a campaign, beside compiling a C driver for each.

Each program is two builds and runs, one with optimizations and one without. The drivers are of kernels from
the campaign's own corpus, and writing them is not counted.
"""

import subprocess
import tempfile
from pathlib import Path

import click
from figures import campaign, report

from covfuzz.execution import process
from covfuzz.store.corpus import read_program
from covfuzz.targets import load_target


def driver_rate(work, count):
    target = load_target("opencl", {"platform": ("oclgrind",)})
    files = sorted(work.glob("opencl/corpus/*.opencl"))[:count]
    drivers = [target.unpack(read_program(target, path), None)["driver.c"] for path in files]
    started = process.cpu_seconds()
    for number, driver in enumerate(drivers):
        (work / "driver.c").write_text(driver)
        subprocess.run(["cc", "driver.c", "-lOpenCL"], cwd=work, check=True)
        command = ["oclgrind", "--num-threads", "1", "./a.out", "on" if number % 2 else "off"]
        subprocess.run(command, cwd=work, capture_output=True, check=True)
    return len(drivers) / (process.cpu_seconds() - started)


@click.command(help=__doc__)
@click.option("--runs", default=1000, show_default=True)
@click.option("--seed", default="1")
@click.option("--quick", is_flag=True)
def main(runs, seed, quick):
    flags = [
        "--platform",
        "oclgrind",
        "--no-seeds",
        "--jobs",
        1,
        "--seed",
        seed,
        "--runs",
        80 if quick else runs,
    ]
    with tempfile.TemporaryDirectory() as folder:
        result = campaign("opencl", folder, *flags)
        baseline = driver_rate(Path(folder), 8 if quick else 50)
    rate = 2 * (result["execs"] - result["rejected"]) / result["cpu_seconds"]
    report("opencl: builds and runs per CPU second", rate, baseline, "a C driver each")


if __name__ == "__main__":
    main()
