"""The back end for a user's build, and the scripts that confirm findings natively."""

from dataclasses import replace
from functools import partial

import pytest

from covfuzz.errors import UsageError
from covfuzz.execution.executor import Executor
from covfuzz.target import CANNOT_REPRODUCE, Finding
from covfuzz.targets import load_target
from covfuzz.targets.mlir import reproducer
from covfuzz.targets.mlir.native import Runner

WRITE = "arg %a[2] readonly %b = insert(1, %a[0]) return(%b)"
REFUSED = "arg %a[2] let %r = for 2(%b = %a) { %c = clone(%b) yield(%c) } return(%r)"
FILL = "arg %a[2] %b = fill(1, %a) print %b return(%a)"
IGNORES_READ_ONLY = """module=$(printf "%s" "$module" | sed 's/writable = false/writable = true/')"""
FILLS_WITH_TWO = """module=$(printf "%s" "$module" | sed 's/constant 1 : i32/constant 2 : i32/')"""
ASSERTS_ON_FILL = """case $module in *linalg.fill*)
  echo "opt: Analysis.cpp:12: void analyze(Op): Assertion \\`isSane' failed." >&2; kill -ABRT $$;; esac"""


@pytest.fixture
def outcomes(bufferize):
    return partial(checked_with, bufferize.language)


def checked_with(grammar, path, trees):
    target = replace(load_target("bufferize", {"mlir_opt": path}), grammar=grammar)
    with Executor(target) as executor:
        checked = executor.check(trees)
        return [
            (outcome, executor.unpack(t, outcome.finding)) for outcome, t in zip(checked, trees, strict=True)
        ]


def test_a_batch_gives_each_program_its_own_verdict(mlir_opt, wrapped, tree, outcomes, run_script):
    faulty = wrapped(mlir_opt, f"{IGNORES_READ_ONLY}\n{ASSERTS_ON_FILL}")
    bodies = ["arg %a[2] return(%a)", REFUSED, WRITE, FILL]
    (fine, _), (refused, _), (wrong, wrong_files), (crash, crash_files) = outcomes(
        faulty, list(map(tree, bodies))
    )
    assert (fine.label, refused.label, wrong.label) == ("ok", "rejected", "wrong-result")
    assert "not equivalent" in refused.message
    assert crash.finding.signature == "crash|one-shot-bufferize|assertion in analyze: isSane"
    assert "dies of signal 11" in run_script(wrong_files).stdout
    assert run_script(crash_files).returncode == 1
    for files in (wrong_files, crash_files):
        assert run_script(files, MLIR_OPT=mlir_opt).returncode == 0


def test_a_finding_holds_the_seed_the_command_and_both_values(mlir_opt, wrapped, tree, outcomes, run_script):
    [(outcome, files)] = outcomes(wrapped(mlir_opt, FILLS_WITH_TWO), [tree(FILL, "fuzzer 59")])
    for text in (outcome.finding.details, files["test.mlir"]):
        assert "mlir-opt " in text and "analysis-heuristic=fuzzer analysis-fuzzer-seed=59" in text
    assert "printed %b: expected [1, 1], found [2, 2]" in outcome.finding.details
    ran = run_script(files)
    assert (ran.returncode, ran.stdout.splitlines()[0]) == (1, "FAIL: printed %b[0]: expected 1, found 2")


def test_native_code_agrees_with_the_reference_where_the_interpreter_does(
    mlir_opt, bufferize, programs, outcomes, run_script
):
    passing = [
        files for outcome, files in outcomes(mlir_opt, list(programs(bufferize, 10))) if outcome.label == "ok"
    ]
    assert len(passing) >= 8
    for files in passing:
        ran = run_script(files)
        assert (ran.returncode, ran.stdout) == (0, ""), ran.stderr


def test_without_a_runner_a_finding_says_so(iree, program, run_script):
    finding = reproducer.explained(Finding("wrong-result", "pass", "wrong"), runner=None)
    assert "not confirmed natively" in finding.summary
    files = reproducer.reproducer(program(FILL), finding, iree.tool.path, Runner("no-such-runner"))
    ran = run_script(files)
    assert ran.returncode == CANNOT_REPRODUCE and "not run natively" in ran.stderr


def test_the_output_of_iree_runs_natively(iree, runner, program, run_script):
    assert run_script(reproducer.reproducer(program(FILL), None, iree.tool.path, runner)).returncode == 0


@pytest.mark.parametrize(("path", "message"), [("no/such-opt", "cannot run"), ("true", "does not answer")])
def test_a_wrong_path_is_a_usage_error(path, message):
    with pytest.raises(UsageError, match=message):
        load_target("bufferize", {"mlir_opt": path}).compiler()
