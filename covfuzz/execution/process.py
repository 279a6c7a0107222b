"""Child processes that cannot outlive their parent."""

import ctypes
import os
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress

_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl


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
        os.setpgid(0, 0)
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
