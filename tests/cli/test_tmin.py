"""`tmin` with a check of the user's own."""

import gzip
import json
import shlex
import signal
import subprocess
import sys

import dace
import pytest

from covfuzz.errors import UsageError
from covfuzz.execution.command import Check
from covfuzz.targets.sdfg.files.graphs import count_nodes

CALC = "calc_harness.py:calc"


@pytest.fixture
def program(folder):
    (folder / "big file.calc").write_text(
        "let a = 99;\n{ print max(a, 2 * a); }\nlet b = a + 1;\nprint b * 3;\n"
    )
    return folder / "big file.calc"


@pytest.mark.parametrize("command", ["grep -qF '*'", "! grep -qF '*' '{}'"])
def test_the_status_stays_whichever_it_is(covfuzz, folder, program, command):
    text = program.read_text()
    covfuzz("tmin", CALC, program, "-o", "small.calc", "--test", command)
    small = (folder / "small.calc").read_text()
    assert small.count("*") == 1
    assert len(small) < len(text) / 2
    assert program.read_text() == text


def test_an_interruption_keeps_the_best_so_far(folder, program):
    # The test itself interrupts, at the first candidate after one that was accepted.
    test = "test -e accepted && kill -INT $PPID; grep -qF '*' {} && (grep -q 99 {} || touch accepted)"
    command = [sys.executable, "-m", "covfuzz", "tmin", CALC, program, "-o", "small.calc", "--test", test]
    result = subprocess.run(
        command,
        cwd=folder,
        capture_output=True,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert (result.returncode, result.stderr) == (130, "")
    small = (folder / "small.calc").read_text()
    assert "*" in small
    assert "99" not in small


def test_another_python_exception_is_another_failure(tmp_path):
    (tmp_path / "input").write_text("0")
    script = "import sys; 1 / int(open(sys.argv[1]).read())"
    check = Check(shlex.join([sys.executable, "-S", "-c", script]), tmp_path / "input", None)
    assert [check.agrees(content) for content in (b"00", b"x", b"1")] == [True, False, False]


def test_a_test_that_cannot_run_or_does_not_end(tmp_path):
    (tmp_path / "input").write_text("0")
    with pytest.raises(UsageError, match="cannot be run"):
        Check("./no-such-script", tmp_path / "input", None)
    assert Check("sleep 60; true", tmp_path / "input", 0.1).expected == "no result in 0.1 seconds"


def test_a_graph_stays_valid_and_is_written_for_dace(covfuzz, folder):
    sdfg = dace.SDFG("big")
    sdfg.add_array("A", [20], dace.float64)
    state = sdfg.add_state()
    for number in range(4):
        state = sdfg.add_state_after(state)
        output = {"a": dace.Memlet("A[i]")}
        state.add_mapped_tasklet("fill", {"i": "0:20"}, {}, f"a = 70{number}", output, external_edges=True)
    sdfg.save(str(folder / "big.sdfg"))
    covfuzz("tmin", "load", "big.sdfg", "-o", "small.sdfgz", "--test", "grep -q 'a = 702'")
    assert count_nodes(json.loads(gzip.decompress((folder / "small.sdfgz").read_bytes()))) == 3
    dace.SDFG.from_file(str(folder / "small.sdfgz")).validate()
