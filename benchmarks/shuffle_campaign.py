"""One campaign of `shuffle` from no seeds on one core: blocks, findings, memory and speed over time.

    python benchmarks/shuffle_campaign.py full --work full --runs 500000
    python benchmarks/shuffle_campaign.py plain --work plain --time 5m

Further arguments go to `covfuzz fuzz`. Each minute of `full`, some of that minute's programs also go through
one `llc`, link and run each. So both ways are timed on the same programs and under the same load.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

from covfuzz.targets.shuffle.machines import Machine, host_lacks
from covfuzz.targets.shuffle.target import shuffle

STATUS = re.compile(r"([\d,]+) runs .* ([\d,]+) features .* findings (\d+)")
BASELINE_PROGRAMS = 20


def process_each(texts: list[str], folder: Path) -> float:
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


def usage(campaign: psutil.Process) -> tuple[float, list[int]]:
    """CPU seconds of the whole process tree, and the resident MB of supervisor, worker and executor."""
    processes = [campaign, *campaign.children(recursive=True)]
    return sum(sum(p.cpu_times()[:4]) for p in processes), [p.memory_info().rss >> 20 for p in processes[:3]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("language", choices=["full", "plain"])
    arguments, rest = parser.parse_known_args()
    spec = f"{Path(__file__).with_name('shuffle_targets.py')}:{arguments.language}"
    command = [sys.executable, "-m", "covfuzz", "fuzz", spec, "--no-seeds", "--jobs", "1", *rest]
    baseline_count, baseline_seconds, next_row = 0, 0.0, 60
    print("CPU s  programs   blocks  findings  resident MB      ms each  ms with a process each", flush=True)
    with tempfile.TemporaryDirectory() as samples:
        environment = os.environ | {"SHUFFLE_SAMPLES": samples}
        campaign = psutil.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=environment
        )
        for line in campaign.stdout:
            if not (status := STATUS.search(line)):
                print(line, end="", flush=True)
                continue
            try:
                seconds, resident = usage(campaign)
            except psutil.NoSuchProcess:
                continue
            if seconds < next_row:
                continue
            next_row += 60
            runs, blocks, findings = (int(number.replace(",", "")) for number in status.groups())
            files = sorted(Path(samples).glob("*.shuffle"))
            texts = [path.read_text() for path in files[:: len(files) // BASELINE_PROGRAMS + 1]]
            for path in files:
                path.unlink()
            baseline_count += len(texts)
            baseline_seconds += process_each(texts, Path(samples))
            print(
                f"{seconds:5.0f} {runs:9} {blocks:8} {findings:9}  {resident!s:16} "
                f"{1000 * seconds / runs:7.2f}  {1000 * baseline_seconds / max(baseline_count, 1):7.1f}",
                flush=True,
            )
    sys.exit(campaign.wait())


if __name__ == "__main__":
    main()
