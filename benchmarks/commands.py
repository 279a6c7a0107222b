"""CPU seconds of each command and of the pytest plug-in, on an input of usual size and on ten times that."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import click
from figures import report

COVFUZZ = Path(sys.executable).with_name("covfuzz")
HARNESS = """
import json, covfuzz

def load(text):
    if "NaN" in repr(json.loads(text)).replace("nan", "NaN"):
        raise KeyError("planted")

target = covfuzz.Target({grammar!r}, load, rejects=[ValueError], instrument=["json"], extension="json")
"""
TARGET = "harness.py:target"


def seconds(folder, *command):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONHASHSEED"}
    started = sum(os.times()[2:4])
    result = subprocess.run(
        list(map(str, command)), cwd=folder, env=environment, capture_output=True, text=True
    )
    if result.returncode not in (0, 1):
        raise SystemExit(result.stdout + result.stderr)
    return sum(os.times()[2:4]) - started


def on_own_target(folder, count, seed):
    """`count` files, and one failing file with that many items."""
    grammar = str(Path(__file__).with_name("grammars") / "json.lark")
    (folder / "harness.py").write_text(HARNESS.format(grammar=grammar))
    (folder / "test_it.py").write_text(f"from covfuzz.pytest_plugin import replay\ntest = replay({TARGET!r})")
    (folder / "big.json").write_text("[" + '{"a": [1, 2]}, ' * count + '"nan"]')
    commands = {
        "gen": ["gen", TARGET, "-n", count, "--seed", seed, "--out", ".covfuzz/target/corpus"],
        "run": ["run", TARGET, ".covfuzz/target/corpus"],
        "tmin": ["tmin", TARGET, "big.json", "-o", "small.json"],
        "unpack": ["unpack", TARGET, "big.json", "-o", "unpacked"],
        "coverage": ["coverage", TARGET],
        "cmin": ["cmin", TARGET, "--corpus", "few"],
        "fuzz": ["fuzz", TARGET, "--runs", 10 * count, "--jobs", 1, "--work", "other", "-e", "."],
    }
    times = {name: seconds(folder, COVFUZZ, *arguments) for name, arguments in commands.items()}
    (folder / "corpus").mkdir()
    (folder / ".covfuzz/target/corpus").rename(folder / "corpus/target")
    return times | {"pytest": seconds(folder, sys.executable, "-m", "pytest", "-q", "test_it.py")}


def on_validate(folder, count):
    """One program with that many states."""
    (folder / "p.dace").write_text(
        "sdfg 1\narray A f64[8]\n" + "state { map i in 0:8 { A[i] = 1 } }\n" * count
    )
    return {"run validate": seconds(folder, COVFUZZ, "run", "validate", "p.dace")}


@click.command(help=__doc__)
@click.option("--seed", default="1")
@click.option("--quick", is_flag=True, help="Only the start-up times.")
def main(seed, quick):
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        small, large = Path(first), Path(second)
        on_validate(small, 1)
        report("CPU seconds for --help", seconds(small, COVFUZZ, "--help"))
        report("CPU seconds for run validate", on_validate(small, 3)["run validate"])
        if not quick:
            usual = on_own_target(small, 200, seed) | on_validate(small, 10)
            for name, time in (on_own_target(large, 2000, seed) | on_validate(large, 100)).items():
                report(f"CPU seconds for {name} at ten times the size", time, usual[name], "the usual size")


if __name__ == "__main__":
    main()
