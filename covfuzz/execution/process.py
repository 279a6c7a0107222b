"""Child processes that cannot outlive their parent."""

import ctypes
import os
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress

_PR_SET_PDEATHSIG = 1


def die_with_parent() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def fork(main: Callable[[], object]) -> int:
    """Run `main` in a child that leads a process group of its own, out of the reach of Ctrl-C."""
    sys.stdout.flush()
    sys.stderr.flush()
    parent = os.getpid()
    if pid := os.fork():
        return pid
    status = 1
    try:
        die_with_parent()
        os.setpgid(0, 0)
        if os.getppid() == parent:
            main()
            status = 0
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


def kill(pid: int) -> int:
    """End a child of `fork` and all that it started. Returns its exit code, negative for a signal."""
    os.kill(pid, signal.SIGKILL)
    # A child that has not formed its group yet has started nothing.
    with suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def cpu_seconds() -> float:
    """Of this process, and of the children that it has waited for."""
    return sum(os.times()[:4])
