"""Checked programs per CPU second: a whole campaign, beside an `mlir-opt` and an `mlir-runner` for each.

    python benchmarks/bufferize_speed.py [--runs N] [--mlir-opt PATH]

Every program has one order on both sides, which is the least favourable case for the campaign. Its time
includes start-up, breeding, feedback and triage. The other side's is only that of the two tools.
"""

import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import click
from figures import campaign, report

from covfuzz.grammar import Generator
from covfuzz.targets.mlir import native
from covfuzz.targets.mlir.language.builder import build
from covfuzz.targets.mlir.target import bufferize

one_order = bufferize(os.environ.get("BENCHMARK_MLIR_OPT"))
one_order.weights = {**one_order.weights, "order": 0}


def process_each(runner, count, seed):
    """Programs per CPU second, of those that the pass accepts."""
    folder = Path(subprocess.getoutput(f"readlink -f $(command -v {runner.path})")).parents[1]
    library = min((folder / "lib").glob("libmlir_c_runner_utils.so*"))
    lowering = native.LOWERING.replace("\\", "").split()
    generator = Generator(one_order.language, random.Random(seed), one_order.weights, one_order.size)
    checked, started = 0, sum(os.times()[2:4])
    for _ in range(count):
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


@click.command(help=__doc__)
@click.option("--runs", default=5000, show_default=True)
@click.option("--mlir-opt", default="", help="Run the campaign in batches, with this build.")
@click.option("--seed", default="1")
@click.option("--quick", is_flag=True)
def main(runs, mlir_opt, seed, quick):
    runner = native.Runner.find() or sys.exit("install mlir-opt and mlir-runner (mlir-22-tools on Debian)")
    flags = ["--no-seeds", "--jobs", 1, "--seed", seed, "--runs", 400 if quick else runs]
    with tempfile.TemporaryDirectory() as work:
        figures = campaign(
            f"{__file__}:one_order", work, *flags, env=os.environ | {"BENCHMARK_MLIR_OPT": mlir_opt}
        )
    rate = (figures["accepted"] - figures["repeats"] + figures["failed"]) / figures["cpu_seconds"]
    baseline = process_each(runner, 10 if quick else 60, seed)
    report("bufferize: checked programs per CPU second", rate, baseline, "a process each")
    report("bufferize: percent accepted", 100 * (1 - figures["rejected"] / figures["execs"]))


if __name__ == "__main__":
    main()
