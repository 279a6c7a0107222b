from math import nan

import pytest

from covfuzz.targets.checks import same

HARNESS = """
import covfuzz
import compiler

def reference(text):
    if text == "undefined":
        raise covfuzz.Rejected("no defined result")
    while text == "endless":
        pass
    return {}[text] if text == "broken" else int(text)

def check(text, result):
    assert result != 1, "one"
    assert result != 2
    compiler.verify(result)
    return result.absent if result == 6 else result != 3

compared = covfuzz.Target("words.lark", compiler.run, [ValueError], reference=reference, timeout=0.1)
checked = covfuzz.Target("words.lark", compiler.run, [ValueError], check=check)
"""
COMPILER = """
def run(text):
    if text in ("undefined", "endless", "crash"):
        raise KeyError(text)
    return 0 if text in ("13", "lenient") else int(text)

def verify(result):
    assert result != 4
    if result == 7:
        raise ValueError("refused")
"""


@pytest.mark.parametrize(
    ("name", "text", "label", "summary"),
    [
        ("compared", "12", "ok", ""),
        ("compared", "13", "wrong-result", "expected 13, actual 0"),
        ("compared", "word", "rejected", "invalid literal"),
        ("compared", "lenient", "ok", "the reference refused it"),
        ("compared", "crash", "crash", "KeyError"),
        ("compared", "undefined", "rejected", "no defined result"),
        ("compared", "endless", "rejected", "out of time"),
        ("compared", "broken", "harness-error", "the reference raised KeyError"),
        ("checked", "5", "ok", ""),
        ("checked", "1", "wrong-result", 'assert result != 1, "one"'),
        ("checked", "2", "wrong-result", "assert result != 2"),
        ("checked", "3", "wrong-result", "`check` fails on 3"),
        ("checked", "6", "harness-error", "`check` itself raised AttributeError"),
        ("checked", "+6", "ok", ""),
        ("checked", "7", "wrong-result", "`check` met a refusal: ValueError: refused (in compiler.verify)"),
        ("checked", "4", "crash", "AssertionError (in compiler.verify)"),
    ],
)
def test_verdicts(project, judged, name, text, label, summary):
    project(mine=HARNESS, compiler=COMPILER)
    outcome = judged(f"mine.py:{name}", text)
    assert outcome.label == label
    assert summary in outcome.summary


def test_nan_is_the_same_as_nan_and_nothing_else_is_forgiven():
    assert same({"a": [float("nan")], "b": 1}, {"b": 1, "a": [float("nan")]})
    for actual, expected in [
        (nan, 0.0),
        ([1], [1, 2]),
        ([1], (1,)),
        ({"a": 1}, {"b": 1}),
        ({"a": 1}, {"a": 2}),
    ]:
        assert not same(actual, expected)
