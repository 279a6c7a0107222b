"""Chooses which finding a worker triages next."""

from collections import Counter
from collections.abc import Callable, Iterable

from covfuzz.store.record import Record

_MOST_FILE_TASKS = 16
_HEAD_START = 2
"""Silent wrong results matter most, so each of their signatures gets this many reductions first."""


class TriageQueue:
    def __init__(self, is_known: Callable[[Record], bool]) -> None:
        self._is_known = is_known
        self.without_files: dict[str, Record] = {}
        self.assigned: dict[str, object] = {}
        """By id, the worker that has the finding."""
        self.passed_over: set[str] = set()
        """What this campaign's options cannot show."""
        self._reductions: Counter[str] = Counter()

    def choose(self, records: Iterable[Record], may_reduce: bool) -> tuple[list[Record], bool]:
        """Files for every new finding at once. Then one reduction: of the signature that has had fewest."""
        if self.without_files or not may_reduce:
            return [
                self.without_files.pop(name) for name in list(self.without_files)[:_MOST_FILE_TASKS]
            ], False
        taken = self.assigned.keys() | self.passed_over
        waiting = [r for r in records if not r.reduced and r.fixed_in is None and r.id not in taken]
        chosen = sorted(waiting, key=self._priority)[:1]
        self._reductions.update(record.finding.signature for record in chosen)
        return chosen, True

    def _priority(self, record: Record) -> tuple[bool, int, int]:
        finding = record.finding
        turn = self._reductions[finding.signature] - _HEAD_START * (finding.kind == "wrong-result")
        return self._is_known(record) and not finding.is_vague, turn, finding.severity

    def release(self, worker: object) -> bool:
        """Take back the tasks of a worker that died. Returns whether it had any."""
        count = len(self.assigned)
        self.assigned = {name: owner for name, owner in self.assigned.items() if owner is not worker}
        return len(self.assigned) < count
