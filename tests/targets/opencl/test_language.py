import math
from fractions import Fraction

import pytest

from covfuzz.target import Rejected
from covfuzz.targets.opencl.language import floats
from covfuzz.targets.opencl.language.case import lower
from covfuzz.targets.opencl.language.shortcuts import shortcuts
from covfuzz.targets.opencl.types import DOUBLE, FLOAT

INFINITY = "mul(mul(highest, highest), mul(highest, mul(highest, highest)))"


def result(program, name="out_v0"):
    launch, expected = lower(program)
    [argument] = (argument for argument in launch.arguments if argument.name == name)
    return argument.values(expected[name]).ravel().tolist()


@pytest.mark.parametrize(
    ("definition", "lanes"),
    [
        ("long v0 = mad_sat(highest, 2, 1)", [2**63 - 1]),
        ("long v0 = mad_sat(highest, 2, lowest)", [2**63 - 2]),
        ("uchar v0 = hadd(highest, highest)", [255]),
        ("int v0 = rhadd(minus 3, 0)", [-1]),
        ("char v0 = abs_diff(lowest, highest)", [-1]),
        ("long v0 = mul_hi(minus 1, 1)", [-1]),
        ("uchar v0 = rotate(bit 7, 9)", [1]),
        ("short v0 = clz(0)", [16]),
        ("int v0 = div(minus 7, 2)", [-3]),
        ("int v0 = rem(minus 7, 2)", [-1]),
        # A narrow scalar is shifted as an int, and a lane as itself.
        ("char v0 = shl(1, 9)", [0]),
        ("char x2 v0 = shl(1, 9)", [2, 2]),
        ("int v0 = compare(int, 1 < 2)", [1]),
        ("int x2 v0 = compare(int, 1 < 2)", [-1, -1]),
        ("int v0 = select(mask 1, 5, 6)", [5]),
        ("int x2 v0 = select(mask 1, 5, 6)", [6, 6]),
        ("short v0 = upsample(minus 1, 2)", [-254]),
        ("uchar v0 = convert sat default(int, minus 1)", [0]),
        ("int v0 = convert sat rte(float, highest)", [2**31 - 1]),
        ("float v0 = convert wrap rtz(int, highest)", [2.0**31 - 128]),
        ("uint v0 = bits(1)", [0x3F800000]),
        ("int x4 v0 = shuffle(x2, join(5, 6), join(2, 7))", [5, 5, 6, 6]),
        ("int x2 v0 = odd(join(join(1, 2), join(3, 4)))", [2, 4]),
        ("int v0 = every(int x2, join(minus 1, 1))", [0]),
    ],
)
def test_operations_follow_the_specification(parse, definition, lanes):
    assert result(parse(definition, "gsize 1 lsize 1 data arange 0")) == lanes


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("int v0 = 0 loop upto in 0 as v1 { update v0 add 2 }", [0, 2, 4, 6]),
        (
            "uint v0 = 0 loop 3 as v1 { update v0 add 1 } break if compare(uint, v1 == in 0) { v1 = 0 }",
            [1, 2, 3, 3],
        ),
        ("int v0 = 0 function plain { v0 = 1 } return if mask in 0 { v0 = 2 }", [2, 1, 1, 1]),
        ("int v0 = 0 switch in 0 { v0 = 5 } { v0 = 6 } { v0 = 7 }", [5, 6, 7, 5]),
        ("local int m0 = in 0 int v0 = m0[add(local_id x, 1)]", [1, 0, 3, 2]),
        ("array int a0 = [7, 8] int v0 = 0 a0[in 0] = 1 v0 = a0[0]", [1, 7, 1, 7]),
        ("int v0 = 0 all if group { v0 = 1 barrier }", [0, 0, 1, 1]),
        ("int v0 = in 0 dead { v0 = 9 } all dead { barrier v0 = 8 }", [0, 1, 2, 3]),
    ],
)
def test_statements(parse, body, expected):
    assert result(parse(body)) == expected


