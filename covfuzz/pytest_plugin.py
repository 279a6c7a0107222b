"""Replays committed programs under pytest, one case a file: `test_toml = replay("harness.py:toml")`."""

import inspect
import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import chdir, suppress
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import pytest

from covfuzz.errors import UsageError
from covfuzz.execution.executor import Executor, Limits
from covfuzz.grammar import Node
from covfuzz.store.corpus import read_program
from covfuzz.store.regressions import is_regression, programs_in, record_of
from covfuzz.target import Outcome, Target
from covfuzz.targets import BUILT_IN, corpus_folder, load_target, shipped_corpus


def replay(
    *specs: str,
    corpus: str | os.PathLike[str] | None = None,
    open_bugs: Literal["fail", "xfail"] | None = None,
    **options: Any,
) -> Callable[..., None]:
    """A test of each file in the targets' corpora and regressions. Give it a name that starts with `test`.

    Each of `specs` is a TARGET of the command line, and `options` are its options, such as `grammar`.
    Paths start from the test's folder, or from the nearest one above it that has them.

    A regression that still shows its bug fails. With `open_bugs="xfail"`, which suits a compiler that others
    fix and is the default for built-in targets, it is an expected failure instead.
    """
    if open_bugs not in (None, "fail", "xfail") or not specs or not all(isinstance(s, str) for s in specs):
        raise TypeError('write replay("harness.py:name"), perhaps with open_bugs="xfail"')
    here = Path(inspect.stack(0)[1].filename).absolute().parent
    cases = []
    for spec in specs:
        expects_bugs = open_bugs == "xfail" if open_bugs else spec in BUILT_IN
        replayer = _Replayer(spec, options, here, expects_bugs)
        given = None if corpus is None else Path(corpus)
        folder = corpus_folder(spec, given, options)
        folders = [_home(here, folder) / folder, shipped_corpus(spec, given)]
        files = {
            str(path.relative_to(each.parent)): path
            for each in reversed(folders)
            if each
            for path in programs_in(each)
        }
        cases += [pytest.param(replayer, path, id=name) for name, path in files.items()]
        cases += [] if files else [pytest.param(replayer, folders[0], id=folder.name)]

    @pytest.mark.parametrize(("replayer", "path"), cases)
    def test(request: pytest.FixtureRequest, replayer: _Replayer, path: Path) -> None:
        __tracebackhide__ = True
        try:
            problem = replayer.problem(path, request)
        except UsageError as error:
            problem = str(error)
        if problem:
            pytest.fail(problem, pytrace=False)

    return test


def _home(here: Path, *paths: str | Path) -> Path:
    return next((home for home in (here, *here.parents) if all((home / p).exists() for p in paths)), here)


def _limits(path: Path) -> Limits:
    """A hang or a lack of memory shows only under the limits that it was found with."""
    return Limits().over(record_of(path).limits) if is_regression(path) else Limits()


class _Replayer:
    def __init__(self, spec: str, options: Mapping[str, Any], here: Path, expects_bugs: bool) -> None:
        self._spec, self._options, self._expects_bugs = spec, options, expects_bugs
        source = spec.rpartition(":")[0]
        needed = [source] if source.endswith(".py") else []
        self._home = _home(here, *needed, *([options["grammar"]] if "grammar" in options else []))
        self._targets: dict[str, Target] = {}
        self._results: dict[Path, tuple[Node, Outcome] | UsageError] = {}

    def _target(self, path: Path) -> Target:
        """A regression runs with the options that it was found with."""
        options = dict(self._options)
        if is_regression(path):
            options = record_of(path).options | options
        if (key := repr(sorted(options.items()))) not in self._targets:
            self._targets[key] = self._load(options)
        return self._targets[key].for_file(path)

    def _load(self, options: Mapping[str, Any]) -> Target:
        try:
            with chdir(self._home):
                target = load_target(self._spec, options)
                target.compiler()
        except UsageError as error:
            if self._spec in BUILT_IN and not os.environ.get("CI"):
                pytest.skip(str(error))
            raise
        return target

    def problem(self, path: Path, request: pytest.FixtureRequest) -> str:
        """Why the case fails, if it does."""
        if not path.is_file():
            return f"{path} holds no programs: `covfuzz cmin` and `covfuzz keep` put them there"
        target = self._target(path)
        if path not in self._results:
            self._run(target, list(islice(self._upcoming(path, request), target.batch_size)))
        if isinstance(result := self._results.pop(path), UsageError):
            raise result
        tree, outcome = result
        details = outcome.finding.details if outcome.finding else outcome.message
        failure = "" if outcome.passes else f"{path}: {outcome.label}: {outcome.summary}\n\n{details}"
        if not is_regression(path) or outcome.status == "harness-error":
            return failure
        record, compiler = record_of(path), target.compiler()
        if self._expects_bugs and record.expects(outcome, compiler):
            pytest.xfail(f"open in {compiler or target.name}: {outcome.summary}")
        if reason := target.cannot_show(tree, record.finding):
            pytest.skip(reason)
        if not self._expects_bugs:
            return failure
        bug = f"the {record.finding.kind} in {record.finding.culprit}"
        if compiler == record.compiler:
            return f"{bug} is gone, and the outcome is {outcome.label}. If fixed, move {path} up a folder"
        warnings.warn(f"{bug} of {record.compiler} does not show in {compiler}", stacklevel=1)
        return ""

    def _upcoming(self, path: Path, request: pytest.FixtureRequest) -> Iterator[Path]:
        """This file and the next selected ones that run alike. Some checks are only quick in batches."""
        yield path
        items, target, limits = request.session.items, self._target(path), _limits(path)
        for item in items[items.index(request.node) + 1 :]:
            case = item.callspec.params if hasattr(item, "callspec") else {}
            if case.get("replayer") is self and case["path"] not in self._results:
                # Another file's problem is reported with its own case.
                with suppress(UsageError, pytest.skip.Exception):
                    if self._target(case["path"]) is target and _limits(case["path"]) == limits:
                        yield case["path"]

    def _run(self, target: Target, paths: list[Path]) -> None:
        trees = {}
        for path in paths:
            try:
                trees[path] = read_program(target, path)
            except UsageError as error:
                self._results[path] = error
        with chdir(self._home):
            target.prepare()
        with Executor(target, _limits(paths[0])) as executor:
            outcomes = executor.check(list(trees.values()))
        self._results |= zip(trees, zip(trees.values(), outcomes, strict=True), strict=True)
