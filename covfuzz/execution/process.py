"""Child processes that cannot outlive their parent."""

import ctypes
import gc
import os
import resource
import signal
import sys
import traceback
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

import psutil

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_ALLOCATIONS_PER_COLLECTION = 20_000
_prctl = ctypes.CDLL(None).prctl


def die_with(parent: int, by: signal.Signals = signal.SIGKILL) -> None:
    """Call first thing in a forked child, with the id that its parent had before the fork."""
    _prctl(_PR_SET_PDEATHSIG, int(by))
    if os.getppid() != parent:
        os._exit(1)


def adopt_orphans() -> None:
    """Whatever this process's descendants leave behind stays its descendant, daemons included."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def fork(main: Callable[[], object], dies_by: signal.Signals = signal.SIGKILL) -> int:
    """Run `main` in a child that leads a process group of its own, out of the reach of Ctrl-C."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    parent = os.getpid()
    if pid := os.fork():
        return pid
    status = 1
    try:
        die_with(parent, dies_by)
        adopt_orphans()
        os.setpgid(0, 0)
        main()
        status = 0
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


def freeze_heap() -> None:
    """Call before forking: a collection would touch every page that the children share."""
    gc.freeze()
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)


def print_to(log: Path) -> None:
    for stream in (1, 2):
        os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666), stream)


def kill(pid: int) -> int:
    """End a child of `fork` and all that it started. Returns its exit code, negative for a signal."""
    # Stopped, it starts nothing more, and still adopts what its descendants leave.
    os.kill(pid, signal.SIGSTOP)
    descendants = psutil.Process(pid).children(recursive=True)
    for descendant in descendants:
        with suppress(psutil.Error):
            descendant.kill()
    os.kill(pid, signal.SIGKILL)
    # A child that has not formed its group yet has started nothing.
    with suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    for descendant in descendants:
        # Waiting for the adopted ones credits this process with their CPU time.
        with suppress(ChildProcessError):
            os.waitpid(descendant.pid, 0)
    return status


def signal_name(status: int) -> str:
    """Of the signal behind a negative exit code. Most real-time signals have only a number."""
    return next((known.name for known in signal.Signals if known == -status), f"signal {-status}")


def end_orphans(spared: Collection[int] = ()) -> int:
    """End every child but the spared, with all that it started. Returns how many there were."""
    count = 0
    while orphans := [child.pid for child in psutil.Process().children() if child.pid not in spared]:
        count += len(orphans)
        for pid in orphans:
            os.kill(pid, signal.SIGKILL)
        for pid in orphans:
            os.waitpid(pid, 0)
    return count


def family(pid: int) -> list[psutil.Process]:
    root = psutil.Process(pid)
    return [root, *root.children(recursive=True)]


def with_children(pid: int) -> list[psutil.Process]:
    """Far quicker than `family`, which reads the whole table of processes."""
    members = [psutil.Process(pid)]
    with suppress(OSError, psutil.Error):
        members += map(psutil.Process, map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))
    return members


def cpu_seconds_of(processes: Collection[psutil.Process]) -> float:
    """With that of the children that they have waited for."""
    total = 0.0
    for member in processes:
        with suppress(psutil.Error):
            total += sum(member.cpu_times()[:4])
    return total


def limit_memory(added_mb: int) -> None:
    """Let this process's address space grow by that much, and write no core file."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    hard = resource.getrlimit(resource.RLIMIT_AS)[1]
    soft = psutil.Process().memory_info().vms + (added_mb << 20)
    resource.setrlimit(resource.RLIMIT_AS, (soft if hard < 0 else min(soft, hard), hard))


def cpu_seconds() -> float:
    """Of this process, and of the children that it has waited for."""
    return sum(os.times()[:4])
