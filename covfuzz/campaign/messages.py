"""What the supervisor and its workers tell each other. A worker sends a `Report` and waits for `Orders`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from covfuzz.execution.executor import Limits
from covfuzz.store.record import Record
from covfuzz.target import Finding


@dataclass(frozen=True)
class Settings:
    spec: str
    """The target as typed."""
    options: dict[str, Any] = field(default_factory=dict)
    seconds: float | None = None
    runs: int | None = None
    jobs: int = 1
    seed: str = ""
    seeds: Sequence[Path] = ()
    known: Sequence[Record] = ()
    """Regressions. Their bugs are not new."""
    blind: bool = False
    limits: Limits = field(default_factory=Limits)
    skip_exceptions: Sequence[str] = ()
    stop_on_first: bool = False
    libfuzzer_flags: Sequence[str] = ()


@dataclass
class Entry:
    """A passing program that reached something new."""

    data: bytes
    features: np.ndarray[Any, Any]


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


@dataclass
class Triaged:
    record_id: str
    data: bytes
    finding: Finding
    files: dict[str, str]
    reduced: bool
    confirmed: bool


@dataclass
class Report:
    counts: Counter[str] = field(default_factory=Counter)
    """Runs, by the status of their outcome."""
    entries: list[Entry] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    harness_errors: list[tuple[bytes, str]] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    triaged: list[Triaged] = field(default_factory=list)
    triage_seconds: float = 0.0
    may_reduce: bool = False


@dataclass
class Orders:
    inputs: list[bytes | Path]
    """Seeds, and the discoveries of other workers."""
    tasks: list[Task]
