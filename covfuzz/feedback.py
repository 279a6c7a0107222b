"""The features that the running program has reached, one byte each.

A target's own features come first. Instrumented modules write to the slots after them.
"""

import zlib
from collections.abc import Iterable

counters = bytearray(1)
ticks: list[tuple[str, str]] = []
is_blind = False
"""In a blind campaign, a target is told nothing of what its programs reach."""
_own_slots = 1
_seen = 0


def reserve(own_slots: int, edge_slots: int) -> None:
    """Size the map in place: instrumented code holds a reference to it."""
    global _own_slots
    _own_slots = own_slots
    # Whole 64-bit words, so that two maps compare quickly.
    counters[:] = bytes(-(-(own_slots + edge_slots) // 8) * 8)


def is_collecting() -> bool:
    """Whether features are read at all. A target can skip costly tracing when they are not."""
    return len(counters) > 1


def has_news() -> bool:
    """Whether the program has reached something that was not reached at any earlier call in this process."""
    global _seen
    earlier, _seen = _seen, _seen | int.from_bytes(counters)
    return _seen != earlier and not is_blind


def slot(*parts: object) -> int:
    return zlib.crc32(repr(parts).encode()) % _own_slots


def feature(*parts: object) -> None:
    """Tell the fuzzer that the program reached something that code coverage does not show."""
    counters[slot(*parts)] = 1


def numbered_features(numbers: Iterable[int]) -> None:
    """Like `feature`, for numbered things. Numbers below `Target.feature_slots` never collide."""
    for number in numbers:
        counters[number % _own_slots] = 1


def tick(checklist: str, item: str) -> None:
    """Count an item of one of `Target.checklists`, or with "stage" a stage that the program has reached."""
    ticks.append((checklist, item))
