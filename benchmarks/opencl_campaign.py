"""One campaign of `opencl` from no seeds: its findings, and what it leaves on disk.

    python benchmarks/opencl_campaign.py --cpu-time 10m --work night --seed 1 --jobs 1

Further arguments go to `covfuzz fuzz`. The campaign gets a new home and a new temporary folder, so that every
cache of every runtime is counted, wherever it is put.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from covfuzz.execution import process

TWO_HOURS = 7200


def megabytes(folder: Path, left_out: tuple[str, ...] = ()) -> float:
    total = 0
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name not in left_out]
        for name in files:
            with suppress(OSError):
                total += Path(parent, name).lstat().st_blocks * 512
    return total / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--work", type=Path, required=True)
    arguments, rest = parser.parse_known_args()
    work = arguments.work
    command = [sys.executable, "-m", "covfuzz", "fuzz", "opencl", "--no-seeds", "--json"]
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryFile() as output:
        places = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "TMPDIR"), home)
        campaign = subprocess.Popen([*command, "--work", work, *rest], stdout=output, env=os.environ | places)
        peak, first_seen = 0.0, {}
        while campaign.poll() is None:
            peak = max(peak, megabytes(Path(home)) + megabytes(work, left_out=("corpus", "findings")))
            for folder in work.glob("opencl/findings/*"):
                if folder.name not in first_seen:
                    first_seen[folder.name] = process.cpu_seconds_of(process.family(campaign.pid))
            time.sleep(2)
        left = megabytes(Path(home))
        output.seek(0)
        result = json.load(output)
    print({name: value for name, value in result.items() if name != "findings"})
    for finding in result["findings"]:
        kernel = Path(finding["dir"], "kernel.cl")
        lines = len(kernel.read_text().splitlines()) if kernel.exists() else 0
        found = first_seen.get(finding["id"], result["cpu_seconds"])
        state = "confirmed" if finding["confirmed"] else "UNCONFIRMED"
        print(
            f"{finding['id']} after {found:3.0f} s, {finding['hits']:3} hits, "
            f"{lines:2} lines, {state}: {finding['culprit']}: {finding['summary']}"
        )
    factor = TWO_HOURS / result["cpu_seconds"]
    print(f"Caches, scratch and logs: {peak:.2f} MB at the most, and {left:.2f} MB of caches left at the end")
    print(f"Two hours, if even the peak grew with time: {peak * factor:.0f} MB")
    print(f"The work folder, with corpus and findings: {megabytes(work):.1f} MB")


if __name__ == "__main__":
    main()
