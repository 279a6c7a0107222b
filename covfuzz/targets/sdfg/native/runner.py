"""Run the programs of a built library in forked processes, so that none can spoil another's result."""

import ctypes
import faulthandler
import gc
import os
import pickle
import resource
import signal
import traceback
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from covfuzz.execution.process import die_with, signal_name
from covfuzz.target import HarnessError
from covfuzz.targets.sdfg.native.calls import run_calls
from covfuzz.targets.sdfg.native.jobs import (
    Build,
    Failure,
    Job,
    Result,
    openmp_environment,
)

_SYSTEM_LIBRARIES = ("libm.so.6", "libgcc_s.so.1", "libstdc++.so.6")
_LIMITS = {
    signal.SIGPROF: "a call took more than {:g} s of CPU time",
    signal.SIGALRM: "a call was blocked, and did not return",
}
_FAULTS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGABRT)


class LoadError(Exception):
    """The library uses a symbol that nothing defines."""


def run_library(library: Path, jobs: Mapping[int, Job], build: Build) -> dict[int, Result]:
    results: dict[int, Result] = {}
    while pending := {index: job for index, job in jobs.items() if index not in results}:
        outcomes = _run_until_failure(library, pending, build)
        # Only the first program of a process is blamed. A later one goes first in the next process.
        if len(outcomes) > 1 and isinstance(outcomes[-1], Failure):
            outcomes.pop()
        results.update(zip(pending, outcomes, strict=False))
    return results


def _run_until_failure(library: Path, jobs: Mapping[int, Job], build: Build) -> list[Result]:
    records, log = library.with_suffix(".results"), library.with_suffix(".log")
    records.write_bytes(b"")
    parent = os.getpid()
    child = os.fork()
    if child == 0:
        _child(parent, library, jobs, build, records, log)
    try:
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    except BaseException:
        with suppress(ProcessLookupError, ChildProcessError):
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
        raise

    outcomes: list[Result] = []
    with records.open("rb") as stream, suppress(EOFError, pickle.UnpicklingError):
        while True:
            record = pickle.load(stream)
            if isinstance(record, Exception):
                raise record
            outcomes.append(record)
    if len(outcomes) < len(jobs) and not (outcomes and isinstance(outcomes[-1], Failure)):
        outcomes.append(_explain_death(status, log, list(jobs.values())[len(outcomes)]))
    return outcomes


def _explain_death(status: int, log: Path, job: Job) -> Failure:
    if -status in _LIMITS:
        return Failure("hang", _LIMITS[signal.Signals(-status)].format(job.cpu_seconds), "hang")
    cause = signal_name(status) if status < 0 else "exit"
    last_words = " ".join(log.read_bytes()[-300:].decode(errors="replace").split())
    return Failure("crash", f"the program ended with {cause}" + (last_words and f": {last_words}"), cause)


def _child(
    parent: int, library: Path, jobs: Mapping[int, Job], build: Build, records: Path, log: Path
) -> NoReturn:
    try:
        die_with(parent)
        with records.open("wb", buffering=0) as stream:
            try:
                _isolate(log)
                loaded = _load(library, build)
                if build is Build.ZEROED:
                    ctypes.c_ubyte.in_dll(loaded, "fresh_heap_byte").value = 0
                for index, job in jobs.items():
                    result = run_calls(loaded, index, job, build is Build.ZEROED)
                    stream.write(pickle.dumps(result))
                    if isinstance(result, Failure):
                        break
            except LoadError as error:
                stream.write(pickle.dumps(error))
            except Exception:
                stream.write(pickle.dumps(HarnessError(traceback.format_exc())))
    finally:
        os._exit(0)


def _isolate(log: Path) -> None:
    gc.disable()  # A collection would copy most pages of the parent.
    faulthandler.disable()
    for number in (*_LIMITS, *_FAULTS):
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _LIMITS)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
    os.chdir(log.parent)


def _load(library: Path, build: Build) -> ctypes.CDLL:
    environment = openmp_environment(build is Build.OPTIMIZED)
    os.environ.update(environment)
    for name in _SYSTEM_LIBRARIES:
        ctypes.CDLL(name, os.RTLD_GLOBAL)
    # The environment comes too late if the parent had loaded OpenMP.
    ctypes.CDLL("libgomp.so.1", os.RTLD_GLOBAL).omp_set_num_threads(int(environment["OMP_NUM_THREADS"]))
    try:
        return ctypes.CDLL(str(library), os.RTLD_NOW)
    except OSError as error:
        _, found, symbol = str(error).partition("undefined symbol: ")
        if found:
            raise LoadError(found + symbol) from error
        raise
