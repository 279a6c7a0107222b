import os
import random
import shutil
from collections.abc import Callable

import pytest

from covfuzz.execution.executor import Executor
from covfuzz.grammar import Generator, Mutator, Node
from covfuzz.target import Outcome, Target
from covfuzz.targets.shuffle.machines import host_lacks
from covfuzz.targets.shuffle.target import shuffle


@pytest.fixture(scope="session")
def target() -> Target:
    return shuffle()


@pytest.fixture
def parse(target: Target) -> Callable[..., Node]:
    """A program from definitions that end in `%r`."""
    return lambda body, cpu="x86-64 O2 llc": target.language.parse(f"shuffle 1 cpu {cpu} {body} store %r")


@pytest.fixture
def check() -> Callable[[Target, list[Node]], list[Outcome]]:
    """Run programs of any instance of the target in an executor."""

    def run(target: Target, programs: list[Node]) -> list[Outcome]:
        target.prepare()
        with Executor(target) as executor:
            texts = map(target.language.print, programs)
            return executor.check([target.language.parse(text) for text in texts])

    return run


@pytest.fixture
def need() -> Callable[..., None]:
    def programs(*names: str, cpu: str = "x86-64") -> None:
        if lacking := host_lacks(cpu):
            pytest.skip(f"this host lacks {', '.join(lacking)}")
        if missing := [name for name in names if not shutil.which(name)]:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{missing[0]} is not installed")

    return programs


@pytest.fixture
def generate() -> Callable[..., list[Node]]:
    def programs(target: Target, count: int, seed: int = 0) -> list[Node]:
        generator = Generator(target.language, random.Random(seed), target.weights, target.size)
        mutator, made = Mutator(generator), []
        for number in range(count):
            program = generator.program()
            if number % 2:
                mutator.mutate(target.make_valid(program))
            made.append(target.make_valid(program))
            mutator.learn(paid=False)
        return made

    return programs
