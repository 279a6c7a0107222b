"""The executor's own process: it makes the calls that it is sent, under a timer."""

import faulthandler
import mmap
import os
import pickle
import signal
import sys
import tempfile
import time
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from types import FrameType
from typing import NoReturn

import numpy as np

from covfuzz import feedback
from covfuzz.execution import process, verdict
from covfuzz.execution.output import Output
from covfuzz.target import Target, Timeout

SHOW_STACK = signal.SIGUSR2
_alarm: "_Alarm | None" = None


def isolate(scratch: Path, output: Output, memory_mb: int) -> None:
    # If it stayed enabled, as under pytest, enabling it below would not set its handlers again.
    faulthandler.disable()
    for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP, signal.SIGPIPE}:
        signal.signal(number, signal.SIG_DFL)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(output.stdout, 1)
    os.dup2(output.stderr, 2)
    sys.stdout = os.fdopen(1, "w", errors="backslashreplace", closefd=False)
    sys.stderr = os.fdopen(2, "w", 1, errors="backslashreplace", closefd=False)
    faulthandler.enable()
    faulthandler.register(SHOW_STACK)
    os.chdir(scratch)
    tempfile.tempdir = os.environ["TMPDIR"] = str(scratch)
    process.limit_memory(memory_mb)


class Position:
    """Where the executor is, in shared memory, for whoever watches it or finds it dead."""

    def __init__(self) -> None:
        self._values = np.frombuffer(mmap.mmap(-1, 24), np.float64)

    def start(self, call: int, seconds: float) -> None:
        self._values[0], self._values[1] = call, seconds

    def restart(self, seconds: float) -> None:
        self._values[1:] = seconds, self._values[2] + 1

    def read(self) -> tuple[int, float, float]:
        """The number of the running call, the time that it has, and how often a clock was restarted."""
        call, seconds, restarts = self._values.tolist()
        return int(call), seconds, restarts


def restart_clock(factor: float = 1) -> None:
    """For a target whose one run has many parts: from now it has `factor` timeouts afresh."""
    if _alarm:
        _alarm.restart(factor)


def serve(target: Target, connection: Connection, position: Position) -> NoReturn:
    global _alarm
    alarm = _alarm = _Alarm(position)
    blank, pid = bytes(len(feedback.counters)), os.getpid()
    counters = np.frombuffer(feedback.counters, bool)
    while True:
        function, calls, timeout = pickle.loads(connection.recv_bytes())
        replies = []
        for number, arguments in enumerate(calls):
            feedback.counters[:] = blank
            feedback.ticks.clear()
            started = time.perf_counter()
            try:
                alarm.start(number, timeout)
                try:
                    result = function(target, *arguments)
                finally:
                    alarm.stop()
            except BaseException as error:
                result = verdict.judge(target, error)
            if os.getpid() != pid:
                # The target forked, and its child came back here.
                os._exit(0)
            seconds = time.perf_counter() - started
            replies.append((result, counters.nonzero()[0].tobytes(), tuple(feedback.ticks), seconds))
        with suppress(OSError, ValueError):
            sys.stdout.flush()
        connection.send_bytes(pickle.dumps(replies))


class _Alarm:
    """Rings at half time to note the stack, then raises `Timeout` until the target lets it through."""

    def __init__(self, position: Position) -> None:
        self._position = position
        self._timeout = self._seconds = 0.0
        self._frames: list[FrameType] = []
        signal.signal(signal.SIGPROF, self._ring)

    def start(self, call: int, timeout: float) -> None:
        self._timeout = timeout
        self._position.start(call, timeout)
        self._set(timeout)

    def restart(self, factor: float) -> None:
        self._position.restart(self._timeout * factor)
        self._set(self._timeout * factor)

    def _set(self, seconds: float) -> None:
        self._seconds, self._frames = seconds, []
        signal.setitimer(signal.ITIMER_PROF, seconds / 2, seconds / 2)

    def stop(self) -> None:
        signal.setitimer(signal.ITIMER_PROF, 0)

    def _ring(self, number: int, frame: FrameType | None) -> None:
        if self._frames:
            raise Timeout(self._seconds, self._frames)
        self._frames = [running for running, _ in traceback.walk_stack(frame)]
