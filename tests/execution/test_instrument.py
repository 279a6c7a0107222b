import importlib
import sys

import pytest

import covfuzz
from covfuzz import feedback
from covfuzz.execution.instrument import instrument

SOURCE = '''
def sign(x):
    """Its docstring."""
    for _ in range(x):
        if x > 5:
            break
    return "big" if x > 5 and x < 100 else "other"
'''


@pytest.fixture
def load(calc, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.syspath_prepend(tmp_path)

    def load(source):
        (tmp_path / "subject.py").write_text(source)
        importlib.invalidate_caches()
        with monkeypatch.context() as patch:
            patch.setattr(sys, "meta_path", list(sys.meta_path))
            instrument(covfuzz.Target(calc, str, instrument=["subject"]))
            importlib.import_module("subject")
        return sys.modules.pop("subject")

    return load


def reached(function, argument):
    feedback.counters[:] = bytes(len(feedback.counters))
    return function(argument), bytes(feedback.counters)


def test_each_path_has_features_of_its_own_and_behaves_as_before(load):
    sign = load(SOURCE).sign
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
