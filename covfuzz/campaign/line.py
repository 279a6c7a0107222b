"""A worker's line to its supervisor: it sends reports, does the triage that it is given, and keeps house."""

import time
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection

from covfuzz.campaign.housekeeping import Housekeeper
from covfuzz.campaign.messages import Failure, Orders, Report, Task, Triaged
from covfuzz.campaign.triage import triage
from covfuzz.execution.executor import Executor

_REPORT_SECONDS = 0.25


class Line:
    def __init__(self, executor: Executor, supervisor: Connection, is_stopped: Callable[[], bool]) -> None:
        self._executor, self._supervisor, self.is_stopped = executor, supervisor, is_stopped
        self._housekeeper = Housekeeper(executor)
        self.report = Report()
        self.is_retiring = False
        self._due = self._reported_cpu = self._reported_own = 0.0
        self._signatures: set[str] = set()

    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def hurry(self) -> None:
        self._due = 0.0

    def add_failure(self, failure: Failure) -> None:
        self.report.failures.append(failure)
        if failure.finding.signature not in self._signatures:
            self._signatures.add(failure.finding.signature)
            self.hurry()

    def add_harness_error(self, data: bytes, message: str) -> None:
        self.report.tally.outcomes["harness-error"] += 1
        self.report.harness_errors.append((data, message))

    def exchange(self, appetite: int = 0, takes_tasks: bool = True, is_done: bool = False) -> Orders:
        """Report, and do the tasks that come back until there are none."""
        self.is_retiring |= self._housekeeper.tidy()
        entries = []
        while True:
            report, self.report = self.report, Report()
            report.notices, self._executor.notices = self._executor.notices, []
            report.appetite, report.is_done = appetite * (not self.is_retiring), is_done
            report.takes_tasks = takes_tasks
            cpu, own = self._executor.cpu_seconds(), time.process_time()
            report.tally.seconds.update(cpu=cpu - self._reported_cpu, own=own - self._reported_own)
            self._reported_cpu, self._reported_own = cpu, own
            self._supervisor.send(report)
            orders: Orders = self._supervisor.recv()
            entries += orders.entries
            self.is_retiring |= orders.retire
            if not orders.tasks:
                self._due = time.monotonic() + _REPORT_SECONDS
                orders.entries = entries
                return orders
            for task in orders.tasks:
                self._do(task)

    def _do(self, task: Task) -> None:
        fuzzing = self._executor
        started, own = fuzzing.cpu_seconds(), time.process_time()
        # A fresh executor, which also leaves the fuzzing one its caches and what it has learnt.
        with Executor(fuzzing.target, fuzzing.limits.over(task.limits), fuzzing.scratch.parent) as executor:
            try:
                triaged, problem = triage(executor, task, self.is_stopped)
            except Exception:
                # A defect in one of the target's hooks must not end the night.
                problem = traceback.format_exc()
                triaged = Triaged(
                    task.record_id, task.data, task.finding, {}, task.reduces, False, task.reduces
                )
        self.report.triaged.append(triaged)
        if problem:
            self.add_harness_error(triaged.data, problem)
        spent = fuzzing.cpu_seconds() - started
        self.report.tally.seconds["triage"] += spent
        self.report.tally.seconds["unpacking"] += spent * (not task.reduces)
        self._reported_own += time.process_time() - own
