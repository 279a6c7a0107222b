"""Resident memory of one executor that is never restarted, over many programs, with breakpoints set.

A campaign restarts its executor at every crash of LLVM, which would hide a leak. So this cycles through
small generated programs of a type that does not crash it.
"""

import argparse
import random
from itertools import cycle, islice

from covfuzz.execution.executor import Executor
from covfuzz.execution.instrument import instrument
from covfuzz.grammar import Generator, Node
from covfuzz.target import Target
from covfuzz.targets.shuffle.target import shuffle

ROUND = 25_000
DISTINCT = 500


def run_round(target: Target, texts: list[str]) -> None:
    programs: list[Node] = [target.language.parse(text) for text in texts]
    for program in islice(cycle(programs), ROUND):
        target.run(program)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=500_000)
    total = parser.parse_args().programs
    target = shuffle(cpu=("nehalem",), type="i32", num_elts=4, max_num_inputs=2)
    instrument(target)
    target.prepare()
    generator = Generator(target.language, random.Random(0), target.weights, size=1)
    with Executor(target) as executor:
        for done in range(ROUND, total + 1, ROUND):
            texts = []
            for _ in range(DISTINCT):
                texts.append(target.language.print(target.make_valid(generator.program())))
                generator.learn(paid=False)
            if outcome := executor.call(run_round, texts, timeout=3600):
                raise SystemExit(outcome.summary)
            print(f"{done:7} programs  {executor.resident_mb()} MB", flush=True)


if __name__ == "__main__":
    main()
