"""Tells a hang from a busy machine."""

import time

import psutil

from covfuzz.execution import process

_SLACK_SECONDS = 1.0
_PATIENCE = 6
"""In timeouts: how long a process may sleep, or its children may run."""
_LONGEST_STEP = 1.0
"""A longer gap between two looks was a suspended or starved machine, not a sleeping target."""


class Watchdog:
    def __init__(self, pid: int, timeout: float) -> None:
        self._process, self._timeout = psutil.Process(pid), timeout
        self._first_own = self._own = process.cpu_seconds_of([self._process])
        self._first_total: float | None = None
        self._total = self._slept = 0.0
        self._looked = time.monotonic()

    def is_dead(self) -> bool:
        return self._process.status() == psutil.STATUS_ZOMBIE

    def is_hung(self) -> bool:
        """Call a few times a second."""
        step, self._looked = min(time.monotonic() - self._looked, _LONGEST_STEP), time.monotonic()
        own, before = process.cpu_seconds_of([self._process]), self._own
        self._own = own
        if own > before or self._process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP):
            self._slept = 0
            return own - self._first_own > self._timeout + _SLACK_SECONDS
        self._slept += step
        if self._slept < min(self._timeout, _SLACK_SECONDS):
            return False
        total, before = process.cpu_seconds_of(process.family(self._process.pid)), self._total
        self._total = total
        if self._first_total is None:
            self._first_total = total
        elif total > before:
            self._slept = 0
        return max(self._slept, total - self._first_total) > self._timeout * _PATIENCE
