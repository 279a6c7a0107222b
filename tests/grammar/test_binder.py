import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from covfuzz.grammar import Generator, Grammar, bind, first_unbound

CALLS = Grammar(
    """
    start: statement*
    statement: "var" def_value ";" -> declare | "use" use_value ";" -> use | call_closed_scope
    call_closed_scope: "call" argument* body
    argument: def_value "=" use_value ","
    body: "{" statement* "}"
    def_value: NAME
    use_value: NAME
    NAME: /[a-z][0-9]*/
    %ignore /[ \\n]+/
    """
)


def bound(grammar, text):
    tree = grammar.parse(text)
    bind(grammar, tree)
    return " ".join(grammar.print(tree).split())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("let q = 1; { let r = q; print r; }", "let q = 1; { let r = q; print r; }"),
        ("let q = 1; print z;", "let q = 1; print q;"),
        ("print z;", "let a = 0; print a;"),
        ("let a = a;", "let a = 0; let b = a;"),
        ("{ let a = 1; } print a;", "let b = 0; { let a = 1; } print b;"),
        ("let a = 1; let a = 2;", "let a = 1; let b = 2;"),
    ],
)
def test_binding(calc, text, expected):
    assert bound(calc, text) == expected


def test_it_declares_though_the_shortest_expression_is_a_name():
    grammar = Grammar(
        """
        start: statement*
        statement: "show" value ";" | "let" def_value "=" value ";"
        value: use_value | "<" digit ">"
        digit: "0" | "1"
        def_value: NAME
        use_value: NAME
        NAME: /[a-z]/
        %ignore " "
        """
    )
    assert bound(grammar, "show x;") == "let a = < 0 > ; show a ;"


def test_a_closed_scope_sees_only_its_header():
    assert bound(CALLS, "var a; call x = a, { use a; }") == "var a; call x = a, { use x; }"
    assert bound(CALLS, "var a; call a = a, { use a; }") == "var a; call a = a, { use a; }"


@given(st.integers(0, 10_000))
def test_binding_is_complete_and_idempotent(calc, seed):
    for grammar in (calc, CALLS):
        tree = Generator(grammar, random.Random(seed)).program()
        bind(grammar, tree)
        assert first_unbound(grammar, tree) is None
        again = tree.copy()
        bind(grammar, again)
        assert again == tree
