"""Housekeeping ends every child that it does not know, so each case runs in a process of its own."""

import os
import subprocess

import pytest

import covfuzz
from covfuzz.campaign import housekeeping
from covfuzz.execution import process
from covfuzz.execution.executor import Executor

HOARD = []
HABITS = {
    "none": str,
    "memory": lambda: HOARD.append(b"x" * (40 << 20)),
    "processes": lambda: subprocess.run("for n in $(seq 20); do setsid -f sleep 600; done", shell=True),
    "files": lambda: os.truncate(os.open("big", os.O_CREAT | os.O_RDWR) and "big", 1 << 30),
}


@pytest.mark.parametrize(
    ("habit", "expected"),
    [("none", (False, 2)), ("memory", (False, 1)), ("processes", (False, 1)), ("files", (True, 2))],
)
def test_what_grows_is_recycled(calc, monkeypatch, tmp_path, habit, expected):
    monkeypatch.setattr(housekeeping, "_LOOK_SECONDS", 0)
    monkeypatch.setattr(housekeeping, "_MOST_GROWTH_MB", 20)

    def worker():
        with Executor(covfuzz.Target(calc, lambda text: "2" in text and HABITS[habit]())) as executor:
            housekeeper = housekeeping.Housekeeper(executor)
            for number in (1, 2):
                executor.check([calc.parse(f"print {number};")])
                retires = housekeeper.tidy()
            (tmp_path / "result").write_text(repr((retires, len(process.family(os.getpid())))))

    os.waitpid(process.fork(worker), 0)
    assert (tmp_path / "result").read_text() == repr(expected)
