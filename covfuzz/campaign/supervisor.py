"""The process for one target. It forks the workers, and alone writes that target's corpus and findings."""

import random
import signal
import time
from multiprocessing.connection import Connection, wait

from covfuzz.campaign.bookkeeper import Bookkeeper
from covfuzz.campaign.crew import Crew, Job, LocalCrew
from covfuzz.campaign.messages import Grant, News, Orders, Report, Settings, Stop, Subject
from covfuzz.execution import process
from covfuzz.execution.instrument import instrument
from covfuzz.grammar import encode
from covfuzz.store.corpus import read_program
from covfuzz.targets.build import build

_NEWS_SECONDS = 0.5
_TRIAGE_SHARE = 0.28
_UNPACKING_SECONDS, _UNPACKING_SHARE = 5.0, 0.15
"""Within this, a new finding gets its reproducer at once, though triage has had its share."""


class Supervisor:
    def __init__(self, subject: Subject, settings: Settings, director: Connection) -> None:
        self._settings, self._director = settings, director
        target = subject.target
        sources = instrument(target)
        if settings.cluster:
            from covfuzz.campaign.cluster.crew import ClusterCrew

            self._crew: Crew = ClusterCrew(subject, settings, sources)
        else:
            target.prepare()
            self._crew = LocalCrew(subject, settings, director)
        fingerprint = f"{sources} {target.compiler()} {subject.options} {build()}"
        self._seeds = [encode(target.language.start, read_program(target, path)) for path in subject.seeds]
        self._books = Bookkeeper(subject, settings, fingerprint, random.Random(settings.seed))
        self._has_had_runs = False
        self._kill_at = float("inf")

    def run(self) -> None:
        process.freeze_heap()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            # The kernel sends one when the director has died.
            signal.signal(number, lambda *_: self._stop(0.0))
        news_due = 0.0
        try:
            while not self._is_finished():
                if time.monotonic() >= news_due:
                    self._tell_director()
                    news_due = time.monotonic() + _NEWS_SECONDS
                for connection in wait([self._director, *self._crew.jobs], _NEWS_SECONDS / 5):
                    assert isinstance(connection, Connection)
                    self._obey() if connection is self._director else self._serve(connection)
                self._staff()
                self._books.keep_up(len(self._crew.jobs))
        finally:
            try:
                self._books.close()
            finally:
                self._crew.close()
        self._tell_director()

    def _is_finished(self) -> bool:
        if time.monotonic() >= self._kill_at:
            return True
        return not self._crew.jobs and (self._crew.is_stopped or self._is_over())

    def _is_over(self) -> bool:
        if self._settings.stop_on_first and any(record.reduced for record in self._books.ledger.new_records):
            return True
        return self._has_had_runs and not self._crew.runs_to_give and not self._crew.jobs

    def _tell_director(self) -> None:
        try:
            crew, books = self._crew, self._books
            state = (crew.capacity, crew.is_loading, self._is_over())
            self._director.send(News(books.status(len(crew.jobs)), books.take_notices(), *state))
        except ConnectionError:
            self._stop(0.0)

    def _obey(self) -> None:
        try:
            order: Grant | Stop = self._director.recv()
        except (EOFError, ConnectionError):
            order = Stop(0.0)
        if isinstance(order, Stop):
            self._stop(order.grace_seconds)
        else:
            self._crew.grant, self._books.ends = order, order.ends

    def _stop(self, grace: float) -> None:
        self._crew.stop()
        self._kill_at = min(self._kill_at, time.monotonic() + grace)

    def _staff(self) -> None:
        crew = self._crew
        for notice in crew.look_around():
            self._books.say(notice)
        for job in [job for job in crew.jobs.values() if not job.is_retiring][crew.grant.jobs :]:
            job.is_retiring = True
        has_work = crew.runs_to_give or not self._has_had_runs
        while has_work and len(crew.jobs) < crew.grant.jobs and not crew.is_stopped and crew.has_room():
            crew.spawn(self._seeds, self._books.pool.smallest_first(), self._books.earlier_runs)
            has_work = crew.runs_to_give or not self._has_had_runs

    def _serve(self, connection: Connection) -> None:
        job = self._crew.jobs[connection]
        try:
            report: Report = connection.recv()
        except (EOFError, OSError):
            self._bury(connection)
            return
        job.files -= report.replayed.keys() | report.unreadable.keys()
        job.runs_left = job.runs_left and max(job.runs_left - report.tally.runs, 0)
        job.is_done = report.is_done and not job.is_retiring
        for entry in self._books.absorb(report):
            for other in self._crew.jobs.values():
                other.entries += [entry] * (other is not job)
        try:
            connection.send(self._orders(job, report))
        except ConnectionError:
            self._bury(connection)

    def _orders(self, job: Job, report: Report) -> Orders:
        books, is_working = self._books, not (self._crew.is_stopped or job.is_retiring)
        spent = books.run.seconds["triage"]
        usual_cost = spent / (books.run.events["reduced"] + 2)
        has_time = spent + usual_cost < _TRIAGE_SHARE * (books.run.seconds["cpu"] + usual_cost)
        may_reduce = is_working and (has_time or report.is_done or self._settings.stop_on_first)
        may_unpack = (
            books.run.seconds["unpacking"] < _UNPACKING_SECONDS + _UNPACKING_SHARE * books.run.seconds["cpu"]
        )
        takes_tasks = report.takes_tasks and (may_reduce or may_unpack or self._crew.is_stopped)
        tasks = books.ledger.tasks(job, may_reduce) if takes_tasks else []
        appetite = report.appetite * (is_working and not tasks)
        files = books.pool.files_to_replay(appetite, books.run, max(self._crew.grant.jobs, 1))
        job.files.update(files)
        entries, job.entries = job.entries, []
        return Orders(entries, files, tasks, job.is_retiring)

    def _bury(self, connection: Connection) -> None:
        job = self._crew.jobs[connection]
        has_unfinished_triage = self._books.ledger.queue.release(job)
        self._books.pool.take_back(sorted(job.files))
        if notice := self._crew.bury(connection):
            self._books.note_restart(notice)
        self._has_had_runs = (self._has_had_runs or job.is_done) and not has_unfinished_triage
