"""Replays every committed program, one case a file."""

import warnings
from functools import cache

import pytest

from covfuzz.execution.executor import Executor
from covfuzz.store.corpus import read_program
from covfuzz.store.files import visible
from covfuzz.store.record import Record
from covfuzz.targets import BUILT_IN, corpus_folder


def cases(pattern):
    paths = (path for name in BUILT_IN for path in visible(corpus_folder(name), pattern))
    programs = [path for path in paths if path.is_file() and path.suffix != ".outcome"]
    relative = [path.relative_to(corpus_folder("shuffle").parent) for path in programs]
    return [
        pytest.param(short.parts[0], path, id=str(short))
        for short, path in zip(relative, programs, strict=True)
    ]


@pytest.fixture(scope="module")
def replay(request, available):
    """Runs all of a target's selected files at once, since some checks are only quick in batches."""
    selected = [item.callspec.params for item in request.session.items if item.module is request.module]

    @cache
    def outcomes(name):
        target = available(name)
        target.prepare()
        paths = [case["path"] for case in selected if case["name"] == name]
        with Executor(target) as executor:
            results = executor.check([read_program(target, path) for path in paths])
        return target.compiler(), dict(zip(paths, results, strict=True))

    return outcomes


@pytest.mark.parametrize(("name", "path"), cases("*"))
def test_corpus_entry_passes(replay, name, path):
    outcome = replay(name)[1][path]
    assert outcome.passes, f"{outcome.label}: {outcome.summary}"


@pytest.mark.parametrize(("name", "path"), cases("regressions/*"))
def test_regression(replay, available, name, path):
    compiler, outcomes = replay(name)
    outcome, record = outcomes[path], Record.load(path.with_suffix(".outcome"))
    bug = f"{record.finding.kind} in {record.finding.culprit}"
    assert outcome.status != "harness-error", outcome.message
    if record.expects(outcome, compiler):
        pytest.xfail(f"open in {compiler}: {outcome.summary}")
    target = available(name)
    if reason := target.cannot_show(read_program(target, path), record.finding):
        pytest.skip(reason)
    assert compiler != record.compiler, (
        f"the {bug} is gone, and the outcome is {outcome.label}. Was it fixed?"
    )
    warnings.warn(f"the {bug} of {record.compiler} does not show in {compiler}", stacklevel=1)
