"""Which features new programs seldom reach.

Discoveries soon become too few to learn from. Programs that reach something rare are many, and the next
discovery is mostly near one of them.
"""

import numpy as np

from covfuzz.execution.executor import Slots

_ONE_IN = 200


class Rarity:
    def __init__(self, feature_slots: int) -> None:
        self._hits = np.zeros(feature_slots, np.int32)
        self._programs = 0

    def count(self, features: Slots) -> bool:
        """Whether one of a program's features is rare."""
        hits = self._hits[features]
        self._hits[features] = hits + 1
        self._programs += 1
        return bool(len(hits) and int(hits.min()) * _ONE_IN < self._programs)
