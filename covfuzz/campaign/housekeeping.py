"""Keeps a worker and its executor from growing, in memory, processes or files."""

import time
from contextlib import suppress
from pathlib import Path

import psutil

from covfuzz.execution import process
from covfuzz.execution.executor import Executor

_LOOK_SECONDS = 2.0
_MOST_GROWTH_MB = 200
_MOST_PROCESSES = 16
_MOST_SCRATCH_BYTES = 128 << 20
_BYTES_PER_FILE = 4096
_LONGEST_LIFE = 1800.0


class Housekeeper:
    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self._born = self._looked = time.monotonic()
        self._own_mb = self._executor_mb = 0
        self._said: set[str] = set()

    def tidy(self) -> bool:
        """Whether the worker should make way for a fresh one."""
        executor, now = self._executor, time.monotonic()
        if now - self._looked < _LOOK_SECONDS:
            return False
        self._looked = now
        own_mb, executor_mb = psutil.Process().memory_info().rss >> 20, executor.resident_mb()
        self._own_mb, self._executor_mb = self._own_mb or own_mb, self._executor_mb or executor_mb
        descendants = psutil.Process().children(recursive=True)
        if len(descendants) > _MOST_PROCESSES:
            self._say_once("the target leaves processes behind: they are ended, and its executor restarted")
            executor.stop()
        elif executor_mb > self._executor_mb + _MOST_GROWTH_MB:
            executor.stop()
        if any(descendant.pid != executor.pid for descendant in descendants):
            process.end_orphans(spared=[executor.pid])
        if _size(executor.scratch) > _MOST_SCRATCH_BYTES:
            self._say_once(
                "the target fills its folder with files: they are removed, and its worker restarted"
            )
            return True
        return own_mb > self._own_mb + _MOST_GROWTH_MB or now - self._born > _LONGEST_LIFE

    def _say_once(self, notice: str) -> None:
        if notice not in self._said:
            self._said.add(notice)
            self._executor.notices.append(notice)


def _size(folder: Path) -> int:
    total = 0
    # The target may be changing it.
    with suppress(OSError):
        for path in folder.rglob("*"):
            total += path.lstat().st_size + _BYTES_PER_FILE
    return total
