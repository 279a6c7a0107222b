"""Tells a hang from a busy machine."""

import time
from contextlib import suppress

import psutil

from covfuzz.execution import process

_SLACK_SECONDS = 1.0
_PATIENCE = 6
"""In timeouts: how long a process may sleep, or its children may run."""
_LONGEST_STEP = 1.0
"""A longer gap between two looks was a suspended or starved machine, not a sleeping target."""
_POLLING_SHARE = 0.05
"""With less of a core than this, and nothing that waits for one, a family of processes is only polling."""


class Watchdog:
    def __init__(self, pid: int, timeout: float) -> None:
        self._process, self._timeout = psutil.Process(pid), timeout
        self._first_own = process.cpu_seconds_of([self._process])
        self._first_total = self._total = process.cpu_seconds_of(process.with_children(pid))
        self._slept = self._unexplained = 0.0
        self._looked = time.monotonic()

    def is_dead(self) -> bool:
        return self._process.status() == psutil.STATUS_ZOMBIE

    def is_hung(self) -> bool:
        """Call a few times a second."""
        step, self._looked = min(time.monotonic() - self._looked, _LONGEST_STEP), time.monotonic()
        if not _is_working(self._process):
            self._unexplained += step
        if self._unexplained >= min(self._timeout, _LONGEST_STEP):
            family = process.family(self._process.pid)
            before, self._total = self._total, process.cpu_seconds_of(family)
            is_busy = self._total - before > _POLLING_SHARE * self._unexplained or any(
                map(_is_working, family)
            )
            self._slept += 0 if is_busy else self._unexplained
            self._unexplained = 0
        if process.cpu_seconds_of([self._process]) - self._first_own > self._timeout + _SLACK_SECONDS:
            return True
        return max(self._slept, self._total - self._first_total) > self._timeout * _PATIENCE


def _is_working(member: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return member.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
    return False
