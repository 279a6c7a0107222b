"""Finds and runs the programs of an installed LLVM."""

import os
import re
import resource
import shutil
import signal
import subprocess
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from covfuzz.errors import UsageError
from covfuzz.execution import process
from covfuzz.target import Finding

_VERSIONS = range(30, 13, -1)
_ANSWER_SECONDS = 30

Completed = subprocess.CompletedProcess[bytes]


def find_program(name: str) -> str | None:
    """The newest on the PATH, by Debian's names: `llc-22`, else `llc`."""
    return next(filter(shutil.which, [*(f"{name}-{version}" for version in _VERSIONS), name]), None)


def beside(program: str, name: str, other: str) -> str | None:
    """The program `other` from the same build as `program`, which is a `name`."""
    path = Path(program).resolve()
    return shutil.which(str(path.with_name(path.name.replace(name, other)))) if name in path.name else None


def version_of(program: str, name: str, oldest: int) -> str:
    """`name` is what the program should be, and the option that chose it."""
    match = re.search(r"LLVM version (\d+\S*)", ask(program, "--version"))
    if not match:
        raise UsageError(f"{program} does not answer --version as LLVM's {name} does: correct --{name}")
    if int(match[1].partition(".")[0]) < oldest:
        raise UsageError(f"{program} is LLVM {match[1]}: use {oldest} or later")
    return match[1]


def ask(program: str, *flags: str) -> str:
    """All that it prints."""
    try:
        answer = run_limited([program, *flags], _ANSWER_SECONDS, input=b"")
    except OSError as error:
        raise UsageError(f"cannot run {program}: {error.strerror}") from None
    return (answer.stdout + answer.stderr).decode(errors="replace")


def run_limited(command: Sequence[str | Path], seconds: float, **streams: Any) -> Completed:
    """Run a program that is killed after about that much CPU time, or when this process dies."""
    return subprocess.run(
        command,
        capture_output=True,
        env={"LLVM_DISABLE_SYMBOLIZATION": "1", **os.environ},
        preexec_fn=partial(_confine, os.getpid(), round(seconds) + 1),
        check=False,
        **streams,
    )


def run_compiler(command: Sequence[str], source: str, seconds: float, culprit: str) -> Completed:
    """Raises a `Finding` if it runs out of time."""
    ran = run_limited(command, seconds, input=source.encode())
    if ran.returncode in (-signal.SIGXCPU, -signal.SIGKILL):
        raise Finding("hang", culprit, f"{Path(command[0]).name} gives no result in {seconds:g} s")
    return ran


def _confine(parent: int, seconds: int) -> None:
    process.die_with(parent)
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
