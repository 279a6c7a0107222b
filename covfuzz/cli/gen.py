"""The command `gen`."""

import random
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import click

from covfuzz.cli import common
from covfuzz.cli.chosen import Chosen, target_command
from covfuzz.errors import UsageError
from covfuzz.grammar import Generator, Node
from covfuzz.grammar.sentences import Sentences
from covfuzz.store.files import write_atomically
from covfuzz.target import Rejected, Target


@target_command()
@click.option("-n", "count", type=click.IntRange(1), default=1, help="How many. More than one needs --out.")
@click.option("--out", type=common.PATH, help="The folder to write to, in place of standard output.")
@click.option("--seed", help="Any string. The same seed gives the same programs.")
@click.option("--lowered", is_flag=True, help="Write what the compiler reads.")
def gen(chosen: Chosen, count: int, out: Path | None, seed: str | None, lowered: bool) -> None:
    """Write new programs. TARGET may be a .lark file."""
    from covfuzz.report.terminal import say

    is_grammar = chosen.spec.endswith(".lark")
    target = Target(chosen.spec, run=str, start=chosen.options.get("start")) if is_grammar else chosen.target
    if count > 1 and not out:
        raise UsageError("more than one program needs --out DIR")
    for notice in target.language.notices:
        say(notice, aside=True)
    write = (lowered and target.lower) or target.language.print
    extension = target.lowered_extension if lowered and target.lower else target.extension
    texts = _texts(target, random.Random(seed), write)
    for number in range(count):
        text = next(texts)
        if out:
            write_atomically(out / f"{number:0{len(str(count - 1))}}.{extension}", text)
        elif sys.stdout.isatty():
            say(text.removesuffix("\n"))
        else:
            # The grammar may not allow one more newline, and click would drop escape codes.
            sys.stdout.buffer.write(text.encode())


def _texts(target: Target, rng: random.Random, write: Callable[[Node], str]) -> Iterator[str]:
    generator = Generator(target.language, rng, target.weights, target.size)
    sentences = Sentences(generator)
    while True:
        # A program that was broken on purpose may have no lowered form.
        with suppress(Rejected):
            yield write(target.make_valid(sentences.new()))
        generator.learn(paid=False)
