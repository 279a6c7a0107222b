"""Shares time among a few choices, by what each has lately found in a second."""

from bisect import bisect
from collections.abc import Callable, Mapping
from itertools import accumulate
from typing import Generic, TypeVar

from covfuzz.grammar.payoffs import Payoffs

Arm = TypeVar("Arm")

_REWEIGH_EVERY = 32


class Bandit(Generic[Arm]):
    def __init__(self, shares: Mapping[Arm, float], draw: Callable[[], float]) -> None:
        """`shares` are those of the time, for as long as no choice is known to be better."""
        self._shares, self._arms, self._draw = shares, list(shares), draw
        self._payoffs = Payoffs()
        self._runs, self._seconds = dict.fromkeys(shares, 0), dict.fromkeys(shares, 0.0)
        self._odds = list(accumulate(shares.values()))
        self._credits = 0

    def choose(self) -> Arm:
        return self._arms[bisect(self._odds, self._draw() * self._odds[-1])]

    def credit(self, arm: Arm, gain: float, seconds: float) -> None:
        self._payoffs.credit((arm,), gain, seconds)
        self._runs[arm] += 1
        self._seconds[arm] += seconds
        self._credits += 1
        if self._credits % _REWEIGH_EVERY == 0:
            self._odds = list(accumulate(map(self._odds_of, self._arms)))

    def _odds_of(self, arm: Arm) -> float:
        usual = sum(self._seconds.values()) / self._credits
        cost = (self._seconds[arm] + usual) / (self._runs[arm] + 1)
        return self._shares[arm] * self._payoffs.bias(arm) / cost
