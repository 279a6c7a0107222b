"""The programs that one worker mutates, and what libFuzzer is told of them."""

import random
from collections import deque
from dataclasses import dataclass

import numpy as np

from covfuzz.execution.executor import Slots
from covfuzz.store.feature_cache import Entry

_SEED_SLOTS = 1 << 12
_MOST_SHOWN = 32
"""libFuzzer walks its whole corpus for each new feature, and a few of an entry's tell how rare it is."""
_RIVALS = 7
_WORTH_REPLACING = 0.8
NOTHING: Slots = np.zeros(0, np.intp)


@dataclass
class Parent:
    data: bytes
    own: Slots
    """What it was the first to reach."""
    seconds: float
    turns: int = 0

    def is_outdone_by(self, data: bytes, features: Slots) -> bool:
        if len(data) >= _WORTH_REPLACING * len(self.data) or not 0 < len(self.own) <= len(features):
            return False
        return bool((features.take(features.searchsorted(self.own), mode="clip") == self.own).all())


class Parents:
    def __init__(self, feature_slots: int, rng: random.Random) -> None:
        self._rng = rng
        self._hits = np.ones(feature_slots, np.float32)
        self.slots = feature_slots + _SEED_SLOTS
        self._all: list[Parent] = []
        self._reached = np.zeros(feature_slots, bool)
        self._shown = np.zeros(feature_slots, bool)
        self.to_show: deque[tuple[int, Slots]] = deque()

    def get(self, number: int | None) -> Parent:
        return self._all[number] if number is not None else Parent(b"", NOTHING, 0.0)

    def best_beside(self, number: int | None) -> Parent:
        """libFuzzer's choice is nearly even until it has seen many thousand runs, so it gets rivals."""
        if number is None:
            return self.get(number)
        best = self._all[number]
        if len(best.own):
            best = max(best, *self._rng.choices(self._all, k=_RIVALS), key=self._promise)
        best.turns += 1
        return best

    def count_hits(self, features: Slots) -> None:
        self._hits[features] += 1

    def _promise(self, parent: Parent) -> float:
        return float((1 / self._hits[parent.own]).sum() / (1 + parent.turns) / (parent.seconds or 1) ** 0.5)

    def new_among(self, features: Slots) -> Slots:
        return features.compress(~self._reached[features])

    def add(self, entry: Entry) -> None:
        """Unless it reaches nothing new."""
        own = self.new_among(entry.features)
        if len(own):
            self._reached[own] = True
            shown = own[:: len(own) // _MOST_SHOWN + 1]
            self._shown[shown] = True
            self._append(Parent(entry.data, own, entry.seconds), self.known_to_libfuzzer(entry.features))

    def add_seed(self, data: bytes) -> None:
        slot = len(self._reached) + len(self._all) % _SEED_SLOTS
        self._append(Parent(data, NOTHING, 0.0), np.array([slot]))

    def known_to_libfuzzer(self, features: Slots) -> Slots:
        """From these it learns which are rare, and keeps nothing."""
        return features.compress(self._shown[features])

    def _append(self, parent: Parent, shown: Slots) -> None:
        self.to_show.append((len(self._all), shown))
        self._all.append(parent)
