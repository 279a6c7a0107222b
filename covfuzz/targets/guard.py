"""Calls a user's `run`, so that a failure is blamed on the right code and none is of covfuzz's own making."""

import os
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from lark.exceptions import VisitError

from covfuzz.target import Finding, HarnessError, Rejected, Target
from covfuzz.targets.origin import Origin

_SPARE_FRAMES = 20


def guarded(target: Target, origin: Origin) -> Callable[[Any], object]:
    run = target.run
    verdicts: tuple[type[Exception], ...] = (*target.rejects, Rejected, Finding, HarnessError)

    def call(program: Any) -> object:
        try:
            return run(program)
        except RecursionError:
            pass
        except verdicts:
            raise
        except Exception as error:
            if name := _misplaced_file(error, origin):
                remedy = f"`run` is called in a scratch folder, so give the absolute path of {name}"
                raise HarnessError(remedy) from error
            if target.reports_findings:
                raise
            raise _crash(target, error) from None
        # It only counts if it also happens with all the stack that a plain script has.
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(limit + len(list(traceback.walk_stack(sys._getframe()))) + _SPARE_FRAMES)
        try:
            return run(program)
        finally:
            sys.setrecursionlimit(limit)

    return call


def _misplaced_file(error: Exception, origin: Origin) -> str:
    if not (isinstance(error, FileNotFoundError) and isinstance(error.filename, str | bytes | Path)):
        return ""
    name = os.fsdecode(error.filename)
    # Unlike Path.is_file, this takes a name that is too long.
    is_there = any(os.path.isfile(home / name) for home in (origin.folder, origin.cwd))  # noqa: PTH113
    return name if is_there else ""


def _crash(target: Target, error: BaseException) -> Finding:
    """Placed in the instrumented code, since many bugs may end in one function of a library."""
    # Lark wraps whatever a Transformer raises.
    while isinstance(error, VisitError):
        error = error.orig_exc
    frames = error.__traceback__
    if frames and frames.tb_next and frames.tb_frame.f_globals is globals():
        error = error.with_traceback(frames.tb_next)
    modules = [f"{frame.f_globals.get('__name__')}." for frame, _ in traceback.walk_tb(error.__traceback__)]
    packages = tuple(f"{name}." for name in target.instrument)
    innermost = next((module for module in reversed(modules) if module.startswith(packages)), "")
    return Finding.from_exception(error, target.name, innermost)
