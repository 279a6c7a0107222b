"""A pretend compiler that misbehaves on the programs that hold `print 7;`, in the way that $FAULT names."""

import ctypes
import os
import re
import subprocess
import sys
import time
from itertools import pairwise
from pathlib import Path

import covfuzz

HERE = Path(__file__).parent


def hang_in_python():
    while True:
        str(1)


def flood():
    while True:
        os.write(1, b"x" * 4096)


def eat_memory():
    eaten = []
    while True:
        eaten.append(bytes(1 << 26))


def leave_daemon():
    subprocess.run(["setsid", "-f", "sleep", "600"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def leave_daemon_and_die():
    leave_daemon()
    os.abort()


def fail_once():
    if not (HERE / "failed").exists():
        (HERE / "failed").touch()
        raise KeyError("only once")


def raise_markup():
    raise ValueError('<script>document.title = "ran"</script> \x1b[2J [bold]x[/]')


FAULTS = {
    "none": lambda: None,
    "segfault": lambda: ctypes.string_at(0),
    "hang_in_python": hang_in_python,
    "hang_in_c": lambda: sum(range(10**12)),
    "block": lambda: time.sleep(600),
    "wait_briefly": lambda: time.sleep(0.5),
    "eat_memory": eat_memory,
    "exit": lambda: sys.exit(0),
    "exit_at_once": lambda: os._exit(0),
    "flood": flood,
    "leave_daemon": leave_daemon,
    "leave_daemon_and_die": leave_daemon_and_die,
    "fork": os.fork,
    "fail_once": fail_once,
    "raise_markup": raise_markup,
}


def run(text):
    numbers = re.findall(r"\d+", text)
    for pair in pairwise(numbers):
        covfuzz.feature(*pair)
    if "print 7;" in text:
        FAULTS[os.environ["FAULT"]]()


def run_with_many_bugs(text):
    run(text)
    if match := re.search(r"(\d+) \* (\d+)", text):
        raise covfuzz.Finding("crash", "fold", "cannot fold", site=match[0])


def target(function):
    """Without reproducers, each of which would cost a process."""
    return covfuzz.Target(
        "calc.lark",
        function,
        extension="calc",
        size=12,
        edits=0,
        timeout=0.2,
        unpack=lambda tree, finding: {},
    )


faulty, buggy, stalled = target(run), target(run_with_many_bugs), target(str)
