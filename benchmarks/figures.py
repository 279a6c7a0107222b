"""What the benchmarks share: the way to give a figure, and campaigns that are measured in CPU time."""

import json
import os
import subprocess
import sys
from pathlib import Path

COLLECT_INTO = "COVFUZZ_FIGURES"


def report(name, ours, other=None, against=""):
    """Print a figure, beside that of a peer or baseline if there is one. `make bench` also collects it."""
    beside = f", against {other:,.5g} for {against}: ratio {ours / other:,.3g}" if other else ""
    print(f"{name}: {ours:,.5g}{beside}", flush=True)
    if path := os.environ.get(COLLECT_INTO):
        with Path(path).open("a") as collected:
            print(
                json.dumps({"name": name, "ours": ours, "other": other, "against": against}), file=collected
            )


def covfuzz(*arguments, **options):
    command = [sys.executable, "-m", "covfuzz", *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, **options)
    if result.returncode not in (0, 1):
        raise SystemExit(result.stderr)
    return result.stdout


def campaign(target, work, *arguments, **options):
    """The figures of `covfuzz fuzz --json`."""
    return json.loads(covfuzz("fuzz", target, "--work", work, "--json", *arguments, **options))
