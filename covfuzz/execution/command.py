"""A user's own check: a shell command, which must end on each candidate as it does on the original."""

import os
import re
import shlex
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from covfuzz.errors import UsageError
from covfuzz.execution import process

_SLOWDOWN = 10
_LEAST_PATIENCE = 30.0
_NOT_RUN = (126, 127)
_TAIL_BYTES = 1 << 16
_PLACEHOLDER = re.compile(r"""(?<!\S)(['"])\{\}\1|(?<![^\s=<(])\{\}(?![^\s;|&)>])""")
_TRACEBACK = re.compile(r'^  File ".*", line \d+, in (\S+)\n(?:  .*\n)*([\w.]+)(?::|$)', re.MULTILINE)


def _start(parent: int, blocked_signals: Iterable[int]) -> None:
    process.die_with(parent)
    signal.pthread_sigmask(signal.SIG_SETMASK, blocked_signals)


class Check:
    def __init__(self, command: str, original: Path, timeout: float | None) -> None:
        """Runs it on a copy of the original, which it therefore cannot change."""
        if not command.strip():
            raise UsageError("--test is empty: give a command")
        self._command, self._name, self._timeout = command.rstrip(), original.name, timeout
        started = time.monotonic()
        self.expected, status, stderr = self._run(original.read_bytes())
        if status in _NOT_RUN:
            raise UsageError(f"the test cannot be run: {stderr.strip().rpartition(chr(10))[2]}")
        self._timeout = timeout or max(_LEAST_PATIENCE, _SLOWDOWN * (time.monotonic() - started))

    def agrees(self, content: bytes) -> bool:
        return self._run(content)[0] == self.expected

    def _run(self, content: bytes) -> tuple[str, int | None, str]:
        """How it ends in words, its status, and the end of its standard error."""
        with tempfile.TemporaryDirectory(prefix="covfuzz-") as folder, tempfile.TemporaryFile() as errors:
            path = Path(folder, self._name)
            path.write_bytes(content)
            line, count = _PLACEHOLDER.subn(lambda match: shlex.quote(str(path)), self._command)
            # Python would swallow a Ctrl-C that came during its hooks for a fork.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            child = subprocess.Popen(
                ["sh", "-c", line if count else f"{line} {shlex.quote(str(path))}"],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=errors,
                process_group=0,
                preexec_fn=partial(_start, os.getpid(), mask),
            )
            try:
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)
                status = child.wait(self._timeout)
            except subprocess.TimeoutExpired:
                return f"no result in {self._timeout:g} seconds", None, ""
            finally:
                if child.returncode is None:
                    child.returncode = process.kill(child.pid)
                with suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGKILL)
            errors.seek(max(errors.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
            stderr = errors.read().decode(errors="replace")
        ending = f"status {status}" if status >= 0 else f"signal {-status}"
        # Python ends with status 1 whatever goes wrong.
        for function, exception in _TRACEBACK.findall(stderr)[-1:] if status else ():
            ending += f" with {exception.rpartition('.')[2]} in {function}"
        return ending, status, stderr
