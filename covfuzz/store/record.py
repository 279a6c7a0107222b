"""What is stored about one bug."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from covfuzz.errors import Damaged
from covfuzz.store.files import read_json, write_json
from covfuzz.target import Finding, HarnessError, Outcome


@dataclass
class Record:
    id: str
    target: str
    """As typed on the command line."""
    compiler: str
    finding: Finding
    options: dict[str, Any] = field(default_factory=dict)
    """The target's own command-line options."""
    traits: list[str] = field(default_factory=list)
    hits: int = 1
    reduced: bool = False
    confirmed: bool = False
    """It failed again in a fresh process: by its reproducer, if the target writes one."""
    is_unconfirmable: bool = False
    """It fails again in a fresh executor, but it has no reproducer that can tell on this machine."""
    merged: list[str] = field(default_factory=list)
    """The ids of findings that turned out to be this one."""
    limits: dict[str, Any] = field(default_factory=dict)
    """For a hang or a lack of memory, the limits that were not the defaults."""
    hits_from: dict[str, int] = field(default_factory=dict)
    """By their place, the hits that came from the findings of other work folders."""
    fixed_in: str | None = None
    """The compiler on which a recheck no longer showed it."""
    reason: str = ""
    """Why it is muted."""

    @property
    def flaky(self) -> bool:
        return self.reduced and not (self.confirmed or self.is_unconfirmable)

    def explains(self, finding: Finding, traits: Collection[str]) -> bool:
        """Whether another failure is this bug again."""
        if finding.signature != self.finding.signature:
            return False
        return not finding.is_vague or set(self.traits) <= set(traits)

    def subsumes(self, other: Record) -> bool:
        """Whether the other is this bug again, and no better a report of it."""
        is_distinctive = self.reduced or not self.finding.is_vague
        is_as_good = (self.reduced, self.confirmed) >= (other.reduced, other.confirmed)
        return is_distinctive and is_as_good and self.explains(other.finding, other.traits)

    def absorb(self, duplicate: Record) -> None:
        self.hits += duplicate.hits
        self.hits_from |= duplicate.hits_from
        self.merged = sorted({*self.merged, duplicate.id, *duplicate.merged} - {self.id})

    def expects(self, outcome: Outcome, compiler: str) -> bool:
        """As a regression: the outcome is this bug, or on another version whatever bug that has there."""
        return outcome.shows(self.finding) or (compiler != self.compiler and outcome.finding is not None)

    def is_among(self, others: Iterable[Record]) -> bool:
        return any(other.explains(self.finding, self.traits) for other in others)

    def save(self, path: Path) -> None:
        fields = asdict(self)
        write_json(path, {"id": self.id, **fields.pop("finding"), **fields})

    @classmethod
    def load(cls, path: Path) -> Record:
        fields = read_json(path)
        try:
            finding = Finding(
                **{name: fields.pop(name) for name in Finding.__dataclass_fields__ & fields.keys()}
            )
            return cls(finding=finding, **fields)
        except (KeyError, TypeError, HarnessError) as error:
            raise Damaged(f"{path}: not a finding ({error})") from None
