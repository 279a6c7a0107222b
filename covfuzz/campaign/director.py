"""Runs a campaign: one supervisor for each target, the clock, and the signals."""

import errno
import math
import os
import signal
import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from multiprocessing.connection import Connection, Pipe, wait

from covfuzz.campaign.messages import Grant, News, Settings, Stop, Subject
from covfuzz.campaign.schedule import Schedule, turn_seconds
from covfuzz.campaign.supervisor import Supervisor
from covfuzz.errors import UsageError
from covfuzz.execution import process
from covfuzz.store.files import last_line
from covfuzz.store.status import Status
from covfuzz.store.tally import Tally

_TICK_SECONDS = 0.1
_GRACE_AFTER_SIGNAL = 0.7
_GRACE_AFTER_DEADLINE = 15.0
_TIME_TO_SAVE = 1.0
_LONGEST_LOADING = 120.0
"""Up to this long, loading the compiler does not count against the time."""
_MOST_FALSE_STARTS = 3

Watcher = Callable[[list[Status], list[str]], object]
"""Gets the status of each target that has started, and new notices."""


@dataclass(eq=False)
class _Branch:
    subject: Subject
    pid: int = 0
    connection: Connection | None = None
    granted: int = 0
    told: Grant | None = None
    status: Status | None = None
    is_ready: bool = False
    is_over: bool = False
    lost: Tally = field(default_factory=Tally)
    """What supervisors that died had done in this campaign."""
    capacity: int = 1
    false_starts: int = 0

    @property
    def jobs(self) -> int:
        """Retiring workers still count."""
        return max(self.granted, self.status.jobs if self.status else 0) if self.pid else 0

    @property
    def is_fuzzing(self) -> bool:
        return bool(self.is_ready and self.granted and self.status and self.status.run.runs)

    def send(self, order: Grant | Stop) -> None:
        with suppress(ConnectionError):
            if self.connection:
                self.connection.send(order)


