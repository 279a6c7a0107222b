"""All that the work folder says about one target."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from covfuzz.report.listing import Listed, listed, name_damage
from covfuzz.store.status import Status
from covfuzz.store.tally import Tally
from covfuzz.store.work import WorkFolder, work_folders


@dataclass(frozen=True)
class Overview:
    work: WorkFolder
    status: Status
    rows: list[Listed]
    is_running: bool

    @classmethod
    def read(cls, work: WorkFolder, corpus: Path | None) -> "Overview":
        status = work.status(name_damage) or Status(work.path.name, work.path.name)
        rows, is_running = listed(work, corpus, set(status.new)), work.is_in_use()
        # The files are what counts: a campaign may have been killed, and a user may have deleted some.
        status.corpus, status.findings = work.corpus_size(), len(rows)
        status.new = [row.record.id for row in rows if row.new and row.is_open]
        status.unreduced = sum(not row.record.reduced for row in rows)
        if not is_running:
            status.jobs, status.ends = 0, None
        return cls(work, status, rows, is_running)

    def is_among(self, targets: Collection[str]) -> bool:
        """No targets stand for all. A stand-in answers to the name of its target too."""
        names = (self.status.name, self.status.target.rpartition(":")[2])
        return not targets or any(target.rpartition(":")[2] in names for target in targets)


def overviews(root: Path, corpus: Path | None) -> list[Overview]:
    return [Overview.read(work, corpus) for work in work_folders(root)]


def as_json(statuses: list[Status], whole: bool = False) -> dict[str, Any]:
    """The sums of the last run, or of the `whole` history."""
    tally = Tally.sum(status.total if whole else status.run for status in statuses)
    return {
        "target": ",".join(status.name for status in statuses),
        "execs": tally.runs,
        "accepted": tally.accepted,
        "rejected": tally.outcomes["rejected"],
        "failed": tally.outcomes["finding"],
        "repeats": tally.outcomes["repeat"],
        "harness_errors": tally.outcomes["harness-error"],
        "replayed": tally.events["replayed"],
        "restarts": tally.events["restarts"],
        "features": sum(status.features for status in statuses),
        "corpus": sum(status.corpus for status in statuses),
        "skipped": dict(tally.skipped),
        "events": dict(tally.events),
        "stages": dict(tally.ticks["stage"]),
        "cpu_seconds": tally.seconds["cpu"],
        "wall_seconds": max(((s.total if whole else s.run).seconds["wall"] for s in statuses), default=0.0),
        "triage_seconds": tally.seconds["triage"],
        "supervisor_seconds": tally.seconds["supervisor"],
        "own_seconds": tally.seconds["own"],
    }
