"""Findings as a list, the worst first."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from covfuzz.store.record import Record
from covfuzz.store.work import WorkFolder


@dataclass(frozen=True)
class Listed:
    record: Record
    folder: Path
    known: bool
    """A committed regression has the same bug."""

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
        }

    def as_line(self) -> str:
        record, finding = self.record, self.record.finding
        marks = {"known": self.known, "flaky": record.flaky, "not yet reduced": not record.reduced}
        suffix = "".join(f" [{mark}]" for mark, applies in marks.items() if applies)
        return (
            f"{record.id}  {finding.kind:15} {record.hits:>6}x  {finding.culprit}: {finding.summary}{suffix}"
        )


def listed(work: WorkFolder, records: Iterable[Record], regressions: Collection[Record]) -> list[Listed]:
    rows = [Listed(record, work.folder(record), record.is_among(regressions)) for record in records]
    return sorted(rows, key=_rank)


def _rank(row: Listed) -> tuple[object, ...]:
    finding = row.record.finding
    return (
        row.known,
        not row.record.confirmed,
        finding.severity,
        finding.culprit,
        row.record.id,
    )
