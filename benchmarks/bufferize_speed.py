"""Checked programs per CPU second: a whole campaign, beside an `mlir-opt` and an `mlir-runner` for each.

    python benchmarks/bufferize_speed.py [--runs N] [--mlir-opt PATH]

Every program has one order on both sides, which is the least favourable case for the campaign. Its time
includes start-up, breeding, feedback and triage. The other side's is only that of the two tools.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from covfuzz.grammar import Generator
from covfuzz.targets.mlir import native
from covfuzz.targets.mlir.language.builder import build
from covfuzz.targets.mlir.target import bufferize

BASELINE_PROGRAMS = 60

one_order = bufferize(os.environ.get("BENCHMARK_MLIR_OPT"))
one_order.weights = {**one_order.weights, "order": 0}


def campaign(runs: int, mlir_opt: str) -> dict:
    with tempfile.TemporaryDirectory() as work:
        command = [sys.executable, "-m", "covfuzz", "fuzz", f"{__file__}:one_order", "--no-seeds", "--json"]
        command += ["--jobs", "1", "--seed", "1", "--runs", str(runs), "--work", work]
        environment = os.environ | {"BENCHMARK_MLIR_OPT": mlir_opt}
        return json.loads(subprocess.check_output(command, env=environment))


def process_each(runner: native.Runner) -> float:
    """Programs per CPU second, of those that the pass accepts."""
    folder = Path(subprocess.getoutput(f"readlink -f $(command -v {runner.path})")).parents[1]
    library = min((folder / "lib").glob("libmlir_c_runner_utils.so*"))
    lowering = native.LOWERING.replace("\\", "").split()
    generator = Generator(one_order.language, random.Random(1), one_order.weights, one_order.size)
    checked, started = 0, sum(os.times()[2:4])
    for _ in range(BASELINE_PROGRAMS):
        program = build(one_order.make_valid(generator.program()))
        generator.learn(paid=False)
        lowered = subprocess.run(
            [runner.opt, f"--one-shot-bufferize={program.all_options[0]}", *lowering],
            input=(program.mlir + native.driver(program)).encode(),
            capture_output=True,
            check=False,
        )
        if not lowered.returncode:
            run = [runner.path, "-e", "main", "--entry-point-result=void", f"--shared-libs={library}"]
            subprocess.run(run, input=lowered.stdout, capture_output=True, check=False)
            checked += 1
    return checked / (sum(os.times()[2:4]) - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=8000)
    parser.add_argument("--mlir-opt", default="", help="run the campaign in batches, with this build")
    arguments = parser.parse_args()
    runner = native.Runner.find() or sys.exit("install mlir-opt and mlir-runner (mlir-22-tools on Debian)")
    figures, slow = campaign(arguments.runs, arguments.mlir_opt), process_each(runner)
    checked = figures["accepted"] - figures["repeats"] + figures["failed"]
    fast, accepted = checked / figures["cpu_seconds"], 1 - figures["rejected"] / figures["execs"]
    print(f"campaign      {fast:6.1f} a CPU second, with {accepted:.1%} accepted")
    print(f"process each  {slow:6.1f} a CPU second")
    print(f"ratio         {fast / slow:6.1f}")


if __name__ == "__main__":
    main()
