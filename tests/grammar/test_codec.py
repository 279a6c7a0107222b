import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from covfuzz.grammar import Generator, Grammar, decode, encode, is_verbatim
from covfuzz.grammar.codec import TooDeep
from covfuzz.grammar.tree import MAX_DEPTH


@given(st.binary(max_size=300))
def test_any_bytes_decode_to_a_sentence_that_encodes_back(calc, data):
    tree = decode(calc.start, data)
    assert is_verbatim(tree) or calc.parse(calc.print(tree)) == tree
    assert decode(calc.start, encode(calc.start, tree)) == tree


@given(st.integers(0, 10_000))
def test_generated_trees_encode_back(calc, seed):
    tree = Generator(calc, random.Random(seed)).program()
    assert decode(calc.start, encode(calc.start, tree)) == tree


def test_no_bytes_give_the_shortest_sentence(calc):
    assert calc.print(decode(calc.start, b"")) == "{ }\n"


@pytest.mark.parametrize("byte", range(8))
def test_size_is_bounded_by_the_bytes(calc, byte):
    tree = decode(calc.start, bytes([byte]) * 2000)
    assert sum(1 for _ in tree.walk()) < 3 * 2000


def test_long_tokens_and_many_alternatives():
    grammar = Grammar("start: word WORD\nWORD: /=+/\nword: " + " | ".join(f'"k{n}."' for n in range(300)))
    tree = grammar.parse("k299." + "=" * 700)
    assert decode(grammar.start, encode(grammar.start, tree)) == tree


def test_a_tree_beyond_the_depth_limit_is_refused(calc):
    node = calc.node("number", "5")
    for _ in range(MAX_DEPTH):
        node = calc.node("group", node)
    with pytest.raises(TooDeep):
        encode(calc.rules["sum"], node)
