"""How many programs without a fault the validator accepts, and whether every production is generated."""

import os
import random
import tempfile
from collections import Counter

import click
from figures import report

from covfuzz import Finding, Rejected
from covfuzz.grammar import Generator, Mutator
from covfuzz.targets import load_target


def verdict(target, tree):
    try:
        target.run(tree)
    except (Finding, Rejected):
        return "not accepted"
    return "accepted"


@click.command(help=__doc__)
@click.option("--count", default=300)
@click.option("--seed", default="1")
@click.option("--quick", is_flag=True)
def main(count, seed, quick):
    count = 20 if quick else count
    target, rng = load_target("validate"), random.Random(seed)
    generator = Generator(target.language, rng, {**target.weights, "fault": 0}, target.size)
    mutator, fresh, mutated = Mutator(generator), Counter(), Counter()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for _ in range(count):
            tree = target.make_valid(generator.program())
            fresh[verdict(target, tree)] += 1
            for _ in range(20):
                mutator.mutate(tree)
                target.make_valid(tree)
            mutated[verdict(target, tree)] += 1
            mutator.learn(paid=False)
    report("validate: percent accepted, as generated", 100 * fresh["accepted"] / count)
    report("validate: percent accepted, after 20 mutations", 100 * mutated["accepted"] / count)

    missing = set(target.language.productions)
    for each in map(load_target, ("validate", "transform", "roundtrip", "compile")):
        generator = Generator(each.language, rng, each.weights, each.size)
        for _ in range(15 * count):
            missing -= {node.production for node in generator.program().walk()}
            generator.learn(paid=False)
    click.echo(f"productions never generated, of {len(target.language.productions)}: {missing or 'none'}")


if __name__ == "__main__":
    main()
