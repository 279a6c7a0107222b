"""The report: one HTML page that needs no other file, no network and no script."""

import shlex
import sys
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from importlib.resources import files
from os.path import relpath
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2

from covfuzz.errors import UsageError
from covfuzz.report import plots
from covfuzz.report.dashboard import stage_counts
from covfuzz.report.listing import Listed, rank
from covfuzz.report.overview import Overview
from covfuzz.report.terminal import clock, printable
from covfuzz.store.files import read_json, write_atomically
from covfuzz.store.tally import Tally
from covfuzz.targets import as_typed

_MOST_CHARACTERS = 6000


def write_page(overviews: Sequence[Overview], path: Path, program: str) -> None:
    """`program` is the way to start covfuzz from the current folder."""
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters |= {"clock": clock, "count": "{:,}".format, "shortened": _shortened}
    rows = sorted((row for overview in overviews for row in overview.rows), key=rank)
    groups = {
        "New in the last campaign": [row for row in rows if row.is_open and row.new],
        "Found earlier": [row for row in rows if row.is_open and not row.new],
        "Known, muted or fixed": [row for row in rows if not row.is_open],
    }
    page = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8")).render(
        written=time.strftime("%F %H:%M %Z"),
        total=Tally.sum(overview.status.total for overview in overviews),
        groups={
            title: [_finding(row, path, program) for row in members] for title, members in groups.items()
        },
        kinds=Counter(row.record.finding.kind for row in sorted(rows, key=_severity) if row.is_open),
        targets=[_target(overview, path, program) for overview in overviews],
        plots=plots,
    )
    write_atomically(path, page)


def _severity(row: Listed) -> int:
    return row.record.finding.severity


def _finding(row: Listed, page: Path, program: str) -> dict[str, Any]:
    record, folder = row.record, row.folder
    text, commands, names = "", [], []
    # A running campaign may just have merged it into another.
    with suppress(OSError, UsageError):
        names, file = sorted(path.name for path in folder.iterdir()), row.work.input(record)
        with file.open(errors="backslashreplace") as opened:
            text = opened.read(_MOST_CHARACTERS * 2)
        limits = {name.removesuffix("_mb"): limit for name, limit in record.limits.items()}
        words = ["run", record.target, str(file), *as_typed(record.options | limits)]
        commands = [f"{program} {shlex.join(words)}"]
    for script, interpreter in (("repro.py", shlex.quote(sys.executable)), ("repro.sh", "sh")):
        if script in names:
            commands.append(f"(cd {shlex.quote(str(folder))} && {interpreter} {script})  # without covfuzz")
    links = {name: _link(folder, page) + "/" + quote(name) for name in names if not name.startswith(".")}
    return {"record": record, "marks": row.marks, "program": text, "commands": commands, "links": links}


def _target(overview: Overview, page: Path, program: str) -> dict[str, Any]:
    status, work, total = overview.status, overview.work, overview.status.total
    coverage = None
    with suppress(UsageError):
        coverage = read_json(work.coverage_summary)
        coverage["pages"] = _link(work.path / coverage["pages"], page)
    return {
        "status": status,
        "total": total,
        "is_running": overview.is_running,
        "plots": plots.plots(status.history),
        "stages": stage_counts(total, status.unreduced),
        "checklists": [
            (title, len(items), [item for item in items if not total.ticks[title][item]])
            for title, items in status.checklists.items()
        ],
        "coverage": coverage,
        "measure": f"{program} {shlex.join(['coverage', status.target, '--work', str(work.path.parent)])}",
    }


def _link(path: Path, page: Path) -> str:
    return "./" + quote(relpath(path, page.parent), errors="surrogateescape")


def _shortened(text: str) -> str:
    half = _MOST_CHARACTERS // 2
    return text if len(text) <= _MOST_CHARACTERS else f"{text[:half]}\n[…]\n{text[-half:]}"
