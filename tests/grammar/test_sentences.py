"""What is generated parses back under Lark itself, with the tokens that were meant."""

# ruff: noqa: E501, RUF001
import importlib.util
import random
from pathlib import Path

import lark
import pytest
from lark.indenter import PythonIndenter

from covfuzz.grammar import Generator, Grammar
from covfuzz.grammar.sentences import Sentences
from covfuzz.grammar.trial import load_by_trial

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
_spec = importlib.util.spec_from_file_location("grammar_real", BENCHMARKS / "grammar_real.py")
real = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(real)

WORDS = "\n%import common (CNAME, INT, WS, ESCAPED_STRING)\n%ignore WS\n"
FEATURES = {
    "extend and override": 'start: a+ b\na: "x" INT\nb: "y"\n%extend a: "z" CNAME\n%override b: "w" | "v"'
    + WORDS,
    "templates": 'start: list{pair{CNAME, INT}, ","}\nlist{x, s}: "[" x (s x)* "]"\npair{a, b}: a ":" b'
    + WORDS,
    "priorities": 'start: (HEX | NUM | ID)+\nHEX.2: /0x[0-9]+/\nNUM: /[0-9]+/\nID: /[a-x0-9]+!/\n%ignore " "',
    "counted repeats": 'start: "a"~2..4 (INT ";")~3 "b"~60..70 CNAME~0..1' + WORDS,
    "mutual recursion": '?start: a\n?a: b "+" INT -> add | "(" a ")" | INT\n_c: a | "-"\nb: "<" _c ">"'
    + WORDS,
    "any case": 'start: ("select"i NAME | "from"i /[a-c]+!/i)+\nNAME: /[a-zA-Z]{4,6}/\n%ignore " "',
    "short keywords": 'start: ("a" NAME | "b" NAME "ab")+\nNAME: /[abc]{1,2}/\n%ignore " "',
    "glued punctuation": 'start: (INT "." INT | FLOAT | ":" ":" | "::" INT | "@" CNAME)+\nFLOAT.2: /\\d+\\.\\d+/'
    + WORDS,
    "no spaces": 'start: (WORD | INT | "-")+\nWORD: /[a-z]+/\n%import common.INT',
    "lazy": 'start: (ESCAPED_STRING | C | "{" C* "}")+\nC: /<!(.|\\n)*?>/' + WORDS,
    "classes": 'start: (A | B | C | D)+\nA: /a[^a\\s]+/\nB: /[α-ω]\\W/\nC: /c\\S\\D./\nD: /[\\U00010000-\\U0010ffff]/\n%ignore " "',
    "lookarounds": 'start: (CALL "(" ")" | "@" TAG | X)+\nCALL: /f+(?=\\()/\nTAG: /(?<=@)t+/\nX: /(?!xx)x[xy]\\b/\n%ignore " "',
    "references": 'start: Q+\nQ: /(?P<q>[\'"]{1,2})[a-z]+(?P=q)/\n%ignore " "',
    "properties": 'start: (U | G | P)+\nU: /\\p{Lu}\\P{L}/\nG: /[\\p{Greek}_]+!/\nP: /=[[:digit:]]\\p{Thai}/\n%ignore " "',
    "dangling else": 'start: s+\ns: "if" s | "if" s "else" s | "x" | "x" "x" "y"' + WORDS,
    "ambiguous": 'start: a | b | start "," start\na: CNAME INT*\nb: CNAME INT* "!"? ' + WORDS,
    "indentation": 'start: s+\ns: CNAME _NL | "do" ":" _NL _INDENT s+ _DEDENT | "(" ")" _NL\n'
    '_NL: /(\\r?\\n[\\t ]*)+/\n%declare _INDENT _DEDENT\n%import common.CNAME\n%ignore " "',
}


class Blocks(PythonIndenter):
    NL_type = "_NL"


@pytest.mark.parametrize("feature", FEATURES)
def test_each_feature_of_lark(feature, tmp_path):
    (path := tmp_path / "g.lark").write_text(FEATURES[feature])
    options = {"parser": "earley" if feature == "ambiguous" else "lalr", "regex": feature == "properties"}
    options |= {"postlex": Blocks()} if feature == "indentation" else {}
    result = real.measure(path, options, 12 if feature == "ambiguous" else 40, bare=True)
    assert (result["wrong"], result["unused"]) == ([], [])


@pytest.mark.parametrize("name", ["lark", "python", "pep508"])
def test_other_projects_grammars(name):
    assert real.measure(*real.GRAMMARS[name](), 25)["wrong"] == []


def test_the_check_sees_tokens_that_run_together():
    grammar = Grammar("start: WORD+\nWORD: /[a-z]+/")
    assert grammar.speller.checked(grammar.node("start", ["ab"])) == ("ab", None)
    assert grammar.speller.checked(grammar.node("start", ["a", "b"])) == ("ab", 0)


@pytest.mark.parametrize(
    ("source", "is_proven"),
    [
        ((BENCHMARKS / "grammars/json.lark").read_text(), True),
        ('start: "[" ESCAPED_STRING* "]"' + WORDS, True),
        ("start: /[0-9]+/ /[0-9]+/", False),
        ('start: "<" "="? | "<="', False),
        ('start: /a+b/ "b" | /(xy)+/ "x" "y"', False),
        ('start: a "x" "y"\na: "z" | "z" "x"', False),
    ],
)
def test_only_grammars_that_cannot_be_misread_go_unchecked(source, is_proven):
    assert Grammar(source).speller.needs_no_check == is_proven


def test_a_grammar_that_lalr_would_partly_hide_is_taken_for_earley():
    grammar = load_by_trial(BENCHMARKS / "grammars/toml.lark")
    text = "a = 0x1f\n[b]\nc = [1979-05-27T07:32:00Z, {d = ''}] # e\n"
    assert grammar.algorithm == "earley"
    assert grammar.print(grammar.parse(text)) == text


def test_caseless_keywords_vary_in_case_and_are_never_names():
    grammar = Grammar('start: "if"i NAME\nNAME: /[iIfF]{2}/\n%ignore " "')
    sentences = Sentences(Generator(grammar, random.Random(0)))
    keywords, names = zip(*(grammar.print(sentences.new()).split() for _ in range(100)), strict=True)
    assert set(keywords) == {"if", "If", "iF", "IF"}
    assert "if" not in {name.lower() for name in names}


def test_a_users_parser_is_left_as_it_was():
    parser = lark.Lark('top: "a" INT' + WORDS, parser="lalr", start="top")
    assert Grammar(parser).parse("a 1").children == ["1"]
    assert parser.parse("a 1") == lark.Tree("top", ["1"])


def test_python_source_goes_to_a_tree_and_back():
    path, _ = real.GRAMMARS["python"]()
    grammar = Grammar.load(path, start="file_input")
    tree = grammar.parse("def f(a):\n\tif a:  # why\n\t\treturn [((((((((a)))))))),\n 2]\n\n\tpass\n")
    text = "def f ( a ) :\n    if a :\n        return [ ( ( ( ( ( ( ( ( a ) ) ) ) ) ) ) ) , 2 ]\n    pass\n"
    assert grammar.print(tree) == text
