"""Replays programs under coverage.py."""

import io
import os
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

import coverage

from covfuzz.errors import UsageError
from covfuzz.execution.executor import Executor, Limits
from covfuzz.execution.instrument import import_again, location
from covfuzz.grammar import Node, encode
from covfuzz.store.files import write_json
from covfuzz.store.work import WorkFolder
from covfuzz.target import Target

_TRACING_SLOWDOWN = 4
_IMPORT_SECONDS = 120
_PROGRAMS_PER_SAVE = 100


def replay_under_coverage(
    target: Target, programs: Iterable[tuple[Path, Node]], data_file: Path
) -> coverage.Coverage:
    """Measure the branches of every package that the target instruments a part of, imports included."""
    if not target.instrument:
        raise UsageError(f"{target.name} runs no Python code that coverage.py could measure")
    include = file_patterns({module.partition(".")[0] for module in target.instrument})
    with tempfile.TemporaryDirectory(prefix="covfuzz-") as parts:
        measuring = coverage.Coverage(
            f"{parts}/part", data_suffix=True, branch=True, include=include, config_file=False
        )
        measuring.set_option("run:disable_warnings", ["no-data-collected"])
        was_imported = not sys.modules.keys().isdisjoint(target.instrument)
        measuring.start()
        target.prepare()
        with Executor(target, Limits(target.timeout * _TRACING_SLOWDOWN)) as executor:
            if was_imported:
                executor.call(_import_again, Path.cwd(), timeout=_IMPORT_SECONDS)
                executor.stop()
            for number, (path, tree) in enumerate(programs):
                # An executor that dies takes its unsaved data along, and only a finding should kill it.
                if number % _PROGRAMS_PER_SAVE == 0 or path.parent.parent.name == "findings":
                    executor.call(_save)
                executor.run(encode(target.language.start, tree))
            executor.call(_save)
        measuring.stop()
        measuring.save()
        data_file.parent.mkdir(parents=True, exist_ok=True)
        combined = coverage.Coverage(str(data_file), branch=True, config_file=False)
        combined.erase()
        combined.combine([str(part) for part in Path(parts).iterdir()])
        combined.save()
    return combined


def summarize(measured: coverage.Coverage, target: Target, work: WorkFolder, pages: Path) -> str:
    """Write coverage.py's pages, and leave its table for the report."""
    include, table = file_patterns(target.instrument), io.StringIO()
    measured.report(include=include, file=table, skip_empty=True)
    measured.html_report(directory=str(pages), include=include, skip_empty=True)
    link = os.path.relpath(pages / "index.html", work.path)
    write_json(work.coverage_summary, {"table": table.getvalue(), "pages": link})
    return table.getvalue()


def file_patterns(modules: Iterable[str]) -> list[str]:
    return [f"{place}/*" if place.is_dir() else str(place) for place in map(location, modules)]


def _import_again(target: Target, folder: Path) -> None:
    """The harness imported them before the measuring began."""
    os.chdir(folder)
    import_again(target.instrument)
    _save(target)


def _save(target: Target) -> None:
    current = coverage.Coverage.current()
    assert current
    current.save()
