import pytest

from covfuzz.errors import UsageError
from covfuzz.execution.verdict import run_program
from covfuzz.grammar import encode, is_verbatim, reduce, verbatim
from covfuzz.grammar.verbatim import EDITED
from covfuzz.store.corpus import Corpus, check_seed, read_program
from covfuzz.target import Finding, Target


@pytest.mark.parametrize("text", ["", "\ufeffprint  1;\r\n\r", "\x00\u2028é print"])
def test_a_text_target_gets_the_stored_text(calc, tmp_path, text):
    seen = []
    target = Target(calc, seen.append)
    program = target.make_valid(read_program(target, Corpus(tmp_path, "calc").add(text)))
    run_program(target, encode(calc.start, program), False, None)
    assert seen == [text]


def test_a_seed_that_does_not_parse_is_named_or_refused(calc, tmp_path):
    (good := tmp_path / "good").write_bytes(b"\xef\xbb\xbfprint 1;\r\n")
    (bad := tmp_path / "bad").write_text("print 1;\nprint ;")
    assert check_seed(Target(calc, str), good) == ""
    assert check_seed(Target(calc, str), bad).startswith(f"{bad}:2:7: found ';'")
    with pytest.raises(UsageError, match="bad:2:7"):
        check_seed(Target(calc, str, takes_tree=True), bad)


@pytest.mark.parametrize(
    ("text", "edits", "label"),
    [
        ("print  1;", None, "wrong-result"),
        ("print ;", None, "ok"),
        ("print x;", None, "ok"),
        ("print ;", 0.5, "wrong-result"),
    ],
)
def test_a_result_outside_the_grammar_is_judged_only_on_request(calc, text, edits, label):
    def run(text):
        raise Finding("wrong-result", "calc", "differs")

    data = encode(calc.start, verbatim(text, EDITED))
    assert run_program(Target(calc, run, edits=edits), data, False, None)[0].label == label


@pytest.mark.parametrize(
    ("text", "fails", "expected", "stays_text"),
    [
        ("print 1;   print (2 * 3);", lambda text: "*" in text, "print 0 * 0;\n", False),
        ("print 1;\nprint (2 *\t3);\n", lambda text: "*\t" in text, "*\t", True),
        ("a\nb ((xé)) c", lambda text: "é" in text and text.count("(") == text.count(")") > 0, "(é)", True),
    ],
)
def test_a_text_is_reduced_as_a_tree_if_it_can_be(calc, text, fails, expected, stays_text):
    *_, best = reduce(calc, verbatim(text), lambda programs: [fails(calc.print(p)) for p in programs])
    assert (calc.print(best), is_verbatim(best)) == (expected, stays_text)
