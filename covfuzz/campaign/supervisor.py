"""Starts the workers, and is the only process that writes the corpus and the findings."""

import gc
import mmap
import os
import re
import signal
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, Pipe, wait
from pathlib import Path

import numpy as np

from covfuzz import feedback
from covfuzz.campaign.ledger import Ledger
from covfuzz.campaign.messages import Orders, Report, Settings
from covfuzz.campaign.worker import Worker
from covfuzz.errors import UsageError
from covfuzz.execution import process
from covfuzz.execution.executor import Executor
from covfuzz.execution.instrument import instrument
from covfuzz.grammar import decode
from covfuzz.store.work import WorkFolder
from covfuzz.target import Target

_ALLOCATIONS_PER_COLLECTION = 20_000
_TICK_SECONDS = 0.2
_SAVE_SECONDS = 5.0
_GRACE_AFTER_SIGNAL = 2.0
_GRACE_AFTER_DEADLINE = 15.0
_SHORTEST_WORKER_LIFE = 2.0


@dataclass
class Progress:
    ledger: Ledger
    started: float
    seconds: float | None
    counts: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)
    features: int = 0
    corpus: int = 0
    triage_seconds: float = 0.0
    notices: list[str] = field(default_factory=list)
    """For whoever watches to show and remove."""

    @property
    def accepted(self) -> int:
        """A repeat left the same deferred work as an earlier program."""
        return self.counts["ok"] + self.counts["repeat"]

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.started


@dataclass(eq=False)
class _Job:
    number: int
    pid: int
    runs_left: int | None
    inputs: list[bytes | Path]
    started: float = field(default_factory=time.monotonic)


class Supervisor:
    def __init__(self, target: Target, work: WorkFolder, settings: Settings) -> None:
        self._target, self._work, self._settings = target, work, settings
        self._ledger = Ledger(target, work, settings)
        self.progress = Progress(self._ledger, time.monotonic(), settings.seconds)
        self.progress.skipped.update(dict.fromkeys(settings.skip_exceptions, 0))
        self._stored = set(work.corpus.files())
        self._jobs: dict[Connection, _Job] = {}
        self._spawned = 0
        self._stop_flag = mmap.mmap(-1, 1)
        self._kill_at = float("inf")

    def run(self, watch: Callable[[Progress], None]) -> None:
        """Fuzz until the time or the runs are used up, or a signal arrives."""
        settings = self._settings
        instrument(self._target)
        self._target.prepare()
        self._reached = np.zeros(len(feedback.counters), bool)
        # Loaded before the workers fork, so that they share it.
        _ = self._target.language
        gc.freeze()
        gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: self._stop(_GRACE_AFTER_SIGNAL))
        self.progress.started = last_saved = time.monotonic()
        for job in range(settings.jobs):
            self._log(job).unlink(missing_ok=True)
            self._spawn(job, None if settings.runs is None else len(range(job, settings.runs, settings.jobs)))
        try:
            while self._jobs and time.monotonic() < self._kill_at:
                for connection in wait(list(self._jobs), _TICK_SECONDS):
                    assert isinstance(connection, Connection)
                    self._serve(connection)
                if self._is_over():
                    self._stop(_GRACE_AFTER_DEADLINE)
                if time.monotonic() - last_saved > _SAVE_SECONDS:
                    self._ledger.save_counts()
                    last_saved = time.monotonic()
                watch(self.progress)
        finally:
            for running in self._jobs.values():
                process.kill(running.pid)
        self._ledger.save_counts()

    def _is_over(self) -> bool:
        if self._settings.stop_on_first and any(record.reduced for record in self._ledger.new_records):
            return True
        return self._settings.seconds is not None and self.progress.elapsed >= self._settings.seconds

    def _stop(self, grace: float) -> None:
        self._stop_flag[0] = 1
        self._kill_at = min(self._kill_at, time.monotonic() + grace)

    def _log(self, job: int) -> Path:
        return self._work.path / f"worker-{job}.log"

    def _spawn(self, number: int, runs: int | None) -> None:
        ours, theirs = Pipe()
        name = str(self._spawned)

        def work() -> None:
            for connection in (ours, *self._jobs):
                connection.close()
            for stream in (1, 2):
                os.dup2(os.open(self._log(number), os.O_WRONLY | os.O_CREAT | os.O_APPEND), stream)
            executor = Executor(self._target, self._settings.limits, self._work.scratch)
            Worker(executor, self._settings, name, runs, theirs, lambda: bool(self._stop_flag[0])).fuzz()

        # Each job replays its share of the inputs. What that adds reaches the others as any discovery does.
        inputs = [*self._settings.seeds, *sorted(self._stored, key=lambda path: (path.stat().st_size, path))]
        is_restart = self._spawned >= self._settings.jobs
        share: list[bytes | Path] = list(inputs if is_restart else inputs[number :: self._settings.jobs])
        self._jobs[ours] = _Job(number, process.fork(work), runs, share)
        self._spawned += 1
        theirs.close()

    def _serve(self, connection: Connection) -> None:
        job = self._jobs[connection]
        try:
            report: Report = connection.recv()
        except (EOFError, ConnectionError):
            self._bury(connection)
            return
        self._absorb(report, job)
        may_reduce = report.may_reduce or (self._settings.stop_on_first and not self._stop_flag[0])
        orders = Orders(job.inputs, self._ledger.tasks(job, may_reduce))
        job.inputs = []
        try:
            connection.send(orders)
        except ConnectionError:
            self._bury(connection)

    def _bury(self, connection: Connection) -> None:
        job = self._jobs.pop(connection)
        connection.close()
        status = process.kill(job.pid)
        self._ledger.release(job)
        if status == 0 or self._stop_flag[0]:
            return
        if status > 0 and time.monotonic() - job.started < _SHORTEST_WORKER_LIFE:
            cause = self._log(job.number).read_text(errors="replace").strip().rpartition("\n")[2]
            raise UsageError(f"a worker failed at its start ({cause}): see {self._log(job.number)}")
        self.progress.notices.append(f"worker {job.number} ended with status {status} and was restarted")
        self._spawn(job.number, job.runs_left)

    def _absorb(self, report: Report, job: _Job) -> None:
        progress = self.progress
        progress.counts += report.counts
        progress.notices += report.notices
        progress.triage_seconds += report.triage_seconds
        if job.runs_left:
            job.runs_left = max(job.runs_left - report.counts.total(), 0)
        for entry in report.entries:
            if not self._reached[entry.features].all():
                self._reached[entry.features] = True
                self._stored.add(self._work.corpus.add(self._text(entry.data)))
                for other in self._jobs.values():
                    if other is not job:
                        other.inputs.append(entry.data)
        progress.features, progress.corpus = int(np.count_nonzero(self._reached)), len(self._stored)
        for failure in report.failures:
            text = f"{failure.finding.summary}\n{failure.finding.details}"
            patterns = [pattern for pattern in self._settings.skip_exceptions if re.search(pattern, text)]
            progress.skipped.update(patterns)
            if not patterns:
                self._ledger.add(failure)
        for data, message in report.harness_errors:
            self._work.save_harness_error(self._text(data), message)
        for triaged in report.triaged:
            self._ledger.update(triaged)

    def _text(self, data: bytes) -> str:
        return self._target.language.print(decode(self._target.language.start, data))
