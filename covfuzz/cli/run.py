"""The command `run`."""

import json
import sys
from pathlib import Path
from typing import Any

import click

from covfuzz.cli import common
from covfuzz.cli.chosen import Chosen, target_command
from covfuzz.errors import UsageError
from covfuzz.grammar import Node
from covfuzz.store.corpus import program_files, read_program
from covfuzz.store.files import write_atomically
from covfuzz.target import Outcome


@target_command()
@click.argument("files", nargs=-1, type=common.PATH)
@click.option("--junit", type=common.PATH, metavar="FILE", help="Also write the results as JUnit XML.")
@common.timeout_option
@common.memory_option
@common.corpus_option
@common.json_option
def run(
    chosen: Chosen,
    files: tuple[Path, ...],
    junit: Path | None,
    timeout: float | None,
    memory: int,
    corpus: Path | None,
    as_json: bool,
) -> None:
    """Run files or folders. With none, replay the committed corpus and regressions.

    In a replay, a regression that still shows its open bug is expected and does not fail the run.
    """
    from covfuzz.report.junit import Case, junit_xml
    from covfuzz.report.terminal import say, with_progress

    target, committed = chosen.target, chosen.committed(corpus)
    regressions = {} if files else committed.regressions()
    paths = program_files(target, files) if files else [*committed.files(), *regressions]
    if not paths:
        raise UsageError(f"no programs in {committed.folder}: name the files to run")
    checked: list[tuple[Path, Node, Outcome]] = []
    groups: dict[str, tuple[Chosen, dict[str, Any], list[Path]]] = {}
    for path in paths:
        # A regression runs with the options and limits that it was found with.
        options, limits = (record.options, record.limits) if (record := regressions.get(path)) else ({}, {})
        options = options | chosen.options
        key = f"{target.for_file(path).name} {options} {limits}"
        if key not in groups:
            configured = chosen if options == chosen.options else Chosen(chosen.spec, options)
            groups[key] = configured.for_file(path), limits, []
        groups[key][2].append(path)
    for taker, limits, taken in groups.values():
        trees = [read_program(taker.target, path) for path in taken]
        outcomes: list[Outcome] = []
        with taker.executor(timeout, memory, limits) as executor:
            for first in with_progress(range(0, len(trees), taker.target.batch_size), "Running batches"):
                outcomes += executor.check(trees[first : first + taker.target.batch_size])
        checked += zip(taken, trees, outcomes, strict=True)
    rows, cases = [], []
    for path, tree, outcome in checked:
        regression = regressions.get(path)
        obstacle = regression and target.cannot_show(tree, regression.finding)
        is_expected = bool(regression and regression.expects(outcome, target.compiler()))
        cases.append(Case(str(path), outcome, f"known: {outcome.summary}" if is_expected else obstacle or ""))
        culprit = outcome.finding.culprit if outcome.finding else ""
        rows.append(
            {"file": str(path), "outcome": outcome.label, "culprit": culprit, "summary": outcome.summary}
        )
        note = " [known]" if is_expected else f" [failed on {regression.compiler}]" if regression else ""
        note = f" [skipped: {obstacle}]" if obstacle else note
        if files or regression or not outcome.passes:
            cause = "".join(f": {part}" for part in (culprit, outcome.summary) if part)
            say(f"{path}: {outcome.label}{cause}{note}", aside=as_json)
    failures = sum(case.fails for case in cases)
    if junit:
        write_atomically(junit, junit_xml(target.name, cases))
    say(f"{len(rows)} run, {failures} failed", aside=as_json)
    if as_json:
        print(json.dumps(rows))
    sys.exit(failures > 0)
