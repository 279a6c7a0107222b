"""The commands that deal with findings: `findings`, `keep`, `mute` and `unmute`."""

import json
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from covfuzz.cli import common
from covfuzz.cli.chosen import Chosen
from covfuzz.errors import UsageError

if TYPE_CHECKING:
    from covfuzz.report.listing import Listed

_IDS = click.argument("ids", nargs=-1, required=True, metavar="ID...")


@click.command()
@click.argument("target_or_id", required=False)
@click.option("--recheck", is_flag=True, help="Run them again, and mark those that are fixed.")
@common.from_option
@common.timeout_option
@common.memory_option
@common.work_option
@common.corpus_option
@common.json_option
def findings(target_or_id: str | None, work: Path, corpus: Path | None, as_json: bool, **given: Any) -> None:
    """List the findings, of all targets or of one, or show one by its id."""
    from covfuzz.report.overview import overviews
    from covfuzz.report.terminal import say
    from covfuzz.targets import BUILT_IN

    names = common.target_names(target_or_id or "")
    for other in given["others"]:
        _take_in(other, names, work, corpus)
    every = overviews(work, corpus)
    named = [overview for overview in every if overview.is_among(names)]
    rows = [row for overview in named for row in overview.rows]
    is_id = bool(names) and not named and not set(names) & BUILT_IN.keys()
    if is_id:
        rows = [_by_id([row for overview in every for row in overview.rows], names[0], work)]
    verdicts = _recheck(rows, given["timeout"], given["memory"]) if given["recheck"] else {}
    if as_json:
        print(json.dumps([row.as_json() | verdicts.get(row.folder, {}) for row in rows]))
    elif verdicts:
        for row in rows:
            verdict = verdicts[row.folder]
            say(
                f"{verdict['recheck']:8}{row.as_line()}"
                + f"\n{'':8}{verdict['remark']}" * bool(verdict["remark"])
            )
        counts = Counter(verdict["recheck"] for verdict in verdicts.values())
        say(", ".join(f"{count} {name}" for name, count in counts.items()))
    elif is_id:
        report = rows[0].folder / "report.md"
        text = report.read_text("utf-8", errors="replace") if report.exists() else rows[0].as_line()
        say(f"{text}\nFiles: {rows[0].folder}")
    else:
        for target in dict.fromkeys(row.record.target for row in rows):
            say("\n  ".join([target, *(row.as_line() for row in rows if row.record.target == target)]))
        if not rows:
            say(f"No findings in {work}")


def _take_in(other: Path, names: list[str], work: Path, corpus: Path | None) -> None:
    from covfuzz.report.overview import overviews
    from covfuzz.report.terminal import say
    from covfuzz.store.merging import merge_findings
    from covfuzz.store.work import WorkFolder

    parts = [part for part in overviews(other, corpus) if part.is_among(names)]
    if not parts or other.resolve() == work.resolve():
        raise UsageError(f"{other} has nothing to take in: give another machine's work folder itself")
    for part in parts:
        folder = WorkFolder(work / part.work.path.name)
        with folder.locked():
            counts = merge_findings(folder, part.work, lambda path, cause: None)
        say(f"{part.work.path}: {counts['added']} added, {counts['merged']} merged", aside=True)


def _recheck(rows: list["Listed"], timeout: float | None, memory: int) -> dict[Path, dict[str, str]]:
    from covfuzz.campaign.recheck import recheck
    from covfuzz.report.terminal import with_progress

    groups: dict[tuple[Path, str, str], list[Listed]] = {}
    for row in rows:
        groups.setdefault(
            (row.work.path, row.record.target, f"{row.record.options} {row.record.limits}"), []
        ).append(row)
    verdicts: dict[Path, dict[str, str]] = {}
    for group in groups.values():
        work, first = group[0].work, group[0].record
        with ExitStack() as stack:
            stack.enter_context(work.locked())
            try:
                chosen = Chosen(first.target, first.options).for_file(work.input(first))
                executor = stack.enter_context(chosen.executor(timeout, memory, first.limits))
            except UsageError as error:
                verdicts |= {row.folder: {"recheck": "unknown", "remark": str(error)} for row in group}
                continue
            results = recheck(executor, work, [row.record for row in group])
            for row, result in zip(
                with_progress(group, f"Rechecking {work.path.name}"), results, strict=True
            ):
                verdicts[row.folder] = dict(zip(("recheck", "remark"), result, strict=True))
    return verdicts


@click.command()
@_IDS
@common.work_option
@common.corpus_option
def keep(ids: tuple[str, ...], work: Path, corpus: Path | None) -> None:
    """Make a finding a regression under corpus/TARGET/regressions/."""
    from covfuzz.report.terminal import say
    from covfuzz.store.regressions import Committed
    from covfuzz.targets import corpus_folder

    for row in _by_ids(ids, work, corpus):
        if row.record.flaky:
            raise UsageError(f"{row.record.id} is flaky, so it cannot be a regression test")
        program = row.work.input(row.record)
        committed = Committed(
            corpus_folder(row.record.target, corpus, row.record.options), program.suffix[1:]
        )
        say(f"Kept as {committed.keep(row.record, program.read_bytes())}")


@click.command()
@_IDS
@click.option("--reason", required=True, help="Shown beside the finding.")
@common.work_option
@common.corpus_option
def mute(ids: tuple[str, ...], reason: str, work: Path, corpus: Path | None) -> None:
    """Keep a finding, and its repeats, from counting as new or open."""
    from covfuzz.report.terminal import say

    for row in _by_ids(ids, work, corpus):
        if row.record.finding.is_vague and not row.record.reduced:
            raise UsageError(
                f"{row.record.id} cannot be told from other bugs until it is reduced: resume first"
            )
        replace(row.record, reason=reason).save(row.work.mute_file(row.record))
        say(f"Muted {row.record.id}")


@click.command()
@_IDS
@common.work_option
@common.corpus_option
def unmute(ids: tuple[str, ...], work: Path, corpus: Path | None) -> None:
    """Undo `mute`."""
    from covfuzz.report.terminal import say

    for row in _by_ids(ids, work, corpus):
        for record in row.mutes:
            row.work.mute_file(record).unlink(missing_ok=True)
        say(f"Unmuted {row.record.id}" if row.mutes else f"{row.record.id} was not muted")


def _by_ids(ids: tuple[str, ...], work: Path, corpus: Path | None) -> list["Listed"]:
    from covfuzz.report.overview import overviews

    rows = [row for overview in overviews(work, corpus) for row in overview.rows]
    return [_by_id(rows, name, work) for name in ids]


def _by_id(rows: list["Listed"], name: str, work: Path) -> "Listed":
    from covfuzz.targets import BUILT_IN

    matches = [
        row for row in rows if any(known.startswith(name) for known in [row.record.id, *row.record.merged])
    ]
    matches = [row for row in matches if row.record.id == name] or matches
    if len(matches) > 1:
        raise UsageError(f"{name} starts several ids: {', '.join(row.record.id for row in matches)}")
    if not matches:
        raise UsageError(
            f"no finding or target {name!r} in {work}: `covfuzz findings` lists the ids, "
            f"and the targets are {', '.join(BUILT_IN)}"
        )
    return matches[0]
