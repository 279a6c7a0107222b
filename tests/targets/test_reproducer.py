"""Each script fails while the bug is there and passes once it is fixed, where covfuzz cannot be imported."""

import subprocess
import sys

import pytest

COMPILER = """
import os, sys

class Refusal(Exception):
    pass

LEVEL = 0

def run(text):
    if text == "bug" and LEVEL == 0:
        {}
    return text
"""
GLUE = """\ufeff'''With a BOM, CRLF and an accent: é'''
from __future__ import annotations
import covfuzz
import compiler
import shlex

UNUSED = shlex.split("a")
compiler.LEVEL -= 1
compiler.LEVEL += 1

def run(text: str):
    return compiler.run(text)

mine = covfuzz.Target("words.lark", run, [compiler.Refusal], timeout=0.2)
if __name__ == "__main__":
    raise SystemExit(mine)
""".replace("\n", "\r\n")
RAISES = """
from covfuzz import Finding, Target, feature
import compiler

def run(text):
    feature(text)
    if compiler.run(text) != text:
        raise Finding("wrong-result", "run", "it differs", site="here")

mine = Target("words.lark", run=run, instrument=["compiler"])
"""
MADE = """
import covfuzz, compiler

NAME = open("words.lark").name

def mine():
    return covfuzz.Target(NAME, lambda text: compiler.run(text), check=lambda text, result: text == result)
"""
TREE = """
import covfuzz, compiler

def run(tree):
    return [compiler.run(word) for node in tree.walk() for word in node.children[0]]

mine = covfuzz.Target("words.lark", run, takes_tree=True, reference=lambda tree: tree.children[0])
"""
ITSELF = 'import covfuzz\nmine = covfuzz.Target("words.lark", run, rejects=Refusal)\n'


def status(script, folder):
    (folder / "covfuzz.py").write_text("raise ImportError('covfuzz is not installed')")
    (folder / "repro.py").write_text(script)
    return subprocess.run(
        [sys.executable, "repro.py"], cwd=folder, capture_output=True, timeout=60
    ).returncode


@pytest.mark.parametrize(
    ("harness", "bug", "kind", "is_copied"),
    [
        (GLUE, "return [][0]", "crash", True),
        (GLUE, "sys.exit(0)", "crash", True),
        (GLUE, "os.abort()", "crash", True),
        (GLUE, "while True: pass", "hang", True),
        (GLUE, "bytearray(1 << 33)", "memory", True),
        (RAISES, "return 0", "wrong-result", True),
        (MADE, "return 0", "wrong-result", False),
        (TREE, "return 0", "wrong-result", False),
    ],
    ids=["exception", "exit", "abort", "hang", "memory", "own-finding", "made", "tree"],
)
def test_a_harness_beside_the_compiler(project, judged, tmp_path, harness, bug, kind, is_copied):
    home = project(mine=harness, compiler=COMPILER.format(bug))
    outcome, files = judged("mine.py:mine", "bug", unpack=True)
    assert outcome.label == kind
    assert "UNUSED" not in files["repro.py"]
    if is_copied:
        (home / "mine.py").unlink()
    assert status(files["repro.py"], tmp_path) != 0
    project(compiler=COMPILER.format("raise Refusal" if harness is GLUE else "pass"))
    assert status(files["repro.py"], tmp_path) == 0


@pytest.mark.parametrize(
    ("file", "name", "options"),
    [("mine", "mine", {}), ("my harness", "mine", {}), ("mine", "run", {"grammar": "words.lark"})],
)
def test_a_harness_that_is_the_compiler(project, judged, tmp_path, file, name, options):
    project(**{file: COMPILER.format("int(text)") + ITSELF})
    script = judged(f"{file}.py:{name}", "bug", unpack=True, **options)[1]["repro.py"]
    assert status(script, tmp_path) == 1
    project(**{file: COMPILER.format("pass") + ITSELF})
    assert status(script, tmp_path) == 0


def test_a_library_needs_no_path_and_no_stand_in(project, judged, tmp_path):
    script = judged("tomllib:loads", "a b", unpack=True, grammar="words.lark")[1]["repro.py"]
    assert "covfuzz" not in script
    assert "sys.path" not in script
    assert status(script, tmp_path) == 1


def test_no_script_is_better_than_one_that_fails_for_another_reason(project, judged):
    project(mine="from covfuzz.target import Target\nmine = [Target('words.lark', lambda text: [][0])][0]")
    outcome, files = judged("mine.py:mine", "bug", unpack=True)
    assert (outcome.label, files) == ("crash", {})
