"""The llvmlite back end: silent on right code, and loud on each kind of planted fault."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from covfuzz import feedback
from covfuzz.execution import verdict
from covfuzz.execution.executor import Executor, Limits
from covfuzz.target import Finding
from covfuzz.targets.shuffle import target as target_module
from covfuzz.targets.shuffle.compiler import Compiler, module_for, target_machine
from covfuzz.targets.shuffle.lowering import lower
from covfuzz.targets.shuffle.target import shuffle

SWAP = "%r = shuffle(load(4 x i32), zero, same, [1 0] poison 3)"
KNOWN_BUGS = Path(__file__).with_name("known_bugs")


@pytest.fixture
def plant(monkeypatch):
    """Change the IR behind the model's back, as a faulty compiler would."""

    def change(old, new):
        def faulty(program):
            case = lower(program)
            assert old in case.ir
            return replace(case, ir=case.ir.replace(old, new))

        monkeypatch.setattr(target_module, "lower", faulty)

    return change


def run_script(files, folder):
    for name, text in files.items():
        (folder / name).write_text(text)
    command = ["sh", "repro.sh"] if "repro.sh" in files else [sys.executable, "repro.py"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def test_the_model_agrees_with_llvm_on_generated_programs(target, generate, check):
    outcomes = check(target, generate(shuffle(cpu=("x86-64", "nehalem")), 400))
    # A crash is LLVM's own doing, whatever the model says.
    assert [outcome.summary for outcome in outcomes if outcome.label not in ("ok", "crash")] == []


def test_kept_passes_give_the_same_code_as_llvmlite(generate):
    compiler = Compiler()
    for case in map(lower, generate(shuffle(type="i32"), 80)):
        with module_for(case.ir, case.machine) as module:
            expected = target_machine(case.machine.name, case.machine.level).emit_object(module)
        assert compiler.compile(case.ir, case.machine) == expected


def test_a_wrong_lane_is_named_with_both_values(target, parse, check, plant):
    plant("i32 0, i32 3", "i32 0, i32 2")
    [outcome] = check(target, [parse(SWAP)])
    assert (outcome.label, outcome.finding.context["lanes"]) == ("wrong-result", [2])
    assert "lane 2: expected 0x04040404, found 0x03030303" in outcome.finding.details


def test_a_poison_lane_may_hold_anything(target, parse, check, plant):
    plant("i32 poison", "i32 5")
    assert check(target, [parse(SWAP)])[0].label == "ok"


@pytest.mark.parametrize(
    ("fault", "summary"),
    [
        (
            "%p = getelementptr i8, ptr %out, i64 16\n store i8 0, ptr %p",
            "memory after %v1 is wrong in lane 0",
        ),
        ("call void @llvm.trap()", "the compiled code dies"),
    ],
)
def test_stray_stores_and_traps_are_wrong_results(target, parse, check, plant, fault, summary):
    plant("ret void", f"{fault}\n ret void")
    [outcome] = check(target, [parse(SWAP)])
    assert outcome.label == "wrong-result"
    assert summary in outcome.summary


def test_code_that_never_returns_is_a_hang(target, parse, plant):
    plant("ret void", "br label %again\nagain:\n br label %again")
    target.prepare()
    with Executor(target, Limits(timeout=0.1)) as executor:
        assert executor.check([parse(SWAP)])[0].label == "hang"


def test_what_the_host_cannot_run_is_only_compiled(target, parse, check, plant):
    plant("i32 0, i32 3", "i32 0, i32 2")
    program = parse(SWAP, "cortex-a53 O2 llc")
    assert check(target, [program])[0].label == "ok"
    assert "cannot run code for cortex-a53" in target.cannot_show(program, Finding("wrong-result", "", ""))
    assert not target.cannot_show(program, Finding("crash", "", ""))


@pytest.mark.parametrize("has_llc", [True, False])
@pytest.mark.parametrize(
    ("name", "signature", "printed"),
    [
        (
            "interleave_poison_lane",
            "wrong-result|interleaved-access|interleaved-access",
            "lane 13: expected 0x",
        ),
        ("mask_to_half_cannot_select", "crash|isel|Cannot select: f16 = bitcast", "Cannot select"),
    ],
)
def test_real_bugs_are_found_blamed_and_reproduced(
    target, check, need, monkeypatch, tmp_path, name, signature, printed, has_llc
):
    need(*["llc-22", "cc"] * has_llc, cpu="haswell")
    if not has_llc:
        monkeypatch.setenv("PATH", str(tmp_path))
    program = target.language.parse((KNOWN_BUGS / f"{name}.shuffle").read_text())
    [outcome] = check(target, [program])
    assert outcome.finding.signature == signature
    ran = run_script(target.unpack(program, outcome.finding), tmp_path)
    assert ran.returncode not in (0, 125)
    assert printed in ran.stderr


@pytest.mark.parametrize("name", ["blend_of_compares", "half_broadcast"])
def test_fixed_bugs_pass_and_so_do_their_reproducers(target, check, need, tmp_path, name):
    need(cpu="haswell")
    program = target.language.parse((KNOWN_BUGS / f"{name}.shuffle").read_text())
    assert check(target, [program])[0].label == "ok"
    assert run_script(target.unpack(program, None), tmp_path).returncode == 0


def test_each_block_is_reported_once_until_it_is_forgotten(monkeypatch):
    target = shuffle()
    monkeypatch.setattr(feedback, "counters", bytearray())
    monkeypatch.setattr(feedback, "_own_slots", 1)
    feedback.reserve(target.feature_slots, 0)
    assert len(target.prepare()._breakpoints.blocks) <= target.feature_slots
    with Executor(target) as executor:

        def blocks(body):
            assert executor.check([target.language.parse(f"shuffle 1 cpu core2 O2 llc {body} store %r")])[
                0
            ].passes
            return set(np.flatnonzero(np.frombuffer(executor.features, np.uint8)))

        first = blocks(SWAP)
        assert len(first) > 1000
        assert len(blocks(SWAP)) < len(first) / 100
        assert len(blocks("%r = shuffle(load(16 x i8), zero, same, rotate 5)") - first) > 100
        executor.call(verdict.forget_features)
        assert len(blocks(SWAP) & first) > 0.95 * len(first)
