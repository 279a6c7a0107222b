import importlib
import sys

import pytest

import covfuzz
from covfuzz import feedback
from covfuzz.errors import UsageError
from covfuzz.execution.instrument import instrument, location

SOURCE = '''
def sign(x):
    """Its docstring."""
    for _ in range(x):
        if x > 5:
            break
    return "big" if x > 5 and x < 100 else "other"
'''

HELD = """
import dataclasses, functools

def adder(n):
    return lambda x: x + n if x else n

class Base:
    def value(self, x):
        return "base"

@dataclasses.dataclass
class Derived(Base):
    def value(self, x):
        return super().value(x) if x else "derived"

@functools.singledispatch
def decorated(x):
    return x and "yes"

HELD = [adder(3), Derived().value, decorated, lambda x: x and "a", lambda x: x and "b"]
"""


@pytest.fixture
def load(calc, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.syspath_prepend(tmp_path)

    def load(source, imported_before=False):
        (tmp_path / "subject.py").write_text(source)
        importlib.invalidate_caches()
        if imported_before:
            importlib.import_module("subject")
        with monkeypatch.context() as patch:
            patch.setattr(sys, "meta_path", list(sys.meta_path))
            load.fingerprint = instrument(covfuzz.Target(calc, str, instrument=["subject"]))
            importlib.import_module("subject")
        return sys.modules.pop("subject")

    return load


def reached(function, argument):
    feedback.counters[:] = bytes(len(feedback.counters))
    return function(argument), bytes(feedback.counters)


@pytest.mark.parametrize("imported_before", [False, True])
def test_each_path_has_features_of_its_own_and_behaves_as_before(load, imported_before):
    sign = load(SOURCE, imported_before).sign
    results, maps = zip(*(reached(sign, x) for x in (0, 1, 6, 100, 2)), strict=True)
    assert results == ("other", "other", "big", "other", "other")
    assert len(set(maps)) == 4
    assert sign.__doc__ == "Its docstring."


def test_the_cache_serves_the_same_source_and_not_an_edited_one(load, monkeypatch):
    first = reached(load(SOURCE).sign, 6)
    with monkeypatch.context() as patch:
        patch.delattr("ast.fix_missing_locations")
        assert reached(load(SOURCE).sign, 6) == first
    assert load(SOURCE.replace("big", "BIG")).sign(6) == "BIG"


def test_closures_methods_and_lambdas_made_before_are_reached_too(load):
    held = load(HELD, imported_before=True).HELD
    results, maps = zip(*(reached(function, 1) for function in held), strict=True)
    assert results == (4, "base", "yes", "a", "b")
    assert len(set(maps)) == 5
    assert all(map(any, maps))


def test_a_function_whose_source_changed_since_its_import_keeps_its_behaviour(load, tmp_path):
    (tmp_path / "subject.py").write_text(SOURCE)
    importlib.import_module("subject")
    assert load(SOURCE.replace("big", "BIG")).sign(6) == "big"


def test_the_fingerprint_follows_the_source(load):
    fingerprints = []
    for source in (SOURCE, SOURCE, SOURCE.replace("big", "BIG")):
        load(source)
        fingerprints.append(load.fingerprint)
    assert fingerprints[0] == fingerprints[1] != fingerprints[2]


@pytest.mark.parametrize(
    ("module", "name"), [("json", "json"), ("json.tool", "tool.py"), ("os.path", "posixpath.py")]
)
def test_location(module, name):
    assert location(module).name == name


@pytest.mark.parametrize("module", ["no_such_module", "json.no_such_part", "shlex.part", "math", "sys", ""])
def test_a_module_without_source_is_refused(module):
    with pytest.raises(UsageError, match="Python source"):
        location(module)
