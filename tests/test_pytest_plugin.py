import re
import subprocess
import sys

from covfuzz.store.record import Record
from covfuzz.target import Finding

TESTS = """
from covfuzz.pytest_plugin import replay

test_own = replay("calc_harness.py:calc")
test_others = replay("calc_harness.py:calc", open_bugs="xfail")
test_empty = replay("calc_harness.py:calc", corpus="nowhere")
"""
PROGRAMS = {
    "good.calc": b"print 1;",
    "refused.calc": b"print 77;",
    "bad.calc": b"{{}}",
    "unreadable.calc": b"\xff",
    "regressions/open.calc": b"{{}}",
    "regressions/fixed.calc": b"print 1;",
}


def test_each_file_is_a_case_with_its_own_verdict(folder):
    (folder / "tests").mkdir()
    (folder / "tests" / "test_it.py").write_text(TESTS)
    finding = Finding("crash", "calc", "", "KeyError in calc_compiler.enter_block")
    for name in ("open", "fixed"):
        Record(name, "calc_harness.py:calc", "", finding).save(
            folder / f"corpus/calc/regressions/{name}.outcome"
        )
    for name, content in PROGRAMS.items():
        (folder / "corpus" / "calc" / name).write_bytes(content)
    command = [sys.executable, "-m", "pytest", "-v", folder / "tests"]
    output = subprocess.run(command, cwd=folder.parent, capture_output=True, text=True).stdout
    verdicts = {
        (test, file): verdict
        for test, file, verdict in re.findall(r"test_(\w+)\[\S*?(\w+)(?:\.calc)?\] ([A-Z]+)", output)
    }
    corpus = {"good": "PASSED", "refused": "PASSED", "bad": "FAILED", "unreadable": "FAILED"}
    assert verdicts == {
        **{(test, file): verdict for test in ("own", "others") for file, verdict in corpus.items()},
        ("own", "open"): "FAILED",
        ("own", "fixed"): "PASSED",
        ("others", "open"): "XFAIL",
        ("others", "fixed"): "FAILED",
        ("empty", "calc"): "FAILED",
    }, output
    assert "in enter_block" in output
