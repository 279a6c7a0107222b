import re
from pathlib import Path

import pytest

from covfuzz.errors import UsageError
from covfuzz.store.corpus import read_program
from covfuzz.targets import load_target

KERNEL = "kernel void A(global int *a) {{\n  int g = get_global_id(0);\n  {}\n}}\n"


@pytest.fixture
def run(on, check, tmp_path):
    def outcomes(*sources, platform=("oclgrind",)):
        target = on(*platform, gsize="8,1,1", lsize="2").for_file(Path("a.cl"))
        programs = []
        for source in sources:
            (tmp_path / "my kernél.cl").write_bytes(source.encode())
            programs.append(read_program(target, tmp_path / "my kernél.cl"))
        return check(target, *programs)

    return outcomes


@pytest.mark.parametrize(
    ("gsize", "lsize", "message"),
    [
        (None, "1,1,1", "needs --gsize"),
        ("4,1,1", None, "needs --lsize"),
        ("abc", "1", "--gsize 'abc' is no size"),
        ("4", "0,1,1", "--lsize '0,1,1' is no size"),
        ("4,1,1,1", "1", "--gsize '4,1,1,1' is no size"),
        ("4,3", "2,2", "--lsize 2,2 does not divide --gsize 4,3: in Y"),
        ("9999,9999", "1", "--gsize 9999,9999 is too large"),
    ],
)
def test_a_bad_size_is_named(gsize, lsize, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        load_target("opencl", {"gsize": gsize, "lsize": lsize}).for_file(Path("a.cl"))


def test_undefined_behaviour_is_rejected_as_such(run):
    reports = {
        "a[0] = g;": "data race",
        "a[g + 1] = 1;": "Invalid write",
        "int x; if (g) x = 1; a[g] = x;": "Uninitialized",
        "if (g & 1) barrier(CLK_LOCAL_MEM_FENCE);": "divergence",
        "a[g] *= 0x40000000;": "Signed overflow",
        "a[g] = (5 / (int2)(1, a[g])).x;": "Division by zero",
    }
    for outcome, report in zip(run(*map(KERNEL.format, reports)), reports.values(), strict=True):
        assert outcome.status == "rejected"
        assert re.match(f"undefined behaviour in A: .*{report}.*, at line 3", outcome.message)


def test_sound_kernels_pass_every_check_however_they_are_saved(run):
    saved = (
        "\ufefftypedef unsigned int word; // naïve; {\r\n"
        "__kernel void A(global word *a, constant float3 *c, local int *t, const int n) {\r\n"
        "  int g = get_global_id(0); t[get_local_id(0)] = g - n;\r\n"
        "  if (g < n) a[g] += t[get_local_id(0)] * -3; else a[g] = 1;\r\n}"
    )
    sound, unbuilt = run(saved, KERNEL.format("x;"))
    assert (sound.status, sound.message) == ("ok", "")
    assert unbuilt.message == "no platform builds it: use of undeclared identifier 'x', at line 3"


def test_optimizations_and_dead_code_must_not_change_the_result(run, plant):
    def miscompile(source, is_optimized):
        source = source.replace("+= 10", "+= 11") if is_optimized else source
        return source.replace("-= 1", "-= 2") if "covfuzz_dead" in source else source

    plant("Oclgrind", miscompile)
    sources = ("a[g] += 10;", "a[g] -= 1;", "a[g] += 10 + sin((float)g);")
    optimized, dead, inexact = run(*map(KERNEL.format, sources))
    assert optimized.summary == "a[0] is 11, not 10, only with optimizations"
    assert dead.summary == "a[0] is -2, not -1, without optimizations and dead code"
    assert inexact.status == "ok"
    assert "uses floating point" in inexact.message


def test_a_tie_goes_against_the_platform_that_fails_on_the_built_in(run, plant):
    plant("Oclgrind", lambda source, _: source.replace("= hadd(", "= 1 + hadd(").replace("+= 10", "+= 11"))
    sources = map(KERNEL.format, ("a[g] = hadd(a[g], 1);", "a[g] += 10;"))
    decided, tied = run(*sources, platform=("oclgrind", "pocl"))
    assert (decided.finding.culprit, tied.finding.culprit) == ("Oclgrind", "Oclgrind or PoCL")
