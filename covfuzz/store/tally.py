"""The counts of a campaign, or of any stretch of one."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Tally:
    outcomes: Counter[str] = field(default_factory=Counter)
    """Runs, by the status of their outcome. A `repeat` left the same deferred work as an earlier one."""
    events: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)
    """Failures, by the pattern that they matched."""
    seconds: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    """`wall` and `cpu`, with its parts: `triage`, `replay`, covfuzz's `own` work and its `supervisor`."""
    ticks: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))

    @property
    def runs(self) -> int:
        return self.outcomes.total()

    @property
    def accepted(self) -> int:
        return self.outcomes["ok"] + self.outcomes["repeat"]

    def add(self, other: Tally) -> None:
        self._update(vars(other))

    @classmethod
    def sum(cls, tallies: Iterable[Tally]) -> Tally:
        total = cls()
        for tally in tallies:
            total.add(tally)
        return total

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Tally:
        tally = cls()
        tally._update(fields)
        return tally

    def _update(self, fields: Mapping[str, Any]) -> None:
        self.outcomes.update(fields["outcomes"])
        self.events.update(fields["events"])
        self.skipped.update(fields["skipped"])
        for name, seconds in fields["seconds"].items():
            self.seconds[name] += seconds
        for checklist, counts in fields["ticks"].items():
            self.ticks[checklist].update(counts)
