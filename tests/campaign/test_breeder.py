import random

import pytest

from covfuzz.campaign.breeder import Breeder
from covfuzz.grammar import Grammar, decode, encode, verbatim
from covfuzz.target import Target

SEED = "print 71;\tprint 72; print 73 * 74;\r\nprint 75; print 76;"
MARKS = ["71", "72", "73", "74", "75", "76"]


def bred(target, seed=SEED, blind=False, count=300):
    """Pairs of the way and the text that would run."""
    grammar = target.language
    breeder = Breeder(target, random.Random(0), lambda data: data[::-1], blind)
    parent = encode(grammar.start, grammar.parse(seed) if target.takes_tree else verbatim(seed))
    for _ in range(count):
        program, recipe = breeder.breed(parent, parent)
        breeder.learn(recipe, new_features=0, seconds=0.001)
        yield (
            recipe.way,
            grammar.print(decode(grammar.start, encode(grammar.start, target.make_valid(program)))),
        )


def parses(grammar, text):
    return grammar.derivation(verbatim(text)) is not None


def test_about_a_quarter_are_edits_and_the_rest_are_sentences(calc):
    programs = list(bred(Target(calc, str)))
    edits = [text for way, text in programs if way == "edit"]
    assert 50 < len(edits) < 100
    assert sum(not parses(calc, text) for text in edits) > len(edits) / 2
    assert all(parses(calc, text) for way, text in programs if way != "edit")


@pytest.mark.parametrize("fields", [{"edits": 0}, {"takes_tree": True}, {"repair": lambda tree: None}])
def test_who_gets_no_edits(calc, fields):
    assert {way for way, _ in bred(Target(calc, str, **fields))} == {"generate", "mutate", "cross"}


def test_only_seeds(calc):
    programs = list(bred(Target(calc, str, generates=False, edits=0)))
    assert all(any(mark in text for mark in MARKS) for _, text in programs)
    assert len(set(programs)) > 150


def test_a_seed_that_does_not_parse_is_edited_as_text(calc):
    texts = {text for _, text in bred(Target(calc, str, generates=False), "what is this, then? no sentence")}
    assert sum("this" in text or "sentence" in text for text in texts) > 150


def test_a_blind_campaign_uses_no_parent(calc):
    assert not any("73 * 74" in text for _, text in bred(Target(calc, str), blind=True))


def test_mutants_leave_their_parent_as_it_was():
    grammar = Grammar('start: item+\nitem: /[0-9]+/ ";" | "(" item* ")"')
    target = Target(grammar, str, generates=False, edits=0)
    texts = [text for _, text in bred(target, "(71;(72;))73;74;(75;76;)", count=600)]
    assert sum(sum(mark in text for mark in MARKS) >= 3 for text in texts[-100:]) > 70


def test_a_repair_that_raises_is_left_to_the_caller(calc):
    target = Target(calc, str, repair=lambda tree: 1 / 0, edits=1)
    program, recipe = Breeder(target, random.Random(0), bytes, False).breed(b"", b"")
    assert recipe.way == "generate"
    with pytest.raises(ZeroDivisionError):
        target.make_valid(program)
