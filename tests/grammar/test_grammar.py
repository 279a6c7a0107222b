"""Reading grammars, parsing and printing. These also fail if an upgrade moves Lark's private names."""

import pytest

from covfuzz.errors import UsageError
from covfuzz.grammar import Grammar


def test_lists_and_options_are_lists_and_literals_are_dropped():
    grammar = Grammar('start: "f" A? [B] "g" (A ("," A)*)? ("x" | B "y")~1..2\nA: /a+/\nB: /b+/\n%ignore " "')
    tree = grammar.parse("f aa b g a, aaa x bb y")
    assert tree.children[:3] == [["aa"], ["b"], ["a", "aaa"]]
    assert [node.children for node in tree.children[3]] == [[], ["bb"]]


def test_a_rule_that_only_names_another_makes_no_node(calc):
    [[statement]] = calc.parse("print 1 + 2 * 3;").children
    assert repr(statement.children[0]).count("[") == 5
    assert [node.kind for node in statement.walk()] == [
        "print",
        "add",
        "number",
        "multiply",
        "number",
        "number",
    ]


def test_templates_and_imports():
    grammar = Grammar('start: pair{INT}\npair{x}: "<" x x ">"\n%import common.INT\n%ignore " "')
    assert grammar.print(grammar.parse("<1   22>")) == "< 1 22 >"


def test_layout(calc):
    text = "let a = max(1, (2 - 3));\n{ print a; }\n{\n  print 1;\n  { }\n}\n"
    assert calc.print(calc.parse(" ".join(text.split()))) == text


def test_a_long_list_parses(calc):
    assert len(calc.parse("print 1;" * 5000).children[0]) == 5000


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("print 1;\nlet 2", "f:2:5: found '2', expected NAME"),
        ("print 1\n\n", "f:1:8: found the end of the file, expected '*' or '+' or '-' or ';'"),
        ("print \x1b;", r"f:1:7: found '\x1b'"),
        ("print " + "(" * 5000 + "1" + ")" * 5000 + ";", "f:1: nested more than 150 levels deep"),
    ],
    ids=["token", "end", "character", "depth"],
)
def test_a_malformed_program_gets_its_place_and_what_was_expected(calc, text, message):
    with pytest.raises(UsageError) as raised:
        calc.parse(text, "f")
    assert str(raised.value).startswith(message)
