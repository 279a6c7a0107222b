"""The commands `findings` and `keep`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from covfuzz.cli import common
from covfuzz.errors import UsageError
from covfuzz.grammar.grammar import read_text
from covfuzz.store.files import visible

if TYPE_CHECKING:
    from covfuzz.report.listing import Listed


@click.command()
@click.argument("target_or_id", required=False)
@common.work_option
@common.corpus_option
@common.json_option
def findings(target_or_id: str | None, work: Path, corpus: Path | None, as_json: bool) -> None:
    """List the findings, of all targets or of one, or show one by its id."""
    from covfuzz.report.terminal import say
    from covfuzz.targets import BUILT_IN

    rows = _all_rows(work, corpus)
    name = (target_or_id or "").rpartition(":")[2]
    if name and name not in BUILT_IN and not (work / name).is_dir():
        rows = [_by_id(rows, name, work)]
        if not as_json:
            report = rows[0].folder / "report.md"
            say(f"{read_text(report) if report.exists() else rows[0].as_line()}\nFiles: {rows[0].folder}")
            return
    elif name:
        rows = [row for row in rows if row.folder.parents[1].name == name]
    if as_json:
        print(json.dumps([row.as_json() for row in rows]))
        return
    for target in dict.fromkeys(row.record.target for row in rows):
        say("\n  ".join([target, *(row.as_line() for row in rows if row.record.target == target)]))
    if not rows:
        say(f"No findings in {work}")


@click.command()
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
@common.work_option
@common.corpus_option
def keep(ids: tuple[str, ...], work: Path, corpus: Path | None) -> None:
    """Make a finding a regression under corpus/TARGET/regressions/."""
    from covfuzz.report.terminal import say
    from covfuzz.store.regressions import Committed
    from covfuzz.store.work import WorkFolder
    from covfuzz.targets import corpus_folder

    rows = _all_rows(work, corpus)
    for row in [_by_id(rows, name, work) for name in ids]:
        if row.record.flaky:
            raise UsageError(f"{row.record.id} is flaky, so it cannot be a regression test")
        program = WorkFolder(row.folder.parents[1]).input(row.record)
        committed = Committed(corpus_folder(row.record.target, corpus), program.suffix[1:])
        say(f"Kept as {committed.keep(row.record, read_text(program))}")


def _all_rows(work: Path, corpus: Path | None) -> list["Listed"]:
    from covfuzz.report.listing import listed
    from covfuzz.store.regressions import known_bugs
    from covfuzz.store.work import WorkFolder
    from covfuzz.targets import corpus_folder

    rows = []
    for folder in map(WorkFolder, visible(work)):
        if records := folder.records():
            rows += listed(folder, records, known_bugs(corpus_folder(records[0].target, corpus)))
    return rows


def _by_id(rows: list["Listed"], name: str, work: Path) -> "Listed":
    from covfuzz.targets import BUILT_IN

    matches = [row for row in rows if row.record.id.startswith(name)]
    if len(matches) > 1:
        raise UsageError(f"{name} starts several ids: {', '.join(row.record.id for row in matches)}")
    if not matches:
        raise UsageError(
            f"no finding or target {name!r} in {work}: `covfuzz findings` lists the ids, "
            f"and the targets are {', '.join(BUILT_IN)}"
        )
    return matches[0]
