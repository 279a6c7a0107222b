"""Findings as a list, the worst first."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from covfuzz.report.terminal import say
from covfuzz.store.record import Record
from covfuzz.store.regressions import known_bugs
from covfuzz.store.work import WorkFolder
from covfuzz.targets import corpus_folder, shipped_corpus


@dataclass(frozen=True)
class Listed:
    record: Record
    work: WorkFolder
    known: bool
    """A committed regression has the same bug."""
    mutes: list[Record]
    new: bool
    """The last campaign was the first to find it."""

    @property
    def folder(self) -> Path:
        return self.work.folder(self.record)

    @property
    def is_open(self) -> bool:
        """Nobody has dealt with it yet."""
        return not (self.known or self.mutes) and self.record.fixed_in is None

    @property
    def marks(self) -> list[str]:
        record = self.record
        marks = {
            "new": self.new and self.is_open,
            "known": self.known,
            **{f"muted: {mute.reason}": True for mute in self.mutes[:1]},
            f"fixed in {record.fixed_in}" if record.fixed_in else "fixed": record.fixed_in is not None,
            "flaky": record.flaky,
            "unconfirmed: no reproducer runs here": record.is_unconfirmable,
            "not yet reduced": not record.reduced,
        }
        return [mark for mark, applies in marks.items() if applies]

    def as_json(self) -> dict[str, Any]:
        record, finding = self.record, self.record.finding
        return {
            "id": record.id,
            "target": record.target,
            "kind": finding.kind,
            "culprit": finding.culprit,
            "summary": finding.summary,
            "hits": record.hits,
            "dir": str(self.folder.resolve()),
            "known": self.known,
            "confirmed": record.confirmed,
            "reduced": record.reduced,
            "flaky": record.flaky,
            "new": self.new and self.is_open,
            "muted": self.mutes[0].reason if self.mutes else None,
            "fixed": record.fixed_in is not None,
            "merged": record.merged,
        }

    def as_line(self) -> str:
        record, finding = self.record, self.record.finding
        text = " ".join([f"{finding.culprit}: {finding.summary}", *(f"[{mark}]" for mark in self.marks)])
        return f"{record.id}  {finding.kind:15} {record.hits:>6}x  {' '.join(text.splitlines())}"


def name_damage(path: Path, cause: str) -> None:
    say(f"{cause}: skipped, and the next campaign sets it aside", aside=True)


def listed(work: WorkFolder, corpus: Path | None, new: Collection[str]) -> list[Listed]:
    records, muted = work.records(name_damage), work.muted(name_damage)
    if not records:
        return []
    spec, options = records[0].target, records[0].options
    regressions = known_bugs(shipped_corpus(spec, corpus), corpus_folder(spec, corpus, options))
    rows = []
    for record in records:
        mutes = [mute for mute in muted if mute.id == record.id or record.is_among([mute])]
        rows.append(Listed(record, work, record.is_among(regressions), mutes, record.id in new))
    return sorted(rows, key=rank)


def rank(row: Listed) -> tuple[object, ...]:
    finding = row.record.finding
    return (not row.is_open, not row.record.confirmed, finding.severity, finding.culprit, row.record.id)
