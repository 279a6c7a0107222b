import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from covfuzz.grammar import Generator, Grammar, Mutator
from covfuzz.grammar.places import Indexed

PROGRAM = "let a = 11;\nprint 12 + a;\n{ print max(13, 14); }\nprint 15 * 16;\nprint 17;\nprint 18;\n"


def mutator(grammar, seed, weights=None):
    rng = random.Random(seed)
    return Mutator(Generator(grammar, rng, weights, 20), lambda data: rng.randbytes(len(data)))


@given(st.integers(0, 10_000))
def test_mutants_stay_sentences(calc, seed):
    tree, mutate = calc.parse(PROGRAM), mutator(calc, seed)
    for _ in range(5):
        mutate.mutate(tree)
        tree = mutate.crossed(Indexed(tree), Indexed(calc.parse(PROGRAM)))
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
        parent, donor = Indexed(calc.parse("print 1;")), Indexed(calc.parse("print 99 * 99;"))
        texts.append(calc.print(mutator(calc, seed).crossed(parent, donor)))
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


@pytest.mark.parametrize("ignored", ["", "%ignore /[ \\n]/"])
def test_a_mutant_prints_the_same_from_its_parents_texts(ignored):
    grammar = Grammar('start: item+\nitem: /[0-9]/ ";" | "{" item* "}" | /"[^"]*"/\n' + ignored)
    parent = Indexed(grammar.parse('{1;{"a\nb"2;}}3;{}'))
    known, mutate = grammar.speller.texts_of_parts(parent.tree), mutator(grammar, 0)
    assert known
    for _ in range(100):
        tree = mutate.mutant(parent)
        text, _ = grammar.speller.checked(tree, known)
        assert text == grammar.print(tree)
        assert grammar.parse(text) == tree
