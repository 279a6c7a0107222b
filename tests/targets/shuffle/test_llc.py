"""An installed `llc`, natively and under qemu, and the self-checking module."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from covfuzz import feedback
from covfuzz.targets.shuffle.target import shuffle

SWAP = "%r = shuffle(load(4 x i32), zero, same, [1 0] poison 3)"
MACHINES = {"x86_64": "nehalem", "aarch64": "neoverse-n2", "riscv64": "rv64gcv"}


@pytest.fixture(autouse=True)
def _tools(need):
    need("llc-22", "ld.lld-22", "qemu-aarch64", "qemu-riscv64", "cc", cpu="nehalem")


@pytest.fixture
def faulty_llc(tmp_path):
    """An llc that gets one mask wrong, and dies on any i7."""
    path = tmp_path / "faulty"
    path.write_text(
        f"""#!/bin/sh
case "$*" in *--version*|*=help*) exec llc-22 "$@";; esac
source=-
for word; do shift; case $word in *.ll) source=$word;; *) set -- "$@" "$word";; esac; done
module=$(sed 's/i32 0, i32 3, i32 poison/i32 0, i32 2, i32 poison/' "$source")
case $module in *" i7>"*) echo 'LLVM ERROR: planted' >&2; exit 1;; esac
printf '%s\\n' "$module" | {shutil.which("llc-22")} "$@"
"""
    )
    path.chmod(0o755)
    return str(path)


@pytest.mark.parametrize("triple", MACHINES)
def test_generated_programs_run_right(generate, check, monkeypatch, triple):
    monkeypatch.setattr(feedback, "_own_slots", 1 << 16)
    target = shuffle(triple=triple, cpu=(MACHINES[triple],), type="i16")
    outcomes = check(target, generate(target, 24))
    assert [outcome.summary for outcome in outcomes if outcome.label != "ok"] == []
    assert len({outcome.reached for outcome in outcomes}) > 12


@pytest.mark.parametrize("triple", MACHINES)
def test_planted_faults_are_pinned_on_their_programs(parse, check, faulty_llc, tmp_path, triple):
    target = shuffle(llc=faulty_llc, triple=triple)
    bodies = ["%r = freeze(load(4 x i32))", SWAP, "%r = freeze(load(4 x i7))"]
    programs = [parse(body, f"{MACHINES[triple]} O2 llc") for body in bodies]
    right, wrong, crash = check(target, programs)
    assert right.label == "ok"
    assert (wrong.label, wrong.finding.context["lanes"]) == ("wrong-result", [2])
    assert (crash.label, crash.summary) == ("crash", "planted")

    for name, text in target.unpack(programs[1], wrong.finding).items():
        (tmp_path / name).write_text(text)
    script = ["sh", tmp_path / "repro.sh"]
    ran = subprocess.run(script, capture_output=True, text=True, check=False)
    assert (ran.returncode, ran.stderr) == (
        1,
        "FAIL: result %v1, lane 2: expected 0x4040404, found 0x3030303\n",
    )
    assert subprocess.run(["env", "LLC=llc-22", *script], check=False).returncode == 0
    assert subprocess.run(["env", "LLC=/nowhere", *script], check=False).returncode == 125


def test_a_dying_emulator_is_no_finding(parse, check, monkeypatch, tmp_path):
    (tmp_path / "qemu-aarch64").write_text("#!/bin/sh\necho 'Assertion failed.' >&2\nkill -ABRT $$\n")
    (tmp_path / "qemu-aarch64").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    [outcome] = check(shuffle(triple="aarch64"), [parse(SWAP, "cortex-a53 O2 llc")])
    assert outcome.label == "harness-error"


def build_and_run(module, folder):
    (folder / "test.ll").write_text(module)
    for command in ("llc-22 -relocation-model=pic -filetype=obj test.ll", "cc test.o -o test"):
        subprocess.run(command.split(), cwd=folder, check=True)
    return subprocess.run([folder / "test"], capture_output=True, text=True, check=False)


def test_the_lowered_program_checks_itself(target, parse, tmp_path):
    module = target.lower(parse(f"%a = cast(arg(3 x f64), signed bf16) {SWAP}"))
    assert build_and_run(module, tmp_path).returncode == 0
    ran = build_and_run(module.replace("i32 0, i32 3, i32 poison", "i32 0, i32 2, i32 poison"), tmp_path)
    assert ran.returncode == 1
    assert ", lane 2: expected 0x7070707, found 0x6060606\n" in ran.stderr


def test_emitted_instructions_guide_a_campaign(tmp_path):
    command = [
        Path(sys.executable).with_name("covfuzz"),
        "fuzz",
        "shuffle",
        "--llc",
        "llc-22",
        "--cpu",
        "core2",
    ]
    options = ["--no-seeds", "--runs", "80", "--jobs", "1", "--seed", "1", "--work", tmp_path, "--json"]
    options += ["-e", "."]  # A finding would come by chance, and take a minute to reduce.
    result = json.loads(subprocess.run([*command, *options], capture_output=True, check=True).stdout)
    assert result["harness_errors"] == 0
    assert result["features"] > 50
    assert 10 < result["corpus"] < 80
