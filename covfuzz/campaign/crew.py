"""The worker processes of one target."""

import mmap
import os
import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

from covfuzz.campaign.line import Line
from covfuzz.campaign.messages import Settings, Subject
from covfuzz.campaign.worker import Worker
from covfuzz.errors import UsageError
from covfuzz.execution import process
from covfuzz.execution.executor import Executor
from covfuzz.store.feature_cache import Entry
from covfuzz.store.work import rotate

_MOST_FALSE_STARTS = 3
_SHORTEST_LIFE = 2.0


@dataclass(eq=False)
class Job:
    number: int
    pid: int
    runs_left: int | None
    entries: list[Entry] = field(default_factory=list)
    """The other workers' discoveries since its last orders."""
    files: set[Path] = field(default_factory=set)
    """What it is replaying."""
    is_retiring: bool = False
    is_done: bool = False
    started: float = field(default_factory=time.monotonic)


class Crew:
    def __init__(self, subject: Subject, settings: Settings, director: Connection) -> None:
        self._subject, self._settings, self._director = subject, settings, director
        self.jobs: dict[Connection, Job] = {}
        self.runs_to_give = settings.runs
        self._stop_flag = mmap.mmap(-1, 1)
        self._spawned = self._false_starts = 0

    @property
    def is_stopped(self) -> bool:
        return bool(self._stop_flag[0])

    @property
    def staying(self) -> list[Job]:
        return [job for job in self.jobs.values() if not job.is_retiring]

    def stop(self) -> None:
        self._stop_flag[0] = 1

    def spawn(self, vacancies: int, seeds: Sequence[bytes], entries: Sequence[Entry], salt: int) -> None:
        """`salt` keeps a resumed campaign from breeding the programs of the last one again."""
        number = min(set(range(len(self.jobs) + 1)) - {job.number for job in self.jobs.values()})
        runs = self.runs_to_give and -(-self.runs_to_give // vacancies)
        self.runs_to_give = self.runs_to_give and self.runs_to_give - (runs or 0)
        ours, theirs = Pipe()
        rotate(self._log(number))

        def work() -> None:
            for connection in (ours, self._director, *self.jobs):
                connection.close()
            for stream in (1, 2):
                os.dup2(os.open(self._log(number), os.O_WRONLY | os.O_CREAT | os.O_APPEND), stream)
            self._scratch(number).mkdir(parents=True, exist_ok=True)
            executor = Executor(self._subject.target, self._settings.limits, self._scratch(number))
            line = Line(executor, theirs, lambda: self.is_stopped)
            Worker(executor, line, self._settings, f"{self._spawned} {salt}", runs).fuzz(seeds, entries)

        self.jobs[ours] = Job(number, process.fork(work), runs)
        self._spawned += 1
        theirs.close()

    def bury(self, connection: Connection) -> str:
        """Returns a notice, if the worker did not leave by itself."""
        job = self.jobs.pop(connection)
        connection.close()
        status = process.kill(job.pid)
        process.end_orphans(spared=[other.pid for other in self.jobs.values()])
        shutil.rmtree(self._scratch(job.number), ignore_errors=True)
        if self.runs_to_give is not None:
            self.runs_to_give += job.runs_left or 0
        if job.is_retiring or job.is_done or self.is_stopped or status == 0:
            return ""
        is_false_start = status > 0 and time.monotonic() - job.started < _SHORTEST_LIFE
        self._false_starts = self._false_starts + 1 if is_false_start else 0
        if self._false_starts >= _MOST_FALSE_STARTS:
            self._subject.work.require_room()
            cause = self._log(job.number).read_text(errors="replace").strip().rpartition("\n")[2]
            raise UsageError(f"workers fail at their start ({cause}): see {self._log(job.number)}")
        return f"worker {job.number} ended with status {status} and was restarted"

    def _log(self, number: int) -> Path:
        return self._subject.work.path / f"worker-{number}.log"

    def _scratch(self, number: int) -> Path:
        return self._subject.work.scratch / str(number)