class Director:
    def __init__(self, subjects: Sequence[Subject], settings: Settings) -> None:
        self._settings = settings
        self._branches = {subject.target.name: _Branch(subject) for subject in subjects}
        self._schedule = Schedule()
        self._shares: Counter[str] = Counter()
        self._jobs = 1 if settings.cluster else settings.jobs
        self._turn_left = 0.0
        self._ends: float | None = None
        self._deadline = self._kill_at = math.inf
        self._signalled = False
        self._born = time.monotonic()
        self._notices: list[str] = []
        self.failures: list[str] = []
        """Why targets ended early."""

    @property
    def statuses(self) -> list[Status]:
        return [branch.status for branch in self._branches.values() if branch.status]

    def run(self, watch: Watcher) -> None:
        """Fuzz until the time or the runs are used up, or a signal arrives."""
        process.adopt_orphans()
        with ExitStack() as stack:
            for branch in self._branches.values():
                stack.enter_context(branch.subject.work.locked())
            stack.callback(process.end_orphans)
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                # Under nohup, a closed terminal must not end the night.
                if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                    signal.signal(number, lambda *_: setattr(self, "_signalled", True))
            while self._tick():
                notices, self._notices = self._notices, []
                watch(self.statuses, notices)
        watch(self.statuses, self._notices)

    def _tick(self) -> bool:
        started = time.monotonic()
        if started - self._born > _LONGEST_LOADING:
            self._start_clock()
        cpu_seconds = sum(status.run.seconds["cpu"] for status in self.statuses)
        if (
            self._signalled
            or started >= self._deadline
            or cpu_seconds >= (self._settings.cpu_seconds or math.inf)
        ):
            self._stop(_GRACE_AFTER_SIGNAL if self._signalled else _GRACE_AFTER_DEADLINE)
        if not self._is_stopping:
            self._grant()
        live = {branch.connection: branch for branch in self._branches.values() if branch.connection}
        if not live or started >= self._kill_at:
            return False
        for connection in wait(list(live), _TICK_SECONDS):
            assert isinstance(connection, Connection)
            self._hear(live[connection], connection)
        # Waiting for a compiler to load, or for another target's workers to leave, is no part of a turn.
        if all(self._branches[name].is_fuzzing for name in self._shares):
            self._turn_left -= time.monotonic() - started
        return True

    @property
    def _is_stopping(self) -> bool:
        return self._kill_at < math.inf

    def _stop(self, grace: float) -> None:
        if (kill_at := time.monotonic() + grace + _TIME_TO_SAVE) < self._kill_at:
            self._kill_at = kill_at
            for branch in self._branches.values():
                branch.send(Stop(grace))
                if branch.pid and not branch.is_ready:
                    os.kill(branch.pid, signal.SIGTERM)

    def _grant(self) -> None:
        going = {name: branch for name, branch in self._branches.items() if not branch.is_over}
        if going and (self._turn_left <= 0 or self._shares.keys() - going.keys()):
            tallies = {
                name: branch.status.run if branch.status else Tally() for name, branch in going.items()
            }
            self._shares = self._schedule.next_turn(tallies, self._jobs)
            self._turn_left = turn_seconds(self._settings.seconds, len(self._branches), self._jobs)
            if waiting := sum(not (branch.status or self._shares[name]) for name, branch in going.items()):
                # In a short campaign, loading the compilers takes much of the time.
                turns = 1 + waiting / self._jobs
                self._turn_left = min(self._turn_left, (self._deadline - time.monotonic()) / turns / 2)
        for name, branch in going.items():
            free = self._jobs - sum(other.jobs for other in self._branches.values())
            jobs = min(self._shares[name], branch.jobs + max(free, 0))
            if jobs and not branch.pid:
                self._start(branch)
            branch.granted = jobs
            if branch.is_ready and (grant := Grant(jobs, self._ends)) != branch.told:
                branch.told = grant
                branch.send(grant)

    def _start(self, branch: _Branch) -> None:
        ours, theirs = Pipe()
        settings = replace(self._settings, continues=bool(branch.status) or self._settings.runs == 0)
        if settings.runs is not None:
            settings = replace(settings, runs=max(settings.runs - branch.lost.runs, 0))

        def supervise() -> None:
            for connection in (ours, *(other.connection for other in self._branches.values())):
                if connection:
                    connection.close()
            with branch.subject.work.writing():
                _supervise(branch.subject, settings, theirs)

        branch.connection, branch.pid = ours, process.fork(supervise, dies_by=signal.SIGTERM)
        theirs.close()

    def _hear(self, branch: _Branch, connection: Connection) -> None:
        try:
            news: News | UsageError = connection.recv()
        except (EOFError, OSError):
            self._bury(branch, connection)
            return
        name = branch.subject.target.name
        prefix = f"{name}: " * (len(self._branches) > 1)
        if isinstance(news, UsageError):
            branch.is_over = True
            self.failures.append(f"{prefix}{news}")
            self._notices += self.failures[-1:] * (len(self._branches) > 1)
            return
        branch.is_ready, branch.capacity = True, news.capacity
        if not news.is_loading:
            self._start_clock()
        capacity = max(1, *(other.capacity for other in self._branches.values() if other.is_ready))
        if (jobs := min(capacity, self._settings.jobs)) != self._jobs:
            self._jobs, self._turn_left = jobs, 0.0
        branch.status, branch.is_over = news.status, news.is_over
        news.status.run.add(branch.lost)
        self._notices += [prefix + notice for notice in news.notices]
        if news.is_over and self._settings.stop_on_first and news.status.new:
            self._stop(_GRACE_AFTER_DEADLINE)

    def _start_clock(self) -> None:
        if self._settings.seconds and not self._ends:
            self._ends = time.time() + self._settings.seconds
            self._deadline = time.monotonic() + self._settings.seconds

    def _bury(self, branch: _Branch, connection: Connection) -> None:
        connection.close()
        status, work = process.kill(branch.pid), branch.subject.work
        branch.false_starts += status > 0 or not branch.is_ready
        branch.pid, branch.connection, branch.granted, branch.told, branch.is_ready = 0, None, 0, None, False
        process.end_orphans(spared=[other.pid for other in self._branches.values()])
        if branch.is_over or self._is_stopping:
            return
        if branch.status:
            branch.lost = branch.status.run
            branch.status.jobs = 0
        notice = f"the supervisor of {branch.subject.target.name} ended with status {status}"
        if branch.false_starts >= _MOST_FALSE_STARTS or (status > 0 and not branch.status):
            branch.is_over = True
            self.failures.append(f"{notice} ({last_line(work.log_file)}): see {work.log_file}")
        else:
            work.log(notice := f"{notice} and was restarted")
            self._notices.append(notice)


def _supervise(subject: Subject, settings: Settings, director: Connection) -> None:
    parent = os.getppid()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: sys.exit())
    try:
        process.print_to(subject.work.log_file)
        Supervisor(subject, settings, director).run()
    except UsageError as error:
        director.send(error)
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        remedy = "free some space" if is_full else "mend that"
        place = error.filename or subject.work.path
        director.send(UsageError(f"{place}: {error.strerror}: {remedy}, and the same command resumes"))
    except SystemExit:
        pass
    finally:
        process.end_orphans()
        if os.getppid() != parent:
            subject.work.remove_leftovers()
