"""Runs a long campaign, and reports its memory by quarter, its disk use and its share of triage."""

import json
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import click
import psutil

from covfuzz.execution import process

SAMPLE_SECONDS = 10


def memory_mb(pid):
    """Proportional set size, so that pages shared after a fork count once."""
    total = 0
    with suppress(psutil.Error):
        for member in process.family(pid):
            with suppress(psutil.Error):
                total += member.memory_full_info().pss
    return total / 2**20


def disk_mb(folder):
    sizes = subprocess.run(["du", "-sm", folder], capture_output=True, text=True).stdout
    return int(sizes.split()[0]) if sizes else 0


@click.command(help=__doc__)
@click.argument("work", type=Path)
@click.option("--targets", default="dace,shuffle", show_default=True)
@click.option("--time", "duration", default="2h", show_default=True)
@click.option("--jobs", default="1", show_default=True)
def main(work, targets, duration, jobs):
    command = ["covfuzz", "fuzz", targets, "--time", duration, "--jobs", jobs, "--work", work, "--json"]
    memory, disk = [], []
    with work.with_suffix(".json").open("w+") as output:
        campaign = subprocess.Popen([sys.executable, "-m", *command], stdout=output)
        while campaign.poll() is None:
            memory.append(memory_mb(campaign.pid))
            disk.append(disk_mb(work))
            time.sleep(SAMPLE_SECONDS)
        output.seek(0)
        result = json.load(output)
    size = len(memory) // 4
    for number in range(4):
        quarter = memory[number * size :][:size]
        print(f"quarter {number + 1}: mean {statistics.mean(quarter):.0f} MB, peak {max(quarter):.0f} MB")
    print(f"exit status {campaign.returncode}; work folder {disk_mb(work)} MB, at most {max(disk)} MB")
    for part in [*result["targets"], result]:
        cpu = part["cpu_seconds"]
        print(
            f"{part['target']}: {part['execs']:,} runs, {cpu:.0f} CPU s, "
            f"{part['triage_seconds'] / cpu:.1%} triage, "
            f"{part['restarts']} restarts, {part['harness_errors']} harness errors"
        )


if __name__ == "__main__":
    main()
