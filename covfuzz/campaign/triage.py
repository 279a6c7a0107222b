"""From a failing program to a small one, with files that show the bug without covfuzz."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from functools import partial
from pathlib import Path

from covfuzz.campaign.messages import Task, Triaged
from covfuzz.execution import process
from covfuzz.execution.executor import Executor
from covfuzz.execution.output import Output
from covfuzz.execution.watchdog import Watchdog
from covfuzz.grammar import Node, decode, encode, reduce
from covfuzz.store.files import write_atomically
from covfuzz.target import CANNOT_REPRODUCE, Deferred, Finding, Outcome

_LONGEST_REDUCTION = 25.0
_LONGEST_WAIT = 90.0
"""On the clock: a program that blocks takes no CPU time."""
_LONGEST_REPRODUCER = 60.0
_RETRIES = 3
_BATCH_WIDTH = 4
_SCRIPT_ERROR = re.compile(
    r'repro\.py", line \d+.*\n(?:    .*\n)*(ModuleNotFoundError|ImportError|SyntaxError|NameError)'
)
_INTERPRETERS = {"repro.py": sys.executable, "repro.sh": "sh"}


def triage(executor: Executor, task: Task, is_stopped: Callable[[], bool]) -> tuple[Triaged, str]:
    """The result, and the message of a harness error if the files could not be made."""
    start = executor.target.language.start
    tree, finding = decode(start, task.data), task.finding
    repeated = None
    if task.reduces:
        repeated = next(filter(None, (_shown(executor, tree, finding) for _ in range(_RETRIES))), None)
    if repeated:
        # In haste, reduction may slip to another culprit. Then it starts over with care.
        for is_hasty in (True, False):
            deadline = executor.cpu_seconds() + _LONGEST_REDUCTION
            ends = time.monotonic() + _LONGEST_WAIT
            for best in shrink(executor, tree, repeated, is_hasty):  # noqa: B007
                if is_stopped() or executor.cpu_seconds() > deadline or time.monotonic() > ends:
                    break
            if shown := _shown(executor, best, finding):
                tree, finding = best, shown
                break
    files = executor.unpack(tree, finding)
    problem = ""
    if isinstance(files, Outcome):
        problem = files.message or files.summary
        files = {}
    confirmed = is_unconfirmable = False
    if repeated and not is_stopped():
        fails, output = run_reproducer(executor, files, is_stopped)
        confirmed = bool(fails) and not _is_broken_script(output["stderr.txt"], finding)
        if fails is None and not is_stopped():
            executor.stop()
            shows = bool(_shown(executor, tree, finding))
            confirmed, is_unconfirmable = shows and not (output or problem), shows and bool(output or problem)
            output = output or executor.output()
        files = output | files
    is_finished = task.reduces and (confirmed or not is_stopped())
    data = encode(start, tree)
    return Triaged(task.record_id, data, finding, files, is_finished, confirmed, is_unconfirmable), problem


def _is_broken_script(stderr: str, finding: Finding) -> bool:
    """It failed in its own lines, as a script with a mistake does."""
    error = _SCRIPT_ERROR.search(stderr)
    return error is not None and error[1] not in finding.summary


def _shown(executor: Executor, tree: Node, finding: Finding) -> Finding | None:
    [outcome] = executor.check([tree])
    return outcome.finding if outcome.shows(finding) else None


def shrink(executor: Executor, tree: Node, finding: Finding, is_hasty: bool = False) -> Iterator[Node]:
    """The best program so far, at first and after every round of tests."""
    target, wanted = executor.target, finding if is_hasty else None

    def first_verdict(candidate: Node) -> Outcome | Deferred:
        return executor.run(encode(target.language.start, candidate), wanted=wanted)[0]

    def test(candidates: list[Node]) -> list[bool]:
        # Deferred work cannot show a finding that comes before it.
        results = executor.check(candidates, wanted) if is_deferred else map(first_verdict, candidates)
        return [isinstance(result, Outcome) and result.shows(finding) for result in results]

    is_deferred = isinstance(first_verdict(tree), Deferred)
    derivation = target.language.derivation(tree)
    shortcuts = target.shortcuts(derivation, finding) if derivation else ()
    tree = next((short for short in shortcuts if test([short])[0]), tree)
    yield tree
    if target.reduce:
        yield from target.reduce(tree, test)
        return
    # A batch costs little more than one program, so it pays to try a few candidates ahead.
    yield from reduce(target.language, tree, test, target.make_valid, _BATCH_WIDTH if is_deferred else 1)


def _confine(parent: int, memory_mb: int) -> None:
    process.die_with(parent)
    process.limit_memory(memory_mb)


def run_reproducer(
    executor: Executor, files: Mapping[str, str], is_stopped: Callable[[], bool] = lambda: False
) -> tuple[bool | None, dict[str, str]]:
    """Whether the script among `files` shows a bug, if it can tell, and what it printed, if it exists."""
    script = next((name for name in _INTERPRETERS if name in files), None)
    if script is None:
        return None, {}
    with tempfile.TemporaryDirectory(dir=executor.scratch, ignore_cleanup_errors=True) as name:
        folder = Path(name)
        for file, content in files.items():
            write_atomically(folder / file, content)
        # A reproducer must not depend on the fixed hash seed that covfuzz runs under.
        environment = {key: value for key, value in os.environ.items() if key != "PYTHONHASHSEED"}
        with closing(Output(folder)) as output:
            child = subprocess.Popen(
                [_INTERPRETERS[script], script],
                cwd=folder,
                env=environment | {"TMPDIR": name},
                stdin=subprocess.DEVNULL,
                stdout=output.stdout,
                stderr=output.stderr,
                process_group=0,
                preexec_fn=partial(_confine, os.getpid(), executor.limits.memory_mb),
            )
            watchdog = Watchdog(child.pid, _LONGEST_REPRODUCER)
            while not (watchdog.is_dead() or is_stopped() or watchdog.is_hung()):
                time.sleep(0.05)
                output.trim()
            has_ended = watchdog.is_dead()
            child.returncode = process.kill(child.pid)
            texts = {file: text.replace(f"{name}/", "") for file, text in output.texts().items()}
        return None if child.returncode == CANNOT_REPRODUCE else has_ended and child.returncode != 0, texts
