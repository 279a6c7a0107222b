"""A restartable process that runs the target under limits of time and memory."""

from __future__ import annotations

import faulthandler
import mmap
import os
import pickle
import select
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from types import FrameType
from typing import Any, Self

import psutil

from covfuzz import feedback
from covfuzz.execution import process, verdict
from covfuzz.grammar import Node, encode
from covfuzz.target import Deferred, Finding, Outcome, Target, Timeout

DEFAULT_MEMORY_MB = 4096
_OUTPUT_TAIL = 1 << 16
_POLL_MS = 250
_IDLE_FACTOR = 6
"""A target that uses no CPU is blocked once this many timeouts have passed on the clock."""


@dataclass(frozen=True)
class Limits:
    timeout: float | None = None
    """CPU seconds for one program, in place of the target's own."""
    memory_mb: int = DEFAULT_MEMORY_MB


class Executor:
    """Call `target.prepare()` first: every restart is a fork of this process."""

    def __init__(self, target: Target, limits: Limits | None = None, scratch: Path | None = None) -> None:
        self.target = target
        self.limits = limits or Limits()
        self.timeout = self.limits.timeout or target.timeout
        self.scratch = Path(tempfile.mkdtemp(prefix="covfuzz-", dir=scratch)).resolve()
        self.features = mmap.mmap(-1, len(feedback.counters))
        """What the last call reached."""
        self._outputs = {
            name: os.open(self.scratch / name, os.O_RDWR | os.O_CREAT | os.O_APPEND)
            for name in ("stdout.txt", "stderr.txt")
        }
        self._pid = 0
        # Loaded here, so that no restart loads it again.
        self._start = target.language.start

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()
        for descriptor in self._outputs.values():
            os.close(descriptor)
        shutil.rmtree(self.scratch, ignore_errors=True)

    def run(
        self, data: bytes, exploring: bool = False, wanted: Finding | None = None
    ) -> tuple[Outcome | Deferred, bytes]:
        """The verdict or the work left to do, and the program as it ran."""
        result = self.call(verdict.run_program, data, exploring, wanted)
        return (result, data) if isinstance(result, Outcome) else result

    def finish(self, works: list[Any]) -> list[Outcome]:
        """Do deferred work as one batch, halving a batch that fails as a whole."""
        if not works:
            return []
        result = self.call(verdict.check_batch, works, timeout=self.timeout * (1 + len(works) / 4))
        if not isinstance(result, Outcome):
            return list(result)
        half = len(works) // 2
        return self.finish(works[:half]) + self.finish(works[half:]) if half else [result]

    def check(self, trees: Sequence[Node], wanted: Finding | None = None) -> list[Outcome]:
        """The final outcome of each program. With `wanted`, it only tells whether that finding shows."""
        results = [self.run(encode(self._start, tree), wanted=wanted)[0] for tree in trees]
        finished = iter(self.finish([result.work for result in results if isinstance(result, Deferred)]))
        return [next(finished) if isinstance(result, Deferred) else result for result in results]

    def unpack(self, tree: Node, finding: Finding | None) -> dict[str, str] | Outcome:
        files: dict[str, str] | Outcome = self.call(verdict.unpack, encode(self._start, tree), finding)
        return files

    def call(self, function: Callable[..., Any], *arguments: Any, timeout: float | None = None) -> Any:
        """`function(target, *arguments)` in the executor, or an `Outcome` that says why it gave nothing."""
        timeout = timeout or self.timeout
        if not self._pid:
            self._spawn()
        for descriptor in self._outputs.values():
            os.ftruncate(descriptor, 0)
        try:
            self._connection.send_bytes(pickle.dumps((function, arguments, timeout)))
            if self._wait(timeout):
                return pickle.loads(self._connection.recv_bytes())
        except (EOFError, ConnectionError):
            return self._death()
        self.stop()
        return verdict.failed(Finding("hang", self.target.name, f"no result after {timeout:g} seconds"))

    def output(self) -> dict[str, str]:
        """The end of what the last call printed, by file name."""
        return {
            name: os.pread(file, _OUTPUT_TAIL, max(os.fstat(file).st_size - _OUTPUT_TAIL, 0)).decode(
                errors="replace"
            )
            for name, file in self._outputs.items()
        }

    def cpu_seconds(self) -> float:
        """Of this process and all its executors so far."""
        return process.cpu_seconds() + (sum(psutil.Process(self._pid).cpu_times()[:4]) if self._pid else 0)

    def resident_mb(self) -> int:
        return psutil.Process(self._pid).memory_info().rss >> 20 if self._pid else 0

    def stop(self) -> int:
        """End the process. The next call starts a fresh one."""
        if not self._pid:
            return 0
        pid, self._pid = self._pid, 0
        status = process.kill(pid)
        self._connection.close()
        return status

    def _spawn(self) -> None:
        self._connection, theirs = Pipe()
        self._pid = process.fork(lambda: self._serve(theirs))
        theirs.close()
        self._poller = select.poll()
        self._poller.register(self._connection, select.POLLIN)

    def _wait(self, timeout: float) -> bool:
        """The executor times Python code itself. This catches what never returns to Python."""
        if self._poller.poll(_POLL_MS):
            return True
        child = psutil.Process(self._pid)
        started_cpu = last_cpu = sum(child.cpu_times()[:4])
        last_progress = time.monotonic()
        while not self._poller.poll(_POLL_MS):
            if child.status() == psutil.STATUS_ZOMBIE:
                # A process that it left behind holds the pipe open.
                raise EOFError
            cpu = sum(child.cpu_times()[:4])
            if cpu > last_cpu:
                last_cpu, last_progress = cpu, time.monotonic()
            if cpu - started_cpu > timeout + 1 or time.monotonic() - last_progress > timeout * _IDLE_FACTOR:
                return False
        return True

    def _death(self) -> Outcome:
        status = self.stop()
        stderr = self.output()["stderr.txt"]
        cause = f"killed by {signal.Signals(-status).name}" if status < 0 else f"exit with status {status}"
        finding = self.target.explain_death(stderr)
        return verdict.failed(finding or Finding("crash", self.target.name, cause, cause, stderr))

    def _serve(self, connection: Connection) -> None:
        self._connection.close()
        self._isolate()
        blank = bytes(len(feedback.counters))
        alarm = _Alarm()
        while True:
            function, arguments, timeout = pickle.loads(connection.recv_bytes())
            feedback.counters[:] = blank
            try:
                alarm.set(timeout)
                try:
                    result = function(self.target, *arguments)
                finally:
                    alarm.set(0)
            except BaseException as error:
                result = verdict.judge(self.target, error)
            self.features[:] = feedback.counters
            sys.stdout.flush()
            connection.send_bytes(pickle.dumps(result))

    def _isolate(self) -> None:
        # If it stayed enabled, as under pytest, enabling it below would not set its handlers again.
        faulthandler.disable()
        for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP, signal.SIGPIPE}:
            signal.signal(number, signal.SIG_DFL)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(self._outputs["stdout.txt"], 1)
        os.dup2(self._outputs["stderr.txt"], 2)
        sys.stdout = os.fdopen(1, "w", errors="backslashreplace")
        sys.stderr = os.fdopen(2, "w", 1, errors="backslashreplace")
        faulthandler.enable()
        os.chdir(self.scratch)
        tempfile.tempdir = os.environ["TMPDIR"] = str(self.scratch)
        process.limit_memory(self.limits.memory_mb)


class _Alarm:
    """Rings at half time to note the stack, then raises `Timeout` until the target lets it through."""

    def __init__(self) -> None:
        self._seconds = 0.0
        self._frames: list[FrameType] = []
        signal.signal(signal.SIGPROF, self._ring)

    def set(self, seconds: float) -> None:
        self._seconds, self._frames = seconds, []
        signal.setitimer(signal.ITIMER_PROF, seconds / 2, seconds / 2)

    def _ring(self, number: int, frame: FrameType | None) -> None:
        if self._frames:
            raise Timeout(self._seconds, self._frames)
        self._frames = [running for running, _ in traceback.walk_stack(frame)]
