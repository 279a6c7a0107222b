import subprocess

import pytest

from covfuzz import feedback
from covfuzz.campaign.triage import shrink
from covfuzz.errors import UsageError
from covfuzz.execution.executor import Executor
from covfuzz.grammar import encode
from covfuzz.target import Deferred
from covfuzz.targets import load_target
from covfuzz.targets.opencl import platforms

HADD = "int v0 = hadd(in 0, 1)"
EVERYTHING = """
    struct s0 = (char in 0, long x3 in 1) array short x2 a0 = [in 0, 2] global uint m0 = global_id y
    local float x4 m1 = fma(in 0, in 1, 2) int v0 = call noinline(div(s0.0, in 1)) int x4 v2 = 1
    all loop argument 2 as v1 { m0 = add(m0[v1], v1) }
    all function plain { update v0 mul m0[1] barrier atomic local smin v0 }
    loop upto in 0 as v1 { update a0[v1] add_sat v0 } continue if mask v1 { v2 @31 = m1[v0] }
    function noinline { s0.1 = 5 atomic global inc 0 } return if compare(float, in 0 < 2) { v0 = 3 }
    dead { v0 = div(1, 0) }
"""


def rounds_up(source, is_optimized):
    return source.replace(" hadd(", " rhadd(") if is_optimized else source


def test_a_batch_on_pocl_blames_only_the_kernel_that_it_gets_wrong(on, parse, plant, check):
    target = on("pocl", "oclgrind")
    plant("PoCL", rounds_up)
    right, wrong = check(target, parse(EVERYTHING, "gsize 4, 2 lsize 2, 2 data small 1"), parse(HADD))
    assert right.status == "ok", right
    assert (wrong.label, wrong.finding.culprit) == ("wrong-result", "PoCL")
    assert wrong.summary == "out_v0[0] is 1, not 0, only with optimizations"
    assert "Oclgrind with optimizations on: as expected" in wrong.finding.details


def test_only_new_kernels_go_on_to_other_platforms(on, parse, monkeypatch):
    monkeypatch.setattr(feedback, "counters", bytearray(1 << 15))
    monkeypatch.setattr(feedback, "_own_slots", 1 << 15)
    target = on("pocl", "oclgrind")
    with Executor(target) as executor:
        programs = (parse(f"int v0 = {name}(in 0, in 1)") for name in ("hadd", "hadd", "rotate"))
        results = [executor.run(encode(target.language.start, p), exploring=True)[0] for p in programs]
    assert [isinstance(result, Deferred) for result in results] == [True, False, True]


@pytest.mark.parametrize(
    ("old", "new", "label", "said"),
    [
        ("if (dead)", "if (1)", "wrong-result", "out_v0[0] is 7, not 0"),
        ("hadd", "unheard_of", "build-error", "unheard_of"),
        ("kernel void", "#pragma clang __debug crash\nkernel void", "crash", "while building"),
        ("out_v0[g]", "while (g < 9) {} out_v0[g]", "hang", "while running"),
        ("out_v0[g]", "out_v0[0]", "harness-error", "data race"),
        ("out_v0[g]", "out_v0[g + 1]", "harness-error", "Invalid write"),
    ],
)
def test_each_oracle_fires_on_its_fault_alone(simulated, parse, plant, check, old, new, label, said):
    plant(
        "Oclgrind",
        lambda source, optimized: source.replace(old, new) if "dead" in source and not optimized else source,
    )
    faulty, sound = check(simulated, parse(f"{HADD} dead {{ v0 = 7 }}"), parse(HADD), timeout=0.5)
    assert (faulty.label, sound.label) == (label, "ok")
    assert said in faulty.summary


def test_work_groups_may_call_different_functions(simulated, parse, check):
    calls = " ".join(f"v0 = call noinline(xor(v0, {number}))" for number in range(20))
    program = parse(f"int v0 = 0 all if group {{ {calls} }} else {{ {calls.replace('xor', 'or')} }}")
    assert [outcome.label for outcome in check(simulated, program, program)] == ["ok", "ok"]


def test_a_finding_reduces_to_a_driver_that_fails_until_the_bug_is_fixed(
    simulated, parse, monkeypatch, tmp_path
):
    monkeypatch.setenv("OCLGRIND_BUILD_OPTIONS", "-Dhadd=rhadd")
    program = parse("local long m0 = in 1 long x2 v0 = not(hadd(cast(long, m0[1]), 2)) barrier")
    with Executor(simulated) as executor:
        [outcome] = executor.check([program])
        *_, reduced = shrink(executor, program, outcome.finding, is_hasty=True)
        files = executor.unpack(reduced, outcome.finding)
    assert len(files["kernel.cl"].splitlines()) <= 5
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    broken = subprocess.run(["sh", tmp_path / "repro.sh"], capture_output=True, text=True)
    assert broken.returncode == 1
    assert broken.stderr.startswith("Platform: Oclgrind\nDevice: ")
    assert 'Kernel: "test"\nOpenCL optimizations: off\nWRONG' in broken.stderr
    assert "global int * out_v0: " in broken.stdout
    monkeypatch.delenv("OCLGRIND_BUILD_OPTIONS")
    assert subprocess.run(["sh", tmp_path / "repro.sh"], capture_output=True).returncode == 0


def test_an_unknown_platform_or_device_is_named_with_the_choices(simulated):
    with pytest.raises(UsageError, match=r"unknown --platform cuda9: choose from 0 \(Oclgrind\)"):
        load_target("opencl", {"platform": ("cuda9",)}).compiler()
    with pytest.raises(UsageError, match="unknown --device 7"):
        load_target("opencl", {"platform": ("0",), "device": ("7",)}).compiler()


def test_without_a_platform_it_says_what_to_install(simulated, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path))
    with pytest.raises(UsageError, match="apt install oclgrind pocl-opencl-icd"):
        platforms.installed.__wrapped__()
