"""Kernel builds and runs per CPU second on Oclgrind: a campaign, beside compiling a C driver for each.

    python benchmarks/opencl_speed.py [PROGRAMS]

Each program is two builds and runs, one with optimizations and one without. The drivers are of kernels from
the campaign's own corpus, and writing them is not counted.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from covfuzz.execution import process
from covfuzz.store.corpus import read_program
from covfuzz.targets import load_target

DRIVERS = 50


def campaign(work: Path, programs: int) -> dict:
    options = ["--platform", "oclgrind", "--no-seeds", "--jobs", "1", "--seed", "1", "--runs", str(programs)]
    command = [sys.executable, "-m", "covfuzz", "fuzz", "opencl", *options, "--work", work, "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def driver_rate(work: Path) -> float:
    target = load_target("opencl", {"platform": ("oclgrind",)})
    files = sorted(work.glob("opencl/corpus/*.opencl"))[:DRIVERS]
    drivers = [target.unpack(read_program(target, path), None)["driver.c"] for path in files]
    started = process.cpu_seconds()
    for number, driver in enumerate(drivers):
        (work / "driver.c").write_text(driver)
        subprocess.run(["cc", "driver.c", "-lOpenCL"], cwd=work, check=True)
        command = ["oclgrind", "--num-threads", "1", "./a.out", "on" if number % 2 else "off"]
        subprocess.run(command, cwd=work, capture_output=True, check=True)
    return len(drivers) / (process.cpu_seconds() - started)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        result = campaign(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 2000)
        baseline = driver_rate(Path(folder))
    builds, seconds = 2 * (result["execs"] - result["rejected"]), result["cpu_seconds"]
    print(f"A driver for each: {baseline:.1f} a second")
    for title, spent in (("without triage", seconds - result["triage_seconds"]), ("with triage", seconds)):
        rate = builds / spent
        print(f"Fuzzing {title}: {builds} in {spent:.0f} s, {rate:.1f} a second, {rate / baseline:.1f} times")


if __name__ == "__main__":
    main()
