"""Checked programs per CPU second: covfuzz's batches beside the stock `sdfg.compile()` and a call.

Both sides build the same graphs, get the same inputs and compare with the same reference.
"""

import os
import random
import tempfile
from contextlib import suppress
from itertools import islice

import click
import numpy as np
from figures import report
from numpy.lib.stride_tricks import as_strided

from covfuzz import Finding, Rejected
from covfuzz.execution.process import cpu_seconds
from covfuzz.grammar import Generator
from covfuzz.targets import load_target


def passing_programs(target, seed):
    """Those that build and run. Failing ones would only time how long each side takes to give up."""
    generator = Generator(target.language, random.Random(seed), target.weights, target.size)
    while True:
        deferred = []
        for _ in range(target.batch_size):
            generator.learn(paid=False)
            tree = target.make_valid(generator.program())
            with suppress(Finding, Rejected):
                if (result := target.run(tree)) and result.work.runs:
                    deferred.append((tree, result.work))
        findings = target.check_batch([work for _, work in deferred])
        yield from (tree for (tree, _), finding in zip(deferred, findings, strict=True) if not finding)


def check_with_stock(tree):
    import dace

    from covfuzz.targets.sdfg import stages
    from covfuzz.targets.sdfg.running import reference_runs

    built = stages.start(tree)
    dace.Config.set("compiler", "allow_view_arguments", value=True)
    with tempfile.TemporaryDirectory() as built.sdfg.build_folder:
        program = built.sdfg.compile()
    run = reference_runs(tree, built)[0]
    arguments = dict(run.arguments)
    for name, (shape, strides) in run.layouts.items():
        arguments[name] = as_strided(arguments[name], shape, np.array(strides) * arguments[name].itemsize)
    program(**{name: arguments[name] for name in program.sdfg.arglist()})
    assert all(np.array_equal(run.arguments[name], expected) for name, expected in run.expected.items())


@click.command(help=__doc__)
@click.option("--count", default=96, help="Programs for covfuzz.")
@click.option("--stock", default=8, help="How many of them, evenly spread, also go through the stock build.")
@click.option("--seed", default="1")
@click.option("--quick", is_flag=True)
def main(count, stock, seed, quick):
    count, stock = (16, 1) if quick else (count, stock)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        target = load_target("compile")
        target.prepare()
        trees = list(islice(passing_programs(target, seed), count))

        started = cpu_seconds()
        assert not any(target.check_batch([target.run(tree).work for tree in trees]))
        ours = count / (cpu_seconds() - started)

        check_with_stock(trees[0])
        sample = trees[1 :: count // stock]
        started = cpu_seconds()
        for tree in sample:
            check_with_stock(tree)
        theirs = len(sample) / (cpu_seconds() - started)
    report(f"compile, {target.compiler()}: checked programs per CPU second", ours, theirs, "the stock build")


if __name__ == "__main__":
    main()
