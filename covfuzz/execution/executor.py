"""A restartable process that runs the target under limits of time and memory."""

from __future__ import annotations

import os
import pickle
import re
import select
import shutil
import signal
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Pipe
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import psutil

from covfuzz import feedback
from covfuzz.execution import process, serving, verdict
from covfuzz.execution.output import Output
from covfuzz.execution.watchdog import Watchdog
from covfuzz.grammar import Node, encode
from covfuzz.target import Deferred, Finding, Outcome, Target

DEFAULT_MEMORY_MB = 4096
_POLL_MS = 100
_UNPACK_SECONDS = 60.0
_INNERMOST_FRAME = re.compile(r'Current thread .*\n  File "(?:.*/)?(.*?)(?:\.py)?", line \d+ in (\S+)')
_SENT_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)

Slots = np.ndarray[Any, Any]
"""Places in the feature map, in rising order."""


@dataclass(frozen=True)
class Limits:
    timeout: float | None = None
    """CPU seconds for one program, in place of the target's own."""
    memory_mb: int = DEFAULT_MEMORY_MB

    def changed(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value != getattr(Limits, name)}

    def over(self, stored: Mapping[str, Any]) -> Limits:
        """Those with which a hang or a lack of memory was found, where these are just the defaults."""
        return Limits(**{**stored, **self.changed()})


class Ran(NamedTuple):
    result: Outcome | Deferred
    data: bytes
    """The program as it ran."""
    features: Slots
    ticks: tuple[tuple[str, str], ...]
    seconds: float


_Reply = tuple[Any, bytes, tuple[tuple[str, str], ...], float]


