"""A grammar that cannot be used gets one line with the place and the remedy."""

import random

import pytest

from covfuzz.errors import UsageError
from covfuzz.grammar import Generator, Grammar, Mutator, decode, encode
from covfuzz.grammar.sentences import Sentences


def chain(length, link):
    return (
        "start: r0\n"
        + "".join(f"r{n}: {link.format(f'r{n + 1}')}\n" for n in range(length))
        + f'r{length}: "x"'
    )


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ('start: "a"\nother: ("b"\n', r"^g:2:\d+: Unexpected .*: correct the syntax of other"),
        ("start: missing", "'missing' used but not defined .*rule start.*: define it"),
        ("", "has no rules: add one named start"),
        ('file: item+\nitem: "a"', "no rule named start: .*--start.* It may be file$"),
        ('start: "a" | b\nb: "(" (c ",")+ ")"\nc: b b', "the rule b never ends: give it an alternative"),
        ("start: b\nb: A\nA: /a(?!b)b/", "terminal A of the rule b: .* simplify its pattern"),
        ("start: A\nA: /\\((?R)?\\)/", "terminal A of the rule start .*: write it in the syntax"),
        ("start: A\nA: /[a/", "A.*: correct"),
        ("start: A\nA: /a*/", "zero-width.*A.*: make it match at least one character"),
        (
            'start: "a" X\n%declare X',
            "terminal X of the rule start: it is only declared, so give it a pattern",
        ),
        ("start: X\n%import .nowhere.X", "cannot %import .*nowhere.lark: put it beside"),
        ("start: X\n%import common.X", "'X' used but not defined"),
        ("start: " + "(" * 2000 + '"a"' + ")" * 2000, "nested too deeply"),
        (chain(150, '"(" {}'), r"shortest text of the rule r\d+ nests more than 100 rules deep"),
        (chain(30, "{0} {0}"), r"shortest text of the rule r\d+ .* more than 200,000 parts"),
    ],
    ids=lambda value: value[:24],
)
def test_an_unusable_grammar(source, message):
    with pytest.raises(UsageError, match=message) as raised:
        Grammar(source, path="g")
    assert "\n" not in str(raised.value)


def test_what_needs_a_declared_terminal_is_left_out():
    grammar = Grammar('start: "a" X* | X | b\nb: "b" X\n%declare X')
    assert [grammar.print(Generator(grammar, random.Random(n)).program()) for n in range(3)] == ["a"] * 3
    assert "terminal X of the rule start" in grammar.notices[0]


@pytest.mark.parametrize(
    "source",
    ['start: start start start start | "(" start ")" | "x"', chain(200, '{} | "y"'), chain(300, '"(" {}?')],
    ids=["explosive", "long chain", "deep"],
)
def test_deep_recursion_ends(source):
    grammar = Grammar(source, algorithm="earley")
    generator = Generator(grammar, random.Random(0))
    sentences, mutator = Sentences(generator), Mutator(generator)
    for _ in range(30):
        mutator.mutate(tree := sentences.new())
        assert decode(grammar.start, encode(grammar.start, tree)) == tree
        assert grammar.print(tree)


def test_a_cached_table_is_not_used_for_a_changed_grammar(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    for word in ("a", "a", "b"):
        (path := tmp_path / "g.lark").write_text(f'start: "{word}"i /x+/\n%ignore " "\n//{"-" * 2000}')
        grammar = Grammar.load(path)
        assert grammar.speller.checked(grammar.parse(f"{word.upper()}xx")) == (f"{word.upper()} xx", None)
    assert len(list((tmp_path / "covfuzz/grammars").iterdir())) == 1
