"""What the processes of a campaign tell each other.

A worker sends its supervisor a `Report` and waits for `Orders`. A supervisor sends the director `News`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from covfuzz.execution.executor import Limits
from covfuzz.store.feature_cache import Entry
from covfuzz.store.record import Record
from covfuzz.store.status import Status
from covfuzz.store.tally import Tally
from covfuzz.store.work import WorkFolder
from covfuzz.target import Finding, Outcome, Target


@dataclass(frozen=True)
class Cluster:
    address: str
    claims: Path
    """A scratch folder in which the campaign's targets agree who has which worker."""


@dataclass(frozen=True)
class Settings:
    """What holds for every target of a campaign."""

    seconds: float | None = None
    cpu_seconds: float | None = None
    runs: int | None = None
    """For each target."""
    continues: bool = False
    """What the last campaign marked as new stays so."""
    jobs: int = 1
    """On a cluster, the most."""
    cluster: Cluster | None = None
    seed: str = ""
    blind: bool = False
    limits: Limits = field(default_factory=Limits)
    skip_exceptions: Sequence[str] = ()
    stop_on_first: bool = False
    libfuzzer_flags: Sequence[str] = ()


@dataclass(frozen=True)
class Subject:
    """One target of a campaign."""

    target: Target
    work: WorkFolder
    spec: str
    """The target as typed."""
    options: dict[str, Any] = field(default_factory=dict)
    seeds: Sequence[Path] = ()
    """The user's. They are mutated whatever they reach."""
    committed: Sequence[Path] = ()
    known: Sequence[Record] = ()
    """Regressions. Their bugs are not new."""


@dataclass
class Start:
    """What a worker begins with."""

    name: str
    runs: int | None
    seeds: Sequence[bytes]
    entries: Sequence[Entry]


@dataclass
class Failure:
    data: bytes
    finding: Finding


@dataclass
class Task:
    """Write a finding's files, and if asked reduce and confirm it first."""

    record_id: str
    data: bytes
    finding: Finding
    reduces: bool
    limits: dict[str, Any]


@dataclass
class Triaged:
    record_id: str
    data: bytes
    finding: Finding
    files: dict[str, str]
    reduced: bool
    confirmed: bool
    is_unconfirmable: bool = False


@dataclass
class Report:
    tally: Tally = field(default_factory=Tally)
    entries: list[Entry] = field(default_factory=list)
    """They reached something new."""
    smaller: list[Entry] = field(default_factory=list)
    """They reached all that a larger entry was kept for."""
    replayed: dict[Path, Outcome] = field(default_factory=dict)
    unreadable: dict[Path, str] = field(default_factory=dict)
    failures: list[Failure] = field(default_factory=list)
    harness_errors: list[tuple[bytes, str]] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    triaged: list[Triaged] = field(default_factory=list)
    appetite: int = 0
    """How many files it can replay before its next report."""
    takes_tasks: bool = True
    is_done: bool = False
    """It has had its runs."""

    def add(self, later: "Report") -> None:
        self.tally.add(later.tally)
        for name in ("entries", "smaller", "failures", "harness_errors", "notices", "triaged"):
            getattr(self, name).extend(getattr(later, name))
        self.replayed |= later.replayed
        self.unreadable |= later.unreadable
        self.appetite, self.takes_tasks, self.is_done = later.appetite, later.takes_tasks, later.is_done


@dataclass
class Orders:
    entries: list[Entry]
    """The discoveries of other workers."""
    files: list[Path]
    tasks: list[Task]
    retire: bool


@dataclass
class Grant:
    """From the director: how many workers to keep."""

    jobs: int
    ends: float | None


@dataclass
class Stop:
    """From the director."""

    grace_seconds: float


@dataclass
class News:
    status: Status
    notices: list[str]
    capacity: int
    """How many jobs there is room for."""
    is_loading: bool
    is_over: bool
    """It has had its runs, or its first finding."""
