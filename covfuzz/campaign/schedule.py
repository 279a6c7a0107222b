"""Shares the jobs among targets. Time moves toward those that still find something new."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from covfuzz.store.tally import Tally

_TURNS = 5
_SHORTEST_TURN, _LONGEST_TURN = 5.0, 300.0
_ENTRIES_PER_FINDING = 10
_MEMORY = 0.5
_LEAST_WEIGHT = 0.1
"""Of the best target's. A stalled one is not dropped, since coverage comes in bursts."""


def turn_seconds(seconds: float | None, targets: int, jobs: int) -> float:
    """Long enough for caches to warm up, and short enough for each target to get several."""
    job_seconds = (seconds or 3600.0) * min(jobs, targets) / targets
    return min(max(job_seconds / _TURNS, min(_SHORTEST_TURN, job_seconds)), _LONGEST_TURN)


@dataclass
class _Account:
    charged: float = 0.0
    """Turns, each divided by the weight that the target had then."""
    counted: tuple[float, float] = (0.0, 0.0)
    discoveries: float = 0.0
    cpu_seconds: float = 0.0

    def update(self, tally: Tally) -> None:
        now = (tally.events["kept"] + _ENTRIES_PER_FINDING * tally.events["found"], tally.seconds["cpu"])
        if tally.runs and now[1] > self.counted[1] + 1:
            self.discoveries = self.discoveries * _MEMORY + now[0] - self.counted[0]
            self.cpu_seconds = self.cpu_seconds * _MEMORY + now[1] - self.counted[1]
            self.counted = now

    @property
    def promise(self) -> float | None:
        return math.sqrt(self.discoveries / self.cpu_seconds) if self.cpu_seconds else None


class Schedule:
    def __init__(self) -> None:
        self._accounts: dict[str, _Account] = {}

    def next_turn(self, tallies: Mapping[str, Tally], jobs: int) -> Counter[str]:
        """By target, its jobs."""
        accounts = {name: self._accounts.setdefault(name, _Account()) for name in tallies}
        for name, account in accounts.items():
            account.update(tallies[name])
        best = max(account.promise or 0.0 for account in accounts.values())
        shares: Counter[str] = Counter()
        for _ in range(jobs):
            name = min(accounts, key=lambda name: accounts[name].charged)
            promise = accounts[name].promise
            accounts[name].charged += 1 / max(
                promise / best if best and promise is not None else 1, _LEAST_WEIGHT
            )
            shares[name] += 1
        return shares
