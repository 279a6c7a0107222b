"""covfuzz's reducer beside picire, a general one, on the same failures: tests used, and bytes left.

Both get the same test, in the same executor. picire works on lines and then on characters, with its
cache on. Its candidates that do not parse count as tests, as they would with a script around a compiler.
"""

import random
import re
import statistics
from itertools import islice

import click
import picire
from figures import report

from covfuzz.campaign.triage import shrink
from covfuzz.errors import UsageError
from covfuzz.execution.executor import Executor
from covfuzz.grammar import Generator, first_unbound
from covfuzz.targets import load_target


class CountingExecutor(Executor):
    runs = 0

    def run_all(self, programs, *arguments):
        self.runs += len(programs)
        return super().run_all(programs, *arguments)


def failures(executor, seed, most_runs):
    """The first generated program for each signature."""
    target, seen = executor.target, set()
    generator = Generator(target.language, random.Random(seed), target.weights, target.size)
    for _ in range(most_runs):
        generator.learn(paid=False)
        tree = target.make_valid(generator.program())
        [outcome] = executor.check([tree])
        if outcome.finding and outcome.finding.signature not in seen:
            seen.add(outcome.finding.signature)
            yield tree, outcome.finding


def size(text):
    """Without white space, which is layout."""
    return len(re.sub(r"\s", "", text))


def with_picire(executor, text, finding):
    language, tests = executor.target.language, 0
    for split in (lambda text: text.splitlines(keepends=True), list):
        atoms = split(text)

        def test(configuration, _, atoms=atoms):
            nonlocal tests
            tests += 1
            try:
                tree = language.parse("".join(atoms[index] for index in configuration))
            except UsageError:
                return picire.Outcome.PASS
            fails = not first_unbound(language, tree) and executor.check([tree])[0].shows(finding)
            return picire.Outcome.FAIL if fails else picire.Outcome.PASS

        kept = picire.DD(test, cache=picire.ConfigCache())(list(range(len(atoms))))
        text = "".join(atoms[index] for index in kept)
    return tests, size(text)


@click.command(help=__doc__)
@click.argument("targets", nargs=-1)
@click.option("--count", default=5, show_default=True, help="Failures for each target, at most.")
@click.option("--seed", default="1")
@click.option("--quick", is_flag=True)
def main(targets, count, seed, quick):
    for name in targets or ["validate", *["roundtrip", "shuffle"] * (not quick)]:
        target = load_target(name)
        target.prepare()
        rows = []
        with CountingExecutor(target) as executor:
            for tree, finding in islice(failures(executor, seed, 1500), 1 if quick else count):
                executor.runs = 0
                *_, best = shrink(executor, tree, finding)
                ours = executor.runs, size(target.language.print(best))
                text = target.language.print(tree)
                rows.append((*ours, *with_picire(executor, text, finding)))
                print(f"  {size(text)} bytes: tests and bytes left {ours}, picire {rows[-1][2:]}", flush=True)
        if rows:
            tests, left, their_tests, their_left = map(statistics.mean, zip(*rows, strict=True))
            report(f"{name}: tests for a reduction", tests, their_tests, "picire")
            report(f"{name}: bytes left", left, their_left, "picire")


if __name__ == "__main__":
    main()
