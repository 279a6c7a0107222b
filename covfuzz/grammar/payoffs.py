"""How well each of a fuzzer's choices has paid lately, beside the average."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

_FORGET_EVERY, _MEMORY = 16, 0.94
"""Counted in discoveries. Counted in runs, all would be forgotten once they are rare."""
_DROUGHT = 1.5
"""When the cost has grown by this factor without one, what paid before counts for less."""
_PRIOR_WINS, _NEGLIGIBLE = 4.0, 0.1
_GREED = 3
_LEAST, _MOST = 1 / 5, 8.0


class Payoffs:
    def __init__(self) -> None:
        self._costs: dict[Hashable, float] = defaultdict(float)
        self._wins: dict[Hashable, float] = defaultdict(float)
        self._cost = self._won = self._cost_at_discovery = 0.0
        self._discoveries = 0

    def credit(self, choices: Iterable[Hashable], gain: float, cost: float = 1.0) -> None:
        """For one program, and the choices that went into it. A usual discovery gains 1."""
        self._cost += cost
        costs = self._costs
        for choice in choices:
            costs[choice] += cost
            if gain:
                self._wins[choice] += gain
        if gain:
            self._won += gain
            self._discoveries += 1
            if self._discoveries % _FORGET_EVERY == 0:
                self._forget(_MEMORY)
            self._cost_at_discovery = self._cost
        elif self._won > _NEGLIGIBLE and self._cost > _DROUGHT * self._cost_at_discovery:
            self._forget(1 / _DROUGHT)

    def bias(self, choice: Hashable) -> float:
        """The factor for its odds. It is bounded, so that no choice starves."""
        if not self._won:
            return 1.0
        expected = self._costs[choice] * self._won / self._cost
        return min(
            max(((self._wins[choice] + _PRIOR_WINS) / (expected + _PRIOR_WINS)) ** _GREED, _LEAST), _MOST
        )

    def _forget(self, kept: float) -> None:
        self._cost *= kept
        self._won *= kept
        for table in (self._costs, self._wins):
            for choice in table:
                table[choice] *= kept