def test_atomics_are_shared_by_the_group_or_by_all(parse):
    program = parse("atomic local uadd in 0 atomic global uadd in 0")
    assert [total - 0x5A5A5A5A for total in result(program, "out_local_uadd")] == [1, 1, 5, 5]
    assert result(program, "global_uadd") == [0x5A5A5A5A + 6]


def test_rounding_happens_once():
    just_above_a_tie = Fraction(2**24 + 1) + Fraction(1, 2**40)
    assert floats.rounded(FLOAT, just_above_a_tie) == 2**24 + 2
    assert [floats.rounded(DOUBLE, -(2**53) - 1, mode) for mode in ("rtz", "rtn")] == [-(2**53), -(2**53) - 2]
    assert floats.fma(DOUBLE, 1 + 2**-30, 1 - 2**-30, -1) == -(2**-60)
    assert math.copysign(1, floats.fma(FLOAT, -0.0, 1.0, -0.0)) == -1
    with pytest.raises(Rejected, match="subnormal"):
        floats.narrow(FLOAT, [2.0**-130])


@pytest.mark.parametrize(
    ("safe", "undefined"),
    [
        ("int v0 = add(in 0, 1)", "int v0 = add(in 0, highest)"),
        ("ushort v0 = mul(highest, 2)", "ushort v0 = mul(highest, highest)"),
        ("uint v0 = div(1, 1)", "uint v0 = div(1, in 0)"),
        ("char v0 = div(lowest, minus 1)", "char x2 v0 = div(lowest, minus 1)"),
        ("int v0 = clamp(0, in 0, 3)", "int v0 = clamp(0, in 0, 2)"),
        ("uint v0 = mul24(bit 23, 1)", "int v0 = mul24(bit 23, 1)"),
        (
            "int v0 = convert sat rte(float, highest)",
            "int v0 = convert sat rte(float, mul(0, " + INFINITY + "))",
        ),
        ("uchar v0 = cast(float, 1)", "uchar v0 = cast(float, minus 1)"),
    ],
)
def test_only_an_operation_that_would_be_undefined_gets_a_guard(parse, safe, undefined):
    assert "test_" not in lower(parse(safe)).launch.source
    assert "test_" in lower(parse(undefined)).launch.source


@pytest.mark.parametrize(
    ("body", "launch", "reason"),
    [
        ("", "gsize 6 lsize 4", "does not divide"),
        ("", "gsize 64, 2 lsize 1", "more than 64"),
        (
            "int v0 = 0 loop 60 as v1 { loop 60 as v2 { loop 60 as v3 { v0 = 1 } } }",
            "gsize 8 lsize 1",
            "too long",
        ),
    ],
)
def test_a_program_beyond_the_limits_is_rejected(parse, body, launch, reason):
    with pytest.raises(Rejected, match=reason):
        lower(parse(body, f"{launch} data edges 0"))


def test_generated_programs_are_repaired_for_good_and_have_a_result(language, programs):
    rejected = 0
    for program in programs(language, 80):
        assert language.make_valid(program.copy()) == program
        assert language.language.parse(language.language.print(program)) == program
        try:
            lower(program)
        except Rejected:
            rejected += 1
    assert rejected <= 4


def test_a_shortcut_keeps_the_type_of_an_inner_operation(language, parse):
    program = parse("int v0 = 1 int v1 = not(cast(long x2, hadd(cast(int, v0), 3)))")
    first = next(shortcuts(language.language, program))
    assert "long x2 v0 = hadd(in 0, in 1)" in language.language.print(first)


def test_traits_tell_built_ins_and_types_apart_but_not_plain_operators(language, parse):
    narrow, wide = (language.traits(parse(f"{name} v0 = hadd(in 0, in 1)")) for name in ("char", "long"))
    assert not narrow <= wide
    assert language.traits(parse("long v0 = xor(1, hadd(in 0, in 1))")) == wide
    assert language.traits(parse("int v0 = xor(1, in 0)")) == {"xor"}
