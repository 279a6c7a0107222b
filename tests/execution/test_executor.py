import ctypes
import os
import signal
import subprocess
import sys
import time

import pytest

import covfuzz
from covfuzz.execution.executor import Executor, Limits
from covfuzz.execution.serving import restart_clock
from covfuzz.grammar import encode


def spin():
    while True:
        str(1)


def spin_in_c():
    sum(range(10**12))


BEHAVIOURS = {
    "1": lambda: print("hello"),
    "2": lambda: int("x"),
    "3": lambda: {}["key"],
    "4": lambda: ctypes.string_at(0),
    "5": lambda: os._exit(3),
    "6": lambda: sys.exit(0),
    "7": spin,
    "8": spin_in_c,
    "9": lambda: bytearray(1 << 32),
}


def number(text):
    return text.removeprefix("print ").strip(";\n")


def check(calc, target, *numbers):
    with Executor(target, Limits(timeout=0.3, memory_mb=256)) as executor:
        return executor.check([calc.parse(f"print {n};") for n in numbers])


@pytest.mark.parametrize(
    ("behaviour", "label", "summary"),
    [
        (2, "rejected", "invalid literal"),
        (3, "crash", "KeyError: 'key'"),
        (4, "crash", "killed by SIGSEGV"),
        (5, "crash", "exit with status 3"),
        (6, "crash", "SystemExit"),
        (7, "hang", ".spin)"),
        (8, "hang", "no result"),
        (9, "memory", "MemoryError"),
    ],
)
def test_each_failure_gets_its_verdict_and_the_next_program_runs(calc, behaviour, label, summary):
    target = covfuzz.Target(calc, lambda text: BEHAVIOURS[number(text)](), rejects=[ValueError])
    failure, after = check(calc, target, behaviour, 1)
    assert (failure.label, after.label) == (label, "ok")
    assert summary in failure.summary


def test_our_own_exception_is_no_finding(calc):
    [outcome] = check(calc, covfuzz.Target(calc, lambda text: {}["key"], reports_findings=True), 1)
    assert (outcome.status, outcome.finding) == ("harness-error", None)


def test_a_batch_that_dies_is_bisected(calc):
    def check_batch(works):
        if "13" in works:
            os.abort()
        return [covfuzz.Finding("wrong-result", "fold", "odd") if work == "7" else None for work in works]

    target = covfuzz.Target(calc, lambda text: covfuzz.Deferred(number(text), b""), check_batch=check_batch)
    labels = [outcome.label for outcome in check(calc, target, 1, 7, 2, 13, 3)]
    assert labels == ["ok", "wrong-result", "ok", "crash", "ok"]


def test_output_is_captured_and_files_stay_in_the_scratch_folder(calc, tmp_path, monkeypatch):
    def run(text):
        print("hello")
        open("litter", "w").close()  # noqa: PTH123

    monkeypatch.chdir(tmp_path)
    with Executor(covfuzz.Target(calc, run), scratch=tmp_path) as executor:
        executor.check([calc.parse("print 1;")])
        assert executor.output()["stdout.txt"] == "hello\n"
        assert (executor.scratch / "litter").exists()
    assert not list(tmp_path.iterdir())


def test_in_one_round_trip_each_program_gets_its_own_verdict(calc):
    target = covfuzz.Target(calc, lambda text: BEHAVIOURS[number(text)](), rejects=[ValueError])
    programs = [encode(calc.start, calc.parse(f"print {n};")) for n in (1, 4, 2, 5, 7, 1)]
    with Executor(target, Limits(timeout=0.1)) as executor:
        labels = [ran.result.label for ran in executor.run_all(programs)]
    assert labels == ["ok", "crash", "rejected", "crash", "hang", "ok"]


def test_a_target_that_kills_itself_is_no_outside_accident(calc):
    [outcome] = check(calc, covfuzz.Target(calc, lambda text: signal.raise_signal(signal.SIGKILL)), 1)
    assert (outcome.label, outcome.summary) == ("crash", "killed by SIGKILL")


def burn(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass


def test_a_target_that_is_starved_of_cpu_does_not_hang(calc):
    """It gets a thousandth of a core until the other process ends, ten timeouts later."""
    core = min(os.sched_getaffinity(0))
    spin = f"import os, time; os.sched_setaffinity(0, [{core}]); print(); end = time.time() + 1.5\n"

    def run(text):
        os.sched_setaffinity(0, [core])
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
        burn(0.03)

    command = [sys.executable, "-uc", spin + "while time.time() < end: pass"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        with Executor(covfuzz.Target(calc, run), Limits(timeout=0.15)) as executor:
            assert executor.check([calc.parse("print 1;")])[0].label == "ok"


def test_a_target_that_polls_for_ever_hangs(calc):
    def run(text):
        while True:
            time.sleep(0.01)

    assert check(calc, covfuzz.Target(calc, run), 1)[0].label == "hang"


def test_each_part_of_a_long_run_can_have_its_own_time(calc):
    def run(text):
        for _ in range(3):
            if number(text) == "1":
                restart_clock()
            burn(0.15)

    assert [outcome.label for outcome in check(calc, covfuzz.Target(calc, run), 1, 2)] == ["ok", "hang"]


def test_a_flood_of_output_is_cut_while_it_runs(calc):
    def run(text):
        os.write(1, bytes(1 << 23) + b"the end")
        while os.fstat(1).st_size > 1 << 20:
            time.sleep(0.01)

    with Executor(covfuzz.Target(calc, run)) as executor:
        assert executor.check([calc.parse("print 1;")])[0].label == "ok"
        assert executor.output()["stdout.txt"].endswith("the end")
