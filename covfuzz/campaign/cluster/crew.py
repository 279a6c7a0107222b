"""The client's side. For each thread of a Dask worker, a thread here passes for a local worker."""

import logging
import pickle
import queue
import resource
import threading
import time
import uuid
import warnings
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from typing import Any

import distributed
import filelock

from covfuzz.campaign.cluster import station
from covfuzz.campaign.cluster.luggage import packed
from covfuzz.campaign.cluster.messages import Harvest, Hello, Slice
from covfuzz.campaign.crew import Crew
from covfuzz.campaign.messages import Orders, Settings, Start, Subject
from covfuzz.errors import UsageError
from covfuzz.store.corpus import digest
from covfuzz.targets.build import build

_CONNECT_SECONDS = 10
_LOOK_SECONDS = 1.0
_SHORTEST_SLICE, _LONGEST_SLICE = 3.0, 60.0
_SLICES_PER_SECOND = 20
"""With more workers the slices grow longer, so that the scheduler and the client keep up."""
_MOST_FALSE_STARTS = 3


@dataclass(eq=False)
class _Seat:
    address: str
    claim: filelock.BaseFileLock
    """Keeps the campaign's other targets off this thread."""
    name: str = field(default_factory=lambda: f"covfuzz-{uuid.uuid4().hex}")
    slices: int = 0
    refusal: str = ""
    is_gone: bool = False


