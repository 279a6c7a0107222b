"""Corpus minimization: few and small entries that reach all that the corpus reaches."""

import heapq
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from covfuzz.execution import verdict
from covfuzz.execution.executor import Executor
from covfuzz.grammar import Node, encode
from covfuzz.target import Deferred


def measure(executor: Executor, programs: Iterable[tuple[Path, Node]]) -> dict[Path, int]:
    """What each passing program reaches, as a set of bits."""
    target = executor.target
    reached: dict[Path, int] = {}
    waiting: dict[Path, object] = {}

    def drop_failures() -> None:
        for path, outcome in zip(waiting, executor.finish(list(waiting.values())), strict=True):
            if outcome.status != "ok":
                del reached[path]
            else:
                reached[path] |= union(1 << slot for slot in outcome.reached)
        waiting.clear()

    for path, tree in programs:
        data = encode(target.language.start, tree)
        executor.call(verdict.forget_features)
        result, _ = executor.run(data)
        if isinstance(result, Deferred):
            waiting[path] = result.work
        elif not result.passes:
            continue
        packed = np.packbits(np.frombuffer(executor.features, np.uint8), bitorder="little")
        reached[path] = int.from_bytes(packed.tobytes(), "little")
        if len(waiting) >= target.batch_size:
            drop_failures()
    drop_failures()
    return reached


def union(sets: Iterable[int]) -> int:
    total = 0
    for bits in sets:
        total |= bits
    return total


def cover(reached: Mapping[Path, int], sizes: Mapping[Path, int], limit: int | None = None) -> list[Path]:
    """Greedily, the entry that adds most, and of those the smallest."""
    queue = [(-bits.bit_count(), sizes[path], path) for path, bits in reached.items()]
    heapq.heapify(queue)
    chosen: list[Path] = []
    covered = 0
    while queue and len(chosen) != limit:
        promised, size, path = heapq.heappop(queue)
        gain = (reached[path] & ~covered).bit_count()
        if gain == -promised and gain:
            chosen.append(path)
            covered |= reached[path]
        elif gain:
            heapq.heappush(queue, (-gain, size, path))
    for path in chosen[::-1]:
        if union(reached[other] for other in chosen if other != path) == covered:
            chosen.remove(path)
    return chosen