class Executor:
    """Call `target.prepare()` first: every restart is a fork of this process."""

    serving_limits: ClassVar[Limits | None] = None
    """In an executor's own process, its limits: for a target that starts executors of its own."""

    def __init__(self, target: Target, limits: Limits | None = None, scratch: Path | None = None) -> None:
        self.target = target
        self.limits = limits or Limits()
        self.timeout = self.limits.timeout or target.timeout
        self.scratch = Path(tempfile.mkdtemp(prefix="covfuzz-", dir=scratch)).resolve()
        self.pid = 0
        self.notices: list[str] = []
        """Restarts that were no program's fault, for the owner to take."""
        self._output = Output(self.scratch)
        self._position = serving.Position()
        self._reached = b""
        # Loaded here, so that no restart loads it again.
        self._start = target.language.start

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()
        self._output.close()
        shutil.rmtree(self.scratch, ignore_errors=True)

    @property
    def features(self) -> bytes:
        """The feature map of the last call."""
        counters = np.zeros(len(feedback.counters), np.uint8)
        counters[np.frombuffer(self._reached, np.intp)] = 1
        return counters.tobytes()

    def run(
        self, data: bytes, exploring: bool = False, wanted: Finding | None = None
    ) -> tuple[Outcome | Deferred, bytes]:
        """The verdict or the work left to do, and the program as it ran."""
        return self.run_all([data], exploring, wanted)[0][:2]

    def run_all(
        self, programs: Sequence[bytes], exploring: bool = False, wanted: Finding | None = None
    ) -> list[Ran]:
        """In one round trip, which costs more than a quick parser's run."""
        replies = self._call_all(verdict.run_program, [(data, exploring, wanted) for data in programs])
        runs = []
        for data, (value, reached, ticks, seconds) in zip(programs, replies, strict=True):
            result, ran = (value, data) if isinstance(value, Outcome) else value
            runs.append(Ran(result, ran, np.frombuffer(reached, np.intp), ticks, seconds))
        return runs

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
        data, timeout = encode(self._start, tree), max(self.timeout, _UNPACK_SECONDS)
        files: dict[str, str] | Outcome = self.call(verdict.unpack, data, finding, timeout=timeout)
        return files

    def call(self, function: Callable[..., Any], *arguments: Any, timeout: float | None = None) -> Any:
        """`function(target, *arguments)` in the executor, or an `Outcome` that says why it gave nothing."""
        return self._call_all(function, [arguments], timeout)[0][0]

    def output(self) -> dict[str, str]:
        """The end of what the last call printed, by file name."""
        return self._output.texts()

    def cpu_seconds(self) -> float:
        """Of this process and all its executors so far."""
        return process.cpu_seconds() + process.cpu_seconds_of(
            process.with_children(self.pid) if self.pid else []
        )

    def resident_mb(self) -> int:
        return psutil.Process(self.pid).memory_info().rss >> 20 if self.pid else 0

    def stop(self) -> int:
        """End the process. The next call starts a fresh one."""
        if not self.pid:
            return 0
        pid, self.pid = self.pid, 0
        status = process.kill(pid)
        self._connection.close()
        return status

    def _call_all(
        self, function: Callable[..., Any], calls: list[tuple[Any, ...]], timeout: float | None = None
    ) -> list[_Reply]:
        timeout = timeout or self.timeout
        replies: list[_Reply] = []
        failures: dict[int, Finding] = {}
        killed: dict[int, str] = {}
        while remaining := [call for number, call in enumerate(calls) if number not in failures]:
            try:
                replies = self._exchange(pickle.dumps((function, remaining, timeout)), timeout)
                break
            except (EOFError, ConnectionError, TimeoutError) as error:
                number = [n for n in range(len(calls)) if n not in failures][self._position.read()[0]]
                status = self.stop()
                if isinstance(error, TimeoutError):
                    failures[number] = Finding(
                        "hang", self.target.name, str(error), details=self.output()["stderr.txt"]
                    )
                elif -status in _SENT_FROM_OUTSIDE and number not in killed:
                    killed[number] = _cause(status)
                else:
                    failures[number] = self._death(status)
        self.notices += [f"an executor was {killed[n]} and restarted" for n in killed if n not in failures]
        for number in sorted(failures):
            replies.insert(number, (verdict.failed(failures[number]), b"", (), 0.0))
        self._reached = replies[-1][1] if replies else b""
        return replies

    def _exchange(self, request: bytes, timeout: float) -> list[_Reply]:
        """The executor times Python code itself. This catches what never returns to Python."""
        if not self.pid:
            self._spawn()
        self._output.clear()
        self._position.start(0, timeout)
        watched = None
        self._connection.send_bytes(request)
        while not self._poller.poll(_POLL_MS):
            self._output.trim()
            if watched != (position := self._position.read()):
                watched, watchdog = position, Watchdog(self.pid, position[1])
            if watchdog.is_dead():
                # A process that it left behind holds the pipe open.
                raise EOFError
            if watchdog.is_hung():
                os.kill(self.pid, serving.SHOW_STACK)
                self._poller.poll(_POLL_MS)
                raise TimeoutError(f"no result after {position[1]:g} seconds")
        replies: list[_Reply] = pickle.loads(self._connection.recv_bytes())
        return replies

    def _spawn(self) -> None:
        self._connection, theirs = Pipe()

        def serve() -> None:
            self._connection.close()
            Executor.serving_limits = self.limits
            serving.isolate(self.scratch, self._output, self.limits.memory_mb)
            serving.serve(self.target, theirs, self._position)

        self.pid = process.fork(serve)
        theirs.close()
        self._poller = select.poll()
        self._poller.register(self._connection, select.POLLIN)

    def _death(self, status: int) -> Finding:
        stderr, cause = self.output()["stderr.txt"], _cause(status)
        if frame := _INNERMOST_FRAME.search(stderr):
            cause += f" (in {frame[1]}.{frame[2]})"
        return self.target.explain_death(stderr) or Finding("crash", self.target.name, cause, cause, stderr)


def _cause(status: int) -> str:
    return f"exit with status {status}" if status >= 0 else f"killed by {process.signal_name(status)}"
