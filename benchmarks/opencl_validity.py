"""How many generated kernels build on Oclgrind, and in how many it finds undefined behaviour.

    python benchmarks/opencl_validity.py [KERNELS]

All get the checks of a campaign: races, invalid accesses and divergent barriers. One in twenty also gets the
slow ones of a user's own kernel: uninitialized values, signed overflow and division by zero.
"""

import random
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice

from covfuzz.grammar import Generator
from covfuzz.target import Rejected
from covfuzz.targets import load_target
from covfuzz.targets.opencl import oclgrind, platforms
from covfuzz.targets.opencl.language.case import lower
from covfuzz.targets.opencl.launch import Launch
from covfuzz.targets.opencl.own.screening import arithmetic_fault
from covfuzz.targets.opencl.processes import DeviceProcess
from covfuzz.targets.opencl.runs import Fault, Run

BATCH = 20
counts: Counter[str] = Counter()


def launches() -> Iterator[Launch]:
    target = load_target("opencl")
    generator = Generator(target.language, random.Random(1), target.weights, target.size)
    while True:
        try:
            yield lower(target.make_valid(generator.program())).launch
        except Rejected as reason:
            counts[f"no kernel, since {reason}"] += 1
        generator.learn(paid=False)


def count(check: str, launch: Launch, run: Run) -> None:
    counts[
        f"{check}: {run.result.summary if isinstance(run.result, Fault) else run.undefined or 'clean'}"
    ] += 1
    if run.undefined:
        print(run.undefined, launch.source, sep="\n", flush=True)


def main() -> None:
    [device], stream = platforms.chosen(["oclgrind"], []), launches()
    with (
        suppress(KeyboardInterrupt),
        closing(DeviceProcess(device)) as usual,
        closing(DeviceProcess(device, oclgrind.UNINITIALIZED)) as strict,
    ):
        for _ in range(int(sys.argv[1] if sys.argv[1:] else 10_000) // BATCH):
            batch = list(islice(stream, BATCH))
            for launch, run in zip(batch, usual.run_batch(batch, False), strict=True):
                count("build and run", launch, run or usual.run(launch, False))
            count("uninitialized", batch[0], strict.run(batch[0], False))
            fault = arithmetic_fault(usual, batch[0])
            counts[f"arithmetic: {'not checked' if fault is None else fault or 'clean'}"] += 1
    for name, number in sorted(counts.items()):
        print(f"{number:6} {name}")


if __name__ == "__main__":
    main()
