"""The workers of one target."""

import mmap
import shutil
import signal
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

from covfuzz.campaign.line import Line
from covfuzz.campaign.messages import Grant, Settings, Start, Subject
from covfuzz.campaign.worker import Worker
from covfuzz.errors import UsageError
from covfuzz.execution import process
from covfuzz.execution.executor import Executor
from covfuzz.store.feature_cache import Entry
from covfuzz.store.files import last_line
from covfuzz.store.work import rotate

_MOST_FALSE_STARTS = 3
_SHORTEST_LIFE = 2.0


@dataclass(eq=False)
class Job:
    runs_left: int | None
    entries: list[Entry] = field(default_factory=list)
    """The other workers' discoveries since its last orders."""
    files: set[Path] = field(default_factory=set)
    """What it is replaying."""
    is_retiring: bool = False
    is_done: bool = False


class Crew(ABC):
    def __init__(self, subject: Subject, settings: Settings) -> None:
        self._subject, self._settings = subject, settings
        self.jobs: dict[Connection, Job] = {}
        self.runs_to_give = settings.runs
        self.grant = Grant(0, None)
        self.capacity = settings.jobs
        self.is_loading = False
        self._stop_flag = mmap.mmap(-1, 1)
        self._spawned = 0

    @property
    def is_stopped(self) -> bool:
        return bool(self._stop_flag[0])

    def stop(self) -> None:
        self._stop_flag[0] = 1

    def spawn(self, seeds: Sequence[bytes], entries: Sequence[Entry], salt: int) -> None:
        """Fill one vacancy. `salt` keeps a resumed campaign from breeding the last one's programs again."""
        vacancies = max(self.grant.jobs - len(self.jobs), 1)
        runs = self.runs_to_give and -(-self.runs_to_give // vacancies)
        self.runs_to_give = self.runs_to_give and self.runs_to_give - (runs or 0)
        ours, theirs = Pipe()
        self.jobs[ours] = Job(runs)
        self._start(ours, theirs, Start(f"{self._spawned} {salt}", runs, seeds, entries))
        self._spawned += 1

    def bury(self, connection: Connection) -> str:
        """Returns a notice, if the worker did not leave by itself."""
        job = self.jobs.pop(connection)
        connection.close()
        if self.runs_to_give is not None:
            self.runs_to_give += job.runs_left or 0
        return self._end(connection)

    def close(self) -> None:
        self.stop()
        for connection in list(self.jobs):
            self.bury(connection)

    def has_room(self) -> bool:
        return True

    def look_around(self) -> list[str]:
        """Call often. Returns notices."""
        return []

    @abstractmethod
    def _start(self, ours: Connection, theirs: Connection, start: Start) -> None: ...

    @abstractmethod
    def _end(self, ours: Connection) -> str: ...


class LocalCrew(Crew):
    """Call `target.prepare()` first: each worker is a fork of this process."""

    def __init__(self, subject: Subject, settings: Settings, superior: Connection) -> None:
        super().__init__(subject, settings)
        self._superior = superior
        self._processes: dict[Connection, tuple[int, int, float]] = {}
        """Each worker's number, process id and starting time."""
        self._false_starts = 0

    def _start(self, ours: Connection, theirs: Connection, start: Start) -> None:
        number = min(set(range(len(self.jobs))) - {number for number, _, _ in self._processes.values()})
        rotate(self._log(number))

        def work() -> None:
            for connection in (self._superior, *self.jobs):
                connection.close()
            for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                signal.signal(stop, signal.SIG_DFL)
            process.print_to(self._log(number))
            self._scratch(number).mkdir(parents=True, exist_ok=True)
            executor = Executor(self._subject.target, self._settings.limits, self._scratch(number))
            Worker(executor, Line(executor, theirs, lambda: self.is_stopped), self._settings, start).fuzz()

        self._processes[ours] = number, process.fork(work), time.monotonic()
        theirs.close()

    def _end(self, ours: Connection) -> str:
        number, pid, started = self._processes.pop(ours)
        status = process.kill(pid)
        process.end_orphans(spared=[pid for _, pid, _ in self._processes.values()])
        shutil.rmtree(self._scratch(number), ignore_errors=True)
        if self.is_stopped or status == 0:
            return ""
        is_false_start = status > 0 and time.monotonic() - started < _SHORTEST_LIFE
        self._false_starts = self._false_starts + 1 if is_false_start else 0
        if self._false_starts >= _MOST_FALSE_STARTS:
            self._subject.work.require_room()
            raise UsageError(
                f"workers fail at their start ({self.last_words(number)}): see {self._log(number)}"
            )
        return f"worker {number} ended with status {status} and was restarted"

    def last_words(self, number: int) -> str:
        return last_line(self._log(number))

    def _log(self, number: int) -> Path:
        return self._subject.work.path / f"worker-{number}.log"

    def _scratch(self, number: int) -> Path:
        return self._subject.work.scratch / str(number)
