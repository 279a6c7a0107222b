"""Generation and mutation of JSON, against grammarinator's Python back end and Hypothesis's from_lark.

    pip install grammarinator && python benchmarks/grammar_speed.py

Each rate is in texts a CPU second, from the choice to the printed text. The tools take turns in short
rounds, so that a busy machine slows them alike, and each figure is the median of the rounds.
"""

import copy
import gc
import importlib
import itertools
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import figures
import lark

from covfuzz.campaign.breeder import Breeder
from covfuzz.grammar import Generator, Grammar, Mutator, decode, encode
from covfuzz.grammar.parents import ParentCache
from covfuzz.grammar.sentences import Sentences
from covfuzz.target import Target

GRAMMARS = Path(__file__).parent / "grammars"
PARENTS = 200
JSON_SIZE = 24
"""The node budget that gives about 115 bytes."""


def covfuzz_makers():
    grammar = Grammar.load(GRAMMARS / "json.lark")
    generator = Generator(grammar, random.Random(random.random()), size=JSON_SIZE)
    sentences, mutator = Sentences(generator), Mutator(generator)

    def generate():
        _, text = sentences.spelled()
        generator.learn(paid=False)
        return text

    def mutate():
        parent = next(turns)
        text, misread = grammar.speller.checked(mutator.mutant(parent.indexed), parent.known)
        mutator.learn(paid=False)
        return text if misread is None else mutate()

    cache = ParentCache(grammar)
    turns = itertools.cycle([cache.get(encode(grammar.start, sentences.new())) for _ in range(PARENTS)])
    return generate, mutate


def grammarinator_makers(folder):
    from grammarinator.runtime import Individual
    from grammarinator.tool import GeneratorTool

    process = [sys.executable, "-m", "grammarinator.process", str(GRAMMARS / "Json.g4"), "-o", folder]
    subprocess.run(process, check=True)
    sys.path.insert(0, folder)
    factory = importlib.import_module("JsonGenerator").JsonGenerator
    tool = GeneratorTool(factory, out_format="", rule="start")
    # Its mutators work in place. Keeping a parent intact, which a campaign must do, is left out of its time.
    parents = [tool.generate() for _ in range(PARENTS)]
    spare = []

    def restock(count):
        spare[:] = [Individual(copy.deepcopy(random.choice(parents))) for _ in range(count)]

    return lambda: str(tool.generate()), lambda: str(tool.mutate(spare.pop())), restock


def from_lark_texts(count):
    from hypothesis import HealthCheck, Phase, given, settings
    from hypothesis.extra.lark import from_lark

    texts = []

    @settings(
        max_examples=count,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(from_lark(lark.Lark.open(str(GRAMMARS / "json.lark"), parser="lalr")))
    def collect(text):
        texts.append(text)

    def batch():
        texts.clear()
        collect()
        return texts

    return batch


def campaign_step():
    """All that the engine does for one run on TOML: breed, bind, encode, decode and print."""
    target = Target(GRAMMARS / "toml.lark", run=str)
    grammar, rng = target.language, random.Random(random.random())
    breeder = Breeder(target, rng, lambda data: data[::-1], blind=False)
    parents = [encode(grammar.start, breeder.breed(b"", b"")[0]) for _ in range(PARENTS)]

    def step():
        started = time.perf_counter()
        tree, recipe = breeder.breed(rng.choice(parents), rng.choice(parents))
        text = grammar.print(decode(grammar.start, encode(grammar.start, target.make_valid(tree))))
        breeder.learn(recipe, new_features=0, seconds=time.perf_counter() - started)
        return text

    return step


def is_json(text):
    try:
        json.loads(text)
    except ValueError:
        return False
    return True


@click.command()
@click.option("--rounds", default=7)
@click.option("--seed", default=1)
@click.option("--quick", is_flag=True)
def main(rounds, seed, quick):
    rounds = 1 if quick else rounds
    random.seed(seed)
    # As in a campaign.
    gc.set_threshold(20_000)

    def times(count, make):
        return lambda: [make() for _ in range(count)]

    with tempfile.TemporaryDirectory() as folder:
        peer_generate, peer_mutate, restock = grammarinator_makers(folder)
    generate, mutate = covfuzz_makers()
    batches = {
        "covfuzz generate": times(6000, generate),
        "grammarinator generate": times(300, peer_generate),
        "from_lark generate": from_lark_texts(30),
        "covfuzz mutate": times(6000, mutate),
        "grammarinator mutate": times(300, peer_mutate),
        "covfuzz campaign step on TOML": times(2000, campaign_step()),
    }
    rates, texts = {name: [] for name in batches}, {name: [] for name in batches}
    for _ in range(rounds):
        restock(300)
        for name, batch in batches.items():
            started = time.process_time()
            made = batch()
            rates[name].append(len(made) / (time.process_time() - started))
            texts[name] += made
    rate = {name: statistics.median(values) for name, values in rates.items()}
    for name, made in texts.items():
        valid = "" if "TOML" in name else f", {statistics.fmean(map(is_json, made)):.1%} JSON"
        size, distinct = statistics.fmean(map(len, made)), len(set(made)) / len(made)
        click.echo(f"{name}: {rate[name]:,.0f}/s, {size:.0f} bytes, {distinct:.0%} distinct{valid}")
    for peer, job in (("grammarinator", "generate"), ("from_lark", "generate"), ("grammarinator", "mutate")):
        figures.report(f"JSON texts a second, {job}", rate[f"covfuzz {job}"], rate[f"{peer} {job}"], peer)


if __name__ == "__main__":
    main()
