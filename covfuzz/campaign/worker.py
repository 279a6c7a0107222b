"""One job of a campaign: libFuzzer's loop, with an executor of its own."""

import os
import random
import time
import traceback
from collections import deque
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from covfuzz.campaign import libfuzzer
from covfuzz.campaign.breeder import Breeder
from covfuzz.campaign.messages import Entry, Failure, Report, Settings, Task
from covfuzz.campaign.triage import triage
from covfuzz.errors import UsageError
from covfuzz.execution.executor import Executor
from covfuzz.grammar import encode
from covfuzz.grammar.codec import TooDeep
from covfuzz.store.corpus import read_program
from covfuzz.target import Deferred, Outcome

_SYNC_SECONDS = 0.25
_TRIAGE_SHARE = 0.28
_LONGEST_BATCH_WAIT = 20.0
_MOST_EXECUTOR_GROWTH_MB = 300
_MOST_REMEMBERED = 200_000
_ATTEMPTS = 8


class Worker:
    def __init__(
        self,
        executor: Executor,
        settings: Settings,
        name: str,
        runs: int | None,
        supervisor: Connection,
        is_stopped: Callable[[], bool],
    ) -> None:
        self._executor, self._settings, self._runs_left = executor, settings, runs
        self._supervisor, self._is_stopped = supervisor, is_stopped
        self._target = executor.target
        self._rng = random.Random(f"{settings.seed} {name}")
        self._breeder = Breeder(self._target, self._rng, libfuzzer.mutate_bytes, settings.blind)
        self._report = Report()
        self._inputs: deque[bytes | Path] = deque()
        self._amended: tuple[Outcome | Deferred, bytes, bytes] | None = None
        """The result, bytes and features of a program that the target changed as it ran."""
        self._late: deque[Entry] = deque()
        """What a batch found to be new, after libFuzzer had run and dropped it."""
        self._origin = "nothing"
        self._donor = b""
        self._tried: set[int] = set()
        self._reached = np.frombuffer(executor.features, np.uint64)
        self._kept = np.zeros_like(self._reached)
        self._kept_or_waiting = self._kept.copy()
        self._batch: list[tuple[bytes, Any, Entry | None]] = []
        self._last_sync = self._batch_started = time.monotonic()
        self._triage_seconds = 0.0
        self._resident_mb = 0

    def fuzz(self) -> NoReturn:
        self._sync()
        seed, flags = self._rng.getrandbits(31), self._settings.libfuzzer_flags
        libfuzzer.fuzz(self._test, self._next_input, self._executor.features, seed, flags)

    def _next_input(self, parent: bytes, donor: bytes | None) -> bytes:
        if self._amended:
            self._origin = "amended"
            return self._amended[1]
        if self._is_stopped() or self._runs_left == 0:
            self._leave()
        if time.monotonic() - self._last_sync > _SYNC_SECONDS:
            self._sync()
        if self._late:
            self._origin = "late"
            return self._late[0].data
        while self._inputs:
            if data := self._read(self._inputs.popleft()):
                self._origin = "given"
                return data
        self._origin = "bred"
        self._donor = donor or self._donor
        for _ in range(_ATTEMPTS):
            data = self._breed(parent)
            if data and self._is_first_time(data):
                break
        return data or parent

    def _read(self, source: bytes | Path) -> bytes:
        if isinstance(source, bytes):
            return source
        try:
            return encode(self._target.language.start, read_program(self._target, source))
        except UsageError as error:
            self._report.notices.append(f"skipped {error}")
            return b""

    def _breed(self, parent: bytes) -> bytes:
        start = self._target.language.start
        tree = self._breeder.breed(parent, self._donor)
        try:
            return encode(start, self._target.make_valid(tree))
        except TooDeep:
            return b""
        except Exception:
            self._settle(encode(start, tree), Outcome("harness-error", traceback.format_exc()), None)
            return b""

    def _is_first_time(self, key: bytes) -> bool:
        if len(self._tried) > _MOST_REMEMBERED:
            self._tried.clear()
        count = len(self._tried)
        self._tried.add(hash(key))
        return len(self._tried) > count

    def _test(self, data: bytes) -> None:
        # libFuzzer starts with inputs of its own, which nothing has repaired.
        origin, self._origin = self._origin, "nothing"
        if origin == "late":
            self._reached.view(np.uint8)[self._late.popleft().features] = 1
        if origin in ("nothing", "late"):
            return
        if self._amended:
            (result, ran, self._executor.features[:]), self._amended = self._amended, None
        else:
            result, ran = self._executor.run(data, exploring=origin == "bred")
        passes = isinstance(result, Deferred) or result.passes
        is_new = passes and bool((self._reached & ~self._kept_or_waiting).any())
        if origin == "bred":
            self._breeder.learn(is_new)
        if is_new and ran != data:
            # libFuzzer keeps only the bytes that it asked for, so the amended ones are handed to it next.
            self._amended = result, ran, bytes(self._executor.features)
        if not passes or ran != data:
            # Mutants of a failing program would mostly fail the same way.
            self._reached[:] = 0
        if self._amended:
            return
        if self._runs_left:
            self._runs_left -= 1
        entry = None
        if is_new:
            self._kept_or_waiting |= self._reached
            entry = Entry(ran, np.flatnonzero(self._reached.view(np.uint8)))
        if isinstance(result, Outcome):
            self._settle(ran, result, entry)
        elif self._is_first_time(result.key) or entry:
            self._defer(ran, result.work, entry)
        else:
            self._report.counts["repeat"] += 1

    def _defer(self, data: bytes, work: Any, entry: Entry | None) -> None:
        if not self._batch:
            self._batch_started = time.monotonic()
        self._batch.append((data, work, entry))
        if len(self._batch) >= self._target.batch_size:
            self._last_sync = 0

    def _finish_batch(self) -> None:
        batch, self._batch = self._batch, []
        outcomes = self._executor.finish([work for _, work, _ in batch])
        for (data, _, entry), outcome in zip(batch, outcomes, strict=True):
            features = [*outcome.reached, *(entry.features if entry else ())]
            if outcome.reached and not self._kept.view(np.uint8)[features].all():
                entry = Entry(data, np.array(features))
                self._late.append(entry)
            self._settle(data, outcome, entry)
        # What only a failing program reached is new again.
        self._kept_or_waiting[:] = self._kept

    def _settle(self, data: bytes, outcome: Outcome, entry: Entry | None) -> None:
        self._report.counts[outcome.status] += 1
        if outcome.finding:
            self._report.failures.append(Failure(data, outcome.finding))
        elif outcome.status == "harness-error":
            self._report.harness_errors.append((data, outcome.message))
        elif entry:
            self._kept.view(np.uint8)[entry.features] = 1
            self._report.entries.append(entry)

    def _sync(self, is_done: bool = False) -> None:
        """Report, and do the tasks that come back until there are none."""
        waited = time.monotonic() - self._batch_started
        if is_done or len(self._batch) >= self._target.batch_size or waited > _LONGEST_BATCH_WAIT:
            self._finish_batch()
        while True:
            report, self._report = self._report, Report()
            has_time = self._triage_seconds < _TRIAGE_SHARE * self._executor.cpu_seconds()
            report.may_reduce = (has_time or is_done) and not self._is_stopped()
            self._supervisor.send(report)
            orders = self._supervisor.recv()
            self._inputs += orders.inputs
            if not orders.tasks:
                break
            for task in orders.tasks:
                self._do(task)
        self._recycle_executor()
        self._last_sync = time.monotonic()

    def _do(self, task: Task) -> None:
        started = self._executor.cpu_seconds()
        # A fresh executor, which also leaves the fuzzing one its caches and what it has learnt.
        with Executor(self._target, self._settings.limits, self._executor.scratch.parent) as executor:
            triaged, problem = triage(executor, task, self._is_stopped)
        self._report.triaged.append(triaged)
        if problem:
            self._report.counts["harness-error"] += 1
            self._report.harness_errors.append((triaged.data, problem))
        spent = self._executor.cpu_seconds() - started
        self._report.triage_seconds += spent
        self._triage_seconds += spent

    def _recycle_executor(self) -> None:
        resident = self._executor.resident_mb()
        self._resident_mb = self._resident_mb or resident
        if resident > self._resident_mb + _MOST_EXECUTOR_GROWTH_MB:
            self._executor.stop()

    def _leave(self) -> NoReturn:
        self._sync(is_done=True)
        self._executor.stop()
        os._exit(0)