class ClusterCrew(Crew):
    def __init__(self, subject: Subject, settings: Settings, fingerprint: str) -> None:
        super().__init__(subject, settings)
        assert settings.cluster
        self._cluster, self._fingerprint = settings.cluster, fingerprint
        self._luggage = packed(subject)
        warnings.filterwarnings("ignore", "Sending large graph")
        logging.getLogger("distributed").setLevel(logging.ERROR)
        # Each seat takes three descriptors.
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
        try:
            self._client: Any = distributed.Client(self._cluster.address, timeout=_CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise UsageError(
                f"no Dask scheduler at {self._cluster.address} ({error}): start one with `dask scheduler`"
            ) from None
        self._threads: dict[str, int] = {}
        self._refused: dict[str, str] = {}
        self._false_starts: Counter[str] = Counter()
        self._seats: dict[Connection, _Seat] = {}
        self._free: _Seat | None = None
        self._notices: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._looked = 0.0
        self._has_worked = False
        self._poll()
        if not self._threads:
            self._notices.put(f"waiting for workers to join {self._cluster.address}")

    def look_around(self) -> list[str]:
        if time.monotonic() - self._looked > _LOOK_SECONDS and not self.is_stopped:
            self._poll()
        return [self._notices.get() for _ in range(self._notices.qsize())]

    def _poll(self) -> None:
        try:
            present: dict[str, int] = self._client.nthreads()
        except Exception as error:
            raise UsageError(f"lost {self._cluster.address} ({error}): the same command resumes") from None
        self._looked = time.monotonic()
        self._threads = {address: count for address, count in present.items() if address not in self._refused}
        if present and not self._threads and not self._has_worked:
            raise UsageError(
                "\n".join(["every worker was refused:", *map(self._refused.__getitem__, present)])
            )
        self.capacity = sum(self._threads.values())
        self.is_loading = bool(self._threads) and not self._has_worked
        for seat in self._seats.values():
            seat.is_gone |= seat.address not in present

    def has_room(self) -> bool:
        taken = {seat.claim.lock_file for seat in self._seats.values()}
        for address, count in self._threads.items() if not self._free else ():
            for path in (self._cluster.claims / f"{digest(address)}-{n}" for n in range(count)):
                if str(path) not in taken:
                    with suppress(filelock.Timeout):
                        (claim := filelock.FileLock(path)).acquire(blocking=False)
                        self._free = _Seat(address, claim)
                        return True
        return self._free is not None

    def _start(self, ours: Connection, theirs: Connection, start: Start) -> None:
        assert self._free
        seat, self._free, target = self._free, None, self._subject.target
        self._seats[ours] = seat
        spec, options, files = self._luggage
        what = (
            spec,
            options,
            target.extension,
            target.generates,
            files,
            target.compiler(),
            self._fingerprint,
        )
        hello = Hello(*what, self._settings, start)
        threading.Thread(target=self._relay, args=(seat, theirs, hello), daemon=True).start()

    def _end(self, ours: Connection) -> str:
        seat = self._seats.pop(ours)
        seat.claim.release()
        has_gone, seat.is_gone = seat.is_gone, True
        self._false_starts[seat.address] = 0 if seat.slices > 1 else self._false_starts[seat.address] + 1
        if self.is_stopped or seat.address in self._refused:
            return ""
        if has_gone:
            self._threads.pop(seat.address, None)
            return f"the worker {seat.address} has left the cluster, with its current slice"
        if seat.refusal or self._false_starts[seat.address] >= _MOST_FALSE_STARTS:
            cause = seat.refusal or "covfuzz keeps failing there"
            self._refused[seat.address] = f"refused the worker {seat.address}: {cause}"
            self._notices.put(self._refused[seat.address])
            self._poll()
        return ""

    def close(self) -> None:
        seats = list(self._seats.values())
        super().close()
        # A deputy that this does not reach leaves by itself later.
        with suppress(Exception):
            for seat in seats:
                self._dismiss(seat)
            self._client.close(timeout=0.5)

    def _dismiss(self, seat: _Seat) -> None:
        if seat.address in self._threads:
            distributed.fire_and_forget(self._submit(seat, station.dismiss, seat.name))

    def _submit(self, seat: _Seat, *call: Any) -> Any:
        return self._client.submit(*call, workers=[seat.address], pure=False)

    def _result(self, seat: _Seat, *call: Any) -> Any:
        future = self._submit(seat, *call)
        while not seat.is_gone:
            with suppress(TimeoutError):
                return future.result(timeout=_LOOK_SECONDS)
        future.cancel()
        raise EOFError

    def _relay(self, seat: _Seat, supervisor: Connection, hello: Hello) -> None:
        with supervisor, suppress(EOFError, ConnectionError, distributed.CancelledError):
            try:
                if (theirs := self._result(seat, build)) != build():
                    raise UsageError(f"it has {theirs}, and the client has {build()}")
                self._exchange_slices(seat, supervisor, hello)
            except distributed.KilledWorker:
                seat.is_gone = True
            except (UsageError, ImportError, AttributeError) as error:
                seat.refusal = (
                    str(error) if isinstance(error, UsageError) else f"it lacks this covfuzz ({error})"
                )

    def _exchange_slices(self, seat: _Seat, supervisor: Connection, hello: Hello) -> None:
        request = pickle.dumps(hello)
        while True:
            reply = self._result(seat, station.run_slice, seat.name, request, not seat.slices)
            harvest: Harvest = pickle.loads(reply)
            if harvest.refusal:
                raise UsageError(harvest.refusal)
            seat.slices += 1
            self._has_worked, self.is_loading = True, False
            harvest.report.notices = [f"{seat.address}: {notice}" for notice in harvest.report.notices]
            harvest.report.tally.events.update(slices=1, slice_bytes=len(request) + len(reply))
            supervisor.send(harvest.report)
            orders: Orders = supervisor.recv()
            if harvest.has_left:
                return
            contents = {}
            for path in orders.files:
                with suppress(OSError):
                    contents[path] = path.read_bytes()
            request = pickle.dumps(Slice(orders, contents, self._slice_seconds(), self.is_stopped))

    def _slice_seconds(self) -> float:
        seconds = min(max(len(self._seats) / _SLICES_PER_SECOND, _SHORTEST_SLICE), _LONGEST_SLICE)
        return min(seconds, self.grant.ends - time.time()) if self.grant.ends else seconds
