"""How far the campaigns on one target have come."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from covfuzz.errors import Damaged
from covfuzz.store.files import read_json, write_json
from covfuzz.store.tally import Tally

_MOST_SAMPLES = 400


class Sample(NamedTuple):
    """Totals over all campaigns so far."""

    wall_seconds: float
    cpu_seconds: float
    runs: int
    features: int
    findings: int


@dataclass
class Status:
    name: str
    target: str
    """As typed."""
    compiler: str = ""
    run: Tally = field(default_factory=Tally)
    """Of the running campaign, or the last."""
    earlier: Tally = field(default_factory=Tally)
    features: int = 0
    corpus: int = 0
    findings: int = 0
    new: list[str] = field(default_factory=list)
    """The ids of what this run found that is neither known nor muted."""
    unreduced: int = 0
    jobs: int = 0
    updated: float = 0.0
    """In seconds since 1970, like the next two."""
    ends: float | None = None
    last_discovery: float | None = None
    history: list[Sample] = field(default_factory=list)
    checklists: dict[str, list[str]] = field(default_factory=dict)

    @property
    def total(self) -> Tally:
        return Tally.sum([self.earlier, self.run])

    def sample(self) -> None:
        """The newest sample is always there. The others thin out, and stay evenly spaced."""
        total, history = self.total, self.history
        now = Sample(total.seconds["wall"], total.seconds["cpu"], total.runs, self.features, self.findings)
        spacing = now.wall_seconds / _MOST_SAMPLES
        if len(history) > 1 and history[-1].wall_seconds - history[-2].wall_seconds < 2 * spacing:
            history.pop()
        history.append(now)
        if len(history) > _MOST_SAMPLES:
            latest_by_period = {sample.wall_seconds // (2 * spacing): sample for sample in history}
            history[1:] = latest_by_period.values()

    def save(self, path: Path) -> None:
        write_json(path, vars(self) | {"run": vars(self.run), "earlier": vars(self.earlier)}, indent=None)

    @classmethod
    def load(cls, path: Path) -> Status:
        fields = read_json(path)
        try:
            fields |= {name: Tally.from_json(fields[name]) for name in ("run", "earlier")}
            fields["history"] = list(map(Sample._make, fields["history"]))
            return cls(**fields)
        except (KeyError, TypeError, AttributeError) as error:
            raise Damaged(f"{path}: not a campaign's status ({error})") from None
