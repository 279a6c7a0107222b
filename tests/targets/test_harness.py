import re
import sys

import pytest

from covfuzz.errors import UsageError
from covfuzz.targets import BUILT_IN, corpus_folder, load_target, named_targets

LOOPS = "def parse(text):\n    for word in text.split():\n        re.match('a', word)\n"


def harness(fields, before=""):
    return f"import covfuzz\n{before}\nmine = covfuzz.Target('words.lark', {fields})\n"


def test_a_function_and_a_grammar_make_a_target(project, judged):
    options = {"grammar": "words.lark", "rejects": ("tomllib.TOMLDecodeError",)}
    target = load_target("tomllib:loads", options)
    assert (target.name, target.instrument) == ("tomllib.loads", ["tomllib"])
    assert target.compiler().startswith("tomllib of Python 3.")
    assert corpus_folder("tomllib:loads", options=options).parts == ("corpus", "tomllib.loads")
    assert judged("tomllib:loads", "a b", **options).status == "rejected"
    assert judged("tomllib:loads", "a b", grammar="words.lark").label == "crash"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (harness("tomllib.loads", "import tomllib"), ["tomllib"]),
        (harness("functools.partial(json.loads, strict=False)", "import functools, json"), ["json"]),
        (harness("lambda text: tomllib.loads(text)", "import tomllib, shlex"), ["tomllib"]),
        (
            harness("run", "import io\ndef run(text):\n    import lark\n    lark.Lark(io.StringIO(text))"),
            ["lark"],
        ),
        (harness("parse", f"import re\n{LOOPS}"), ["mine"]),
        (harness("front.parse", "import front"), ["back", "front"]),
        (harness("str, instrument='json'"), ["json"]),
        (harness("str, instrument=[json, __name__]", "import json"), ["json", "mine"]),
        (harness("json.loads, instrument=[]", "import json"), []),
    ],
)
def test_what_is_instrumented(project, source, expected):
    project(mine=source, front=f"import back\n{LOOPS}", back="")
    assert load_target("mine.py:mine").instrument == expected


def test_the_version_is_that_of_the_instrumented_package(project):
    project(mine=harness("lark.Lark", "import lark"))
    assert re.fullmatch(r"lark \d[\d.]+", load_target("mine.py:mine").compiler())


def test_two_harnesses_of_one_name_stay_apart_and_find_their_own_grammars(project):
    home = project(json=harness("int"))
    (home / "other").mkdir()
    (home / "other" / "json.py").write_text(harness("float"))
    (home / "other" / "words.lark").write_text('start: "1.5"')
    first, second = load_target("json.py:mine"), load_target("other/json.py:mine")
    assert (first.run("1"), second.run("1.5")) == (1, 1.5)
    assert second.grammar == home / "other" / "words.lark"
    assert hasattr(sys.modules["json"], "loads")


def test_a_package_registers_a_target_or_a_function_that_makes_one(project):
    maker = "def make(cpu=()):\n    return covfuzz.Target('words.lark', int, size=len(cpu))\n"
    home = project(plugged=harness("int") + maker)
    (home / "plugged-1.dist-info").mkdir()
    (home / "plugged-1.dist-info" / "METADATA").write_text("Name: plugged\nVersion: 1\n")
    points = "[covfuzz.targets]\nplain = plugged:mine\nmade = plugged:make\nshuffle = plugged:mine\n"
    (home / "plugged-1.dist-info" / "entry_points.txt").write_text(points)
    sys.path.append(str(home))
    assert list(named_targets())[-2:] == ["made", "plain"]
    assert named_targets()["shuffle"].startswith("covfuzz.")
    assert load_target("plain").name == "plain"
    assert load_target("made", {"cpu": ("a", "b")}).size == 2


def test_a_relative_path_in_run_is_the_harnesses_fault(project, judged):
    project(mine=harness("lambda text: open(text + '.lark')"))
    outcome = judged("mine.py:mine", "words")
    assert outcome.status == "harness-error"
    assert "absolute path of words.lark" in outcome.summary
    assert judged("mine.py:mine", "absent").label == "crash"


CALLERS = """
import lark, shlex

def first():
    shlex.split('"')

def second():
    shlex.split('"')

class Visitor(lark.Transformer):
    def third(self, children):
        return children[0]

def run(text):
    globals()[text]() if text in globals() else Visitor().transform(lark.Tree(text, []))
"""


@pytest.mark.parametrize(
    ("text", "site"),
    [
        ("first", "ValueError in mine.first"),
        ("second", "ValueError in mine.second"),
        ("third", "IndexError in mine.Visitor.third"),
    ],
)
def test_a_crash_is_placed_in_the_users_code(project, judged, text, site):
    project(mine=harness("run", CALLERS))
    finding = judged("mine.py:mine", text).finding
    assert finding.site == site
    assert "guard.py" not in finding.details


def test_run_has_as_much_stack_as_in_a_plain_script(project, judged):
    project(mine=harness("lambda text: down(int(text))", "def down(n):\n    return n and down(n - 1)"))
    assert judged("mine.py:mine", str(sys.getrecursionlimit() - 5)).status == "ok"
    assert "RecursionError" in judged("mine.py:mine", str(sys.getrecursionlimit() + 50)).summary


@pytest.mark.parametrize(
    ("source", "spec", "options", "message"),
    [
        ("", "absent.py:mine", {}, "absent.py: no such file"),
        ("", "mine.py", {}, "give mine.py:NAME"),
        ("", "nothing", {}, "unknown target 'nothing': choose validate"),
        ("\n\n1 / 0", "mine.py:mine", {}, "mine.py:3: ZeroDivisionError"),
        ("import sys; sys.exit(0)", "mine.py:mine", {}, "mine.py:1: SystemExit"),
        ("def (", "mine.py:mine", {}, "SyntaxError: invalid syntax (mine.py, line 1)"),
        (harness("int"), "mine.py:yours", {}, "named yours: it has mine"),
        (harness("int"), "mine.py:mine", {"llc": "x"}, "does not take --llc"),
        (harness("'int'"), "mine.py:mine", {}, "`run` must be a function"),
        (harness("int, rejects=[ValueError()]"), "mine.py:mine", {}, "classes of exceptions"),
        (harness("int, instrument=['absent']"), "mine.py:mine", {}, "cannot instrument absent"),
        (harness("int, prepare=lambda: {}[1]"), "mine.py:mine", {}, "mine.py:3: KeyError"),
        ("", "tomllib:loads", {}, "add --grammar"),
        ("", "tomllib:loads", {"grammar": "words.lark", "rejects": ["Absent"]}, "--rejects Absent: no such"),
        ("", "validate", {"grammar": "words.lark"}, "does not take --grammar"),
    ],
)
def test_a_mistake_is_named(project, source, spec, options, message):
    project(mine=source)
    with pytest.raises(UsageError, match=re.escape(message)):
        load_target(spec, options).prepare()


@pytest.mark.parametrize("source", ["import absent", harness("int, prepare=lambda: __import__('absent')")])
def test_a_built_in_target_names_its_missing_extra(project, monkeypatch, source):
    sys.path.append(str(project(built_in=f"{source}\nmake = lambda: mine")))
    monkeypatch.setitem(BUILT_IN, "new", "built_in:make")
    with pytest.raises(UsageError, match=re.escape("needs the module absent: pip install 'covfuzz[new]'")):
        load_target("new").prepare()
