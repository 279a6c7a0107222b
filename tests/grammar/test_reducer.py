import random
from functools import partial

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from covfuzz.grammar import Generator, bind, first_unbound, reduce


def reduced(grammar, tree, fails, width=1):
    def test(candidates):
        assert all(first_unbound(grammar, candidate) is None for candidate in candidates)
        return [fails(grammar.print(candidate)) for candidate in candidates]

    *_, best = tree, *reduce(grammar, tree, test, partial(bind, grammar), width)
    return grammar.print(best)


@given(st.integers(0, 10_000), st.sampled_from([1, 4]))
def test_any_program_with_a_product_reduces_to_the_same_one(calc, seed, width):
    tree = Generator(calc, random.Random(seed)).program()
    bind(calc, tree)
    assume("*" in calc.print(tree))
    assert reduced(calc, tree, lambda text: "*" in text, width) == "print 0 * 0;\n"


@pytest.mark.parametrize(
    ("text", "needed", "expected"),
    [
        ("{ print 1; { print 41; print 2; print 42; } }", ["41", "42"], "print 41;\nprint 42;\n"),
        ("let a = 5; let b = 6; print max(a, (b + 77), 3);", ["77"], "print 77;\n"),
    ],
)
def test_it_flattens_and_hoists(calc, text, needed, expected):
    assert reduced(calc, calc.parse(text), lambda text: all(part in text for part in needed)) == expected


def test_a_name_may_stand_inside_its_own_definition(calc):
    tree = calc.parse("let a = (a + 2); print a;")
    *_, best = reduce(calc, tree, lambda candidates: [False] * len(candidates))
    assert best == tree


def test_it_leaves_its_input_alone(calc):
    tree = calc.parse("print 1 + 2; print 3;")
    assert reduced(calc, tree, lambda text: False) == calc.print(tree) == "print 1 + 2;\nprint 3;\n"


def test_it_puts_a_value_in_place_of_its_name(calc):
    def fails(text):
        return "1 + 77" in text or ("= 77" in text and "1 + b" in text)

    assert reduced(calc, calc.parse("let b = 77; print 1 + b;"), fails) == "print 1 + 77;\n"
