"""Child processes that cannot outlive their parent."""

import ctypes
import os
import resource
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress

import psutil

_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl
_killed_seconds: list[float] = []
"""The kernel credits nobody with the time of a process whose parent never waits for it."""


def die_with(parent: int) -> None:
    """Call first thing in a forked child, with the id that its parent had before the fork."""
    _prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
    if os.getppid() != parent:
        os._exit(1)


def fork(main: Callable[[], object]) -> int:
    """Run `main` in a child that leads a process group of its own, out of the reach of Ctrl-C."""
    sys.stdout.flush()
    sys.stderr.flush()
    parent = os.getpid()
    if pid := os.fork():
        return pid
    status = 1
    try:
        die_with(parent)
        _killed_seconds.clear()
        os.setpgid(0, 0)
        main()
        status = 0
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


def kill(pid: int) -> int:
    """End a child of `fork` and all that it started. Returns its exit code, negative for a signal."""
    # Its descendants may lead groups of their own.
    descendants = psutil.Process(pid).children(recursive=True)
    os.kill(pid, signal.SIGKILL)
    for descendant in descendants:
        with suppress(psutil.NoSuchProcess):
            _killed_seconds.append(sum(descendant.cpu_times()[:4]))
            descendant.kill()
    # A child that has not formed its group yet has started nothing.
    with suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def limit_memory(added_mb: int) -> None:
    """Let this process's address space grow by that much, and write no core file."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    hard = resource.getrlimit(resource.RLIMIT_AS)[1]
    soft = psutil.Process().memory_info().vms + (added_mb << 20)
    resource.setrlimit(resource.RLIMIT_AS, (soft if hard < 0 else min(soft, hard), hard))


def cpu_seconds() -> float:
    """Of this process, and of the children that it has waited for or killed."""
    return sum(os.times()[:4]) + sum(_killed_seconds)
