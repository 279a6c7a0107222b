"""A campaign's corpus: what each entry reaches, which files still wait for a replay, and culling."""

import random
from collections import deque
from contextlib import suppress
from pathlib import Path

import numpy as np

from covfuzz import feedback
from covfuzz.campaign.messages import Subject
from covfuzz.grammar import Node, decode
from covfuzz.store import feature_cache
from covfuzz.store.feature_cache import Entry
from covfuzz.store.tally import Tally
from covfuzz.targets import DEFINING_OPTIONS

_WORTH_CULLING = 100
_HEAD_START_SECONDS, _UNMEASURED_SHARE = 10.0, 0.5
_MEASURED_SECONDS, _MEASURED_SHARE = 1.0, 0.03
"""An entry whose features are cached is still replayed, slowly: an edited compiler may now fail on it."""


class Pool:
    def __init__(self, subject: Subject, fingerprint: str, rng: random.Random) -> None:
        self._subject, self._fingerprint = subject, fingerprint
        self._grammar, self._corpus = subject.target.language, subject.work.corpus
        self.stored = set(self._corpus.files())
        # Under a target's options, what another campaign kept may only seem to add nothing.
        is_narrowed = subject.options.keys() - set(DEFINING_OPTIONS)
        self._protected = {*subject.seeds, *(self.stored if is_narrowed else ())}
        self.entries: dict[Path, Entry] = {}
        self._holders = np.zeros(len(feedback.counters), np.int32)
        """For each feature, how many entries reach it."""
        self._spare: set[Path] = set()
        self._is_cached = True
        for name, entry in feature_cache.load(subject.work.feature_cache, fingerprint).items():
            # The file is what counts: it may have been edited, or the grammar may have.
            with suppress(OSError):
                if (self._corpus.folder / name).read_bytes() == self._text(entry).encode(errors="replace"):
                    self._hold(self._corpus.folder / name, entry)
        measured = {path.name for path in self.entries}
        files = [*subject.committed, *sorted(self.stored, key=lambda path: (path.stat().st_size, path))]
        unmeasured = {path.name: path for path in files if path.name not in measured}
        self._unmeasured = deque([*subject.seeds, *unmeasured.values()])
        self._measured = deque(rng.sample(list(self.entries), len(self.entries)))

    @property
    def features(self) -> int:
        return int(np.count_nonzero(self._holders))

    def smallest_first(self) -> list[Entry]:
        return sorted(self.entries.values(), key=lambda entry: len(entry.data))

    def files_to_replay(self, count: int, tally: Tally, jobs: int) -> list[Path]:
        """None while replays have had their share of the time, so that mutation starts soon."""
        queue, seconds, share = (
            (self._unmeasured, _HEAD_START_SECONDS, _UNMEASURED_SHARE)
            if self._unmeasured
            else (self._measured, _MEASURED_SECONDS, _MEASURED_SHARE)
        )
        if tally.seconds["replay"] > seconds * jobs + share * tally.seconds["cpu"]:
            return []
        return [queue.popleft() for _ in range(min(count, -(-len(queue) // jobs)))]

    def take_back(self, files: list[Path]) -> None:
        self._unmeasured += files

    def note_passed(self, file: Path) -> None:
        if file in self.stored and file not in self.entries:
            self._spare.add(file)

    def is_new(self, entry: Entry) -> bool:
        return not self._holders[entry.features].all()

    def add(self, entry: Entry) -> Node:
        tree: Node = decode(self._grammar.start, entry.data)
        path = self._corpus.add(self._grammar.print(tree))
        self.stored.add(path)
        self._spare.discard(path)
        if earlier := self.entries.get(path):
            self._holders[earlier.features] -= 1
            entry = entry._replace(features=np.union1d(earlier.features, entry.features))
        self._hold(path, entry._replace(features=entry.features.astype(np.int32)))
        self._is_cached = False
        return tree

    def cull(self) -> int:
        """Delete the files that add nothing, the largest first. Returns how many."""
        holders, doomed = self._holders.copy(), self._spare - self._protected if self.entries else set()
        for path, entry in sorted(self.entries.items(), key=lambda item: -len(item[1].data)):
            if path not in self._protected and (holders[entry.features] > 1).all():
                holders[entry.features] -= 1
                doomed.add(path)
        if len(doomed) < _WORTH_CULLING:
            return 0
        for path in doomed:
            path.unlink(missing_ok=True)
            if gone := self.entries.pop(path, None):
                self._holders[gone.features] -= 1
        self.stored -= doomed
        self._spare -= doomed
        self._measured = deque(path for path in self._measured if path not in doomed)
        self._unmeasured = deque(path for path in self._unmeasured if path not in doomed)
        self._is_cached = False
        return len(doomed)

    def save_cache(self) -> None:
        if self.entries and not self._is_cached:
            by_name = {path.name: entry for path, entry in self.entries.items()}
            feature_cache.save(self._subject.work.feature_cache, self._fingerprint, by_name)
            self._is_cached = True

    def _hold(self, path: Path, entry: Entry) -> None:
        self.entries[path] = entry
        self._holders[entry.features] += 1

    def _text(self, entry: Entry) -> str:
        return self._grammar.print(decode(self._grammar.start, entry.data))
