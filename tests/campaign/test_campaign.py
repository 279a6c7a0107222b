"""Whole campaigns on the toy compiler. They also fail if an upgrade moves atheris's private names."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import psutil

TARGET = "calc_harness.py:calc"


def fuzz(covfuzz, *arguments, status=0):
    return json.loads(covfuzz("fuzz", TARGET, "--seed", "1", "--json", *arguments, status=status).stdout)


def test_it_finds_merges_reduces_and_resumes(covfuzz, folder):
    before = set(folder.iterdir())
    result = fuzz(covfuzz, "--runs", 1500, "--jobs", 2)
    assert (result["execs"], result["harness_errors"]) == (1500, 0)
    assert result["rejected"] > 0
    inputs = {(Path(finding["dir"]) / "input.calc").read_text() for finding in result["findings"]}
    assert inputs == {"print max(0 * 0);\n", "{ { } }\n"}
    assert all(finding["confirmed"] and finding["hits"] > 1 for finding in result["findings"])
    assert {path.name for path in set(folder.iterdir()) - before} - {"__pycache__"} == {".covfuzz"}

    resumed = fuzz(covfuzz, "--runs", 200, "--jobs", 1, "--fail-on-new")
    assert resumed["corpus"] >= result["corpus"] > 1
    assert resumed["features"] >= result["features"]
    assert {f["id"] for f in resumed["findings"]} == {f["id"] for f in result["findings"]}


def test_guidance_mutates_what_reached_new_code_and_blind_mode_does_not(covfuzz, folder):
    seed = "print 91 + 92 + 93 + 94;\n"
    (folder / "seed.calc").write_text(seed)
    (folder / "calc_compiler.py").write_text(
        "Refusal = EOFError\ndef compile_text(text):\n"
        f"    if '91 + 92 + 93' in text:\n        assert text == {seed!r}\n"
    )
    assert len(fuzz(covfuzz, "seed.calc", "--runs", 500, "--jobs", 1)["findings"]) == 1
    assert not fuzz(covfuzz, "seed.calc", "--runs", 500, "--jobs", 1, "--blind", "--work", "blind")[
        "findings"
    ]


def test_libfuzzers_limit_loses_no_finding(covfuzz):
    result = fuzz(covfuzz, "--jobs", 1, "--", "-runs=300", "-max_len=4000")
    assert (result["execs"], len(result["findings"])) == (300, 2)


def test_a_reproducer_that_is_itself_broken_confirms_nothing(covfuzz, folder):
    with (folder / "calc_harness.py").open("a") as harness:
        harness.write("calc.unpack = lambda tree, finding: {'repro.py': 'import nothing_of_the_kind'}\n")
    assert [finding["confirmed"] for finding in fuzz(covfuzz, "--runs", 300)["findings"]] == [False, False]


def test_skipped_exceptions_are_counted_and_not_reported(covfuzz):
    result = fuzz(covfuzz, "--runs", 500, "-e", "KeyError", "-e", "never")
    assert [finding["summary"].partition(":")[0] for finding in result["findings"]] == ["IndexError"]
    assert result["skipped"]["KeyError"] > result["skipped"]["never"] == 0


def test_a_kept_finding_is_known_and_no_longer_new(covfuzz):
    first = fuzz(covfuzz, "--stop-on-first", "--jobs", 1, status=1)
    assert any(finding["confirmed"] for finding in first["findings"])
    covfuzz("keep", *(finding["id"] for finding in fuzz(covfuzz, "--runs", 500)["findings"]))
    again = fuzz(covfuzz, "--runs", 500, "--work", "other", "--fail-on-new")
    assert [finding["known"] for finding in again["findings"]] == [True, True]
    assert covfuzz("run", TARGET).stdout.count("[known]") == 2


def test_ctrl_c_ends_it_with_a_summary_and_a_second_campaign_is_refused(covfuzz, folder):
    command = [sys.executable, "-m", "covfuzz", "fuzz", TARGET, "--jobs", "2"]
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as first:
        try:
            assert "Fuzzing" in first.stderr.readline()
            assert "runs" in first.stderr.readline()
            assert "another campaign" in covfuzz("fuzz", TARGET, "--runs", 1, status=2).stderr
            children = psutil.Process(first.pid).children(recursive=True)
        finally:
            first.send_signal(signal.SIGINT)
        assert "Next:" in first.communicate(timeout=60)[0]
    assert first.returncode == 0
    assert children
    assert not psutil.wait_procs(children, timeout=10)[1]
    assert not (folder / ".covfuzz/calc/scratch").exists()


def test_a_reproducer_that_cannot_tell_leaves_a_finding_unconfirmed_but_not_flaky(covfuzz, folder):
    with (folder / "calc_harness.py").open("a") as harness:
        harness.write("calc.unpack = lambda tree, finding: {'repro.sh': 'exit 125'}\n")
    (folder / "seed.calc").write_text("{ { } }")
    [finding] = fuzz(covfuzz, "seed.calc", "--runs", 1, "--jobs", 1)["findings"]
    assert (finding["confirmed"], finding["flaky"], finding["reduced"]) == (False, False, True)
