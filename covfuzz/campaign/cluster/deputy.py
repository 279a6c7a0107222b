"""Stands in for the supervisor on a cluster's machine. It gathers one worker's reports into slices.

Between two slices the worker waits for its orders, and keeps its caches.
"""

import os
import signal
import sys
import tempfile
import time
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path

from covfuzz.campaign.cluster.messages import Harvest, Hello, Slice
from covfuzz.campaign.crew import LocalCrew
from covfuzz.campaign.messages import Orders, Report, Subject
from covfuzz.errors import UsageError
from covfuzz.execution import process
from covfuzz.execution.instrument import instrument
from covfuzz.store.files import write_atomically
from covfuzz.store.work import WorkFolder
from covfuzz.targets import load_target

_PATIENCE_SECONDS = 120.0
"""After this long without a slice, the client is taken to be gone."""


class Deputy:
    def __init__(self, hello: Hello, station: Connection, folder: Path) -> None:
        self._station, self._folder = station, folder
        for name, content in hello.harness.items():
            write_atomically(folder / "harness" / name, content)
        if hello.harness:
            os.chdir(folder / "harness")
        target = load_target(hello.spec, hello.options).for_file(Path(f"file.{hello.extension}"))
        target.generates = hello.generates
        if (compiler := target.compiler()) != hello.compiler:
            raise UsageError(f"it has {compiler}, and the client has {hello.compiler}")
        if instrument(target) != hello.fingerprint:
            raise UsageError(f"its sources of {', '.join(target.instrument)} differ from the client's")
        target.prepare()
        process.freeze_heap()
        self._crew = LocalCrew(Subject(target, WorkFolder(folder), hello.spec), hello.settings, station)
        self._crew.runs_to_give = hello.start.runs
        self._crew.spawn(hello.start.seeds, hello.start.entries, hash(hello.start.name))
        [self._worker] = self._crew.jobs
        self._orders = Orders([], [], [], False)
        """What the worker has yet to hear."""
        self._is_waiting = self._is_done = False
        self._origins: dict[Path, Path] = {}
        self._signatures: set[str] = set()
        self._reported_cpu = 0.0

    def serve(self) -> None:
        try:
            harvest = self._gather(_PATIENCE_SECONDS, is_urgent=True)
            while True:
                self._station.send(harvest)
                if harvest.has_left or not self._station.poll(_PATIENCE_SECONDS):
                    return
                harvest = self._run(self._station.recv())
        finally:
            self._crew.close()

    def _run(self, request: Slice) -> Harvest:
        if request.is_stopped:
            self._crew.stop()
        for origin, content in request.contents.items():
            place = self._folder / "files" / f"{hash(origin):x}" / origin.name
            write_atomically(place, content)
            self._origins[place] = origin
            self._orders.files.append(place)
        self._orders.entries += request.orders.entries
        self._orders.tasks += request.orders.tasks
        self._orders.retire = request.orders.retire
        is_urgent = bool(request.is_stopped or request.orders.retire or request.contents)
        return self._gather(request.seconds, is_urgent)

    def _gather(self, seconds: float, is_urgent: bool) -> Harvest:
        """Until the time is up or the worker needs new orders. If `is_urgent`, until its next report."""
        harvest, deadline = (
            Harvest(Report(takes_tasks=False, is_done=self._is_done)),
            time.monotonic() + seconds,
        )
        try:
            while True:
                if self._is_waiting:
                    orders, self._orders = self._orders, Orders([], [], [], self._orders.retire)
                    self._worker.send(orders)
                    self._is_waiting = False
                # A worker in a long task goes on with it, and is not held up by the end of a slice.
                ready = wait([self._worker, self._station], max(deadline - time.monotonic(), 0) + 1)
                if self._worker not in ready:
                    break
                report: Report = self._worker.recv()
                self._is_waiting, self._is_done = True, self._is_done or report.is_done
                if report.failures or report.triaged:
                    WorkFolder(self._folder).require_room()
                is_urgent |= any(
                    failure.finding.signature not in self._signatures for failure in report.failures
                )
                self._signatures.update(failure.finding.signature for failure in report.failures)
                harvest.report.add(self._with_origins(report))
                if is_urgent or report.triaged or report.is_done or time.monotonic() > deadline:
                    break
        except (EOFError, ConnectionError):
            harvest.has_left, harvest.report.takes_tasks, harvest.report.appetite = True, False, 0
            if notice := self._crew.bury(self._worker):
                harvest.report.notices.append(f"{notice}: {self._crew.last_words(0)}".removesuffix(": "))
        cpu = time.process_time()
        harvest.report.tally.seconds["cpu"] += cpu - self._reported_cpu
        self._reported_cpu = cpu
        return harvest

    def _with_origins(self, report: Report) -> Report:
        for place in [*report.replayed, *report.unreadable]:
            place.unlink(missing_ok=True)
        report.replayed = {self._origins[place]: outcome for place, outcome in report.replayed.items()}
        report.unreadable = {
            self._origins[place]: cause.replace(str(place), str(self._origins[place]))
            for place, cause in report.unreadable.items()
        }
        return report


def main() -> None:
    station = Connection(int(sys.argv[1]))
    process.adopt_orphans()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with tempfile.TemporaryDirectory(prefix="covfuzz-") as folder, suppress(EOFError, ConnectionError):
        try:
            Deputy(station.recv(), station, Path(folder)).serve()
        except (EOFError, ConnectionError):
            raise
        except (UsageError, OSError) as error:
            station.send(Harvest(has_left=True, refusal=str(error)))
        finally:
            process.end_orphans()


if __name__ == "__main__":
    main()
