import random
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from covfuzz.grammar import Generator, Mutator

PROGRAM = "let a = 11;\nprint 12 + a;\n{ print max(13, 14); }\nprint 15 * 16;\nprint 17;\nprint 18;\n"


def mutator(grammar, seed, weights=None):
    rng = random.Random(seed)
    return Mutator(Generator(grammar, rng, weights, 20), lambda data: rng.randbytes(len(data)))


@given(st.integers(0, 10_000))
def test_mutants_stay_sentences(calc, seed):
    tree, mutate = calc.parse(PROGRAM), mutator(calc, seed)
    for _ in range(5):
        mutate.mutate(tree)
        mutate.cross(tree, calc.parse(PROGRAM))
        assert calc.parse(calc.print(tree)) == tree


def test_mutations_change_something_and_keep_most(calc):
    changed, kept = 0, 0
    for seed in range(200):
        tree = calc.parse(PROGRAM)
        mutator(calc, seed).mutate(tree)
        changed += calc.print(tree) != PROGRAM
        kept += len(set(calc.print(tree).splitlines()) & set(PROGRAM.splitlines())) >= 3
    assert changed > 190
    assert kept > 190


def test_crossover_brings_in_parts_of_the_donor(calc):
    texts = []
    for seed in range(20):
        tree = calc.parse("print 1;")
        mutator(calc, seed).cross(tree, calc.parse("print 99 * 99;"))
        texts.append(calc.print(tree))
    assert all("99" in text for text in texts)


def test_a_weight_of_zero_holds_under_every_operator(calc):
    mutate = mutator(calc, 1, {"maximum": 0})
    for _ in range(100):
        tree = calc.parse("print 1 + 2; print (3);")
        for _ in range(5):
            mutate.mutate(tree)
        assert "max(" not in calc.print(tree)


def test_weights_shift_the_odds(calc):
    generator = Generator(calc, random.Random(0), {"let": 20})
    kinds = Counter()
    for _ in range(500):
        kinds[generator.choose(calc.rules["statement"]).kind] += 1
        generator.learn(paid=False)
    assert kinds["let"] > 5 * kinds["print"] > 0
