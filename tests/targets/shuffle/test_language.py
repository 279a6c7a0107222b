import re

import pytest

from covfuzz.errors import UsageError
from covfuzz.target import Rejected
from covfuzz.targets.shuffle.lowering import lower
from covfuzz.targets.shuffle.machines import CPUS
from covfuzz.targets.shuffle.repair import INPUT_KINDS
from covfuzz.targets.shuffle.target import shuffle


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"type": "i7"},
        {"num_elts": 3},
        {"type": "f32", "num_elts": 8},
        {"min_num_inputs": 3, "max_num_inputs": 4},
    ],
    ids=str,
)
def test_repaired_programs_lower_and_stay_as_they_are(generate, options):
    target = shuffle(**options)
    for program in generate(target, 200 if options else 800):
        text = target.language.print(program)
        assert target.language.parse(text) == program
        assert "@entry" in lower(program).ir
        assert target.language.print(target.make_valid(program)) == text


def test_every_production_is_generated_and_real_widths_prevail(target, generate):
    programs = generate(target, 1500)
    used = {node.production for program in programs for node in program.walk()}
    # Repair spells a scatter out as a list.
    assert {production.kind for production in set(target.language.productions) - used} == {"scatter"}
    widths = [lower(program).inputs[0].value.type.bits for program in programs]
    assert sum(width in (128, 256, 512) for width in widths) > len(widths) / 2


def test_the_grammar_has_the_cpus_in_the_order_of_the_table(target):
    assert [production.kind for production in target.language.rules["cpu"].productions] == list(CPUS)


@pytest.mark.parametrize(
    ("mask", "expected"),
    [
        ("same, splat 9", "9 9 9 9 9 9 9 9"),
        ("same, blend 0x3", "8 9 2 3 12 13 6 7"),
        ("same, rotate 3", "3 4 5 6 7 0 1 2"),
        ("same, shift 3", "3 4 5 6 7 8 9 10"),
        ("halved, part 3", "12 13 14 15"),
        ("same, reverse", "7 6 5 4 3 2 1 0"),
        ("same, unpack_high", "4 12 5 13 6 14 7 15"),
        ("same, per128 unpack_low", "0 8 1 9 4 12 5 13"),
        ("doubled, interleave x4", "0 4 8 12 1 5 9 13 2 6 10 14 3 7 11 15"),
        ("5 lanes, stride x3 1", "1 4 7 10 13"),
        ("same, repeat x2", "0 0 1 1 2 2 3 3"),
        ("same, spread x4", "0 9 10 11 1 13 14 15"),
        ("same, graft 2 at 4", "0 1 2 3 8 9 6 7"),
        ("same, [1 0]", "1 0 3 2 5 4 7 6"),
        ("same, wide x4 [3 0]", "12 13 14 15 0 1 2 3"),
        ("same, commuted shift 6", "14 15 0 1 2 3 4 5"),
        ("doubled, single identity", "0 1 2 3 4 5 6 7 0 1 2 3 4 5 6 7"),
        ("same, identity lane 1 = 15 swap 6 7 poison 2 for 3", "0 15 _ _ _ 5 7 6"),
        ("same, identity poison where 0x1 poison from 6", "_ 1 2 3 _ 5 _ _"),
    ],
)
def test_masks(parse, mask, expected):
    ir = lower(parse(f"%r = shuffle(load(v256 i32), zero, {mask})")).ir
    places = re.findall(r"i32 (\d+|poison)", ir)
    assert " ".join(places).replace("poison", "_") == expected


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (
            "%r = add(load(4 x i32), load(4 x i16))",
            "second operand of add is <4 x i16>, but must be <4 x i32>",
        ),
        ("%r = select(mask load(4 x i8), load(4 x i8), zero)", "condition of select is <4 x i8>"),
        ("%r = bitcast(load(3 x i8), i16)", "cannot cut <3 x i8>"),
        ("%r = insert(load(2 x i8), extract(load(2 x f32), 0), 0)", "lane to insert is float"),
        ("%r = freeze(%a)", "%a is not defined"),
        ("%a = load(2 x i8) %a = freeze(%a) %r = freeze(%a)", "%a is defined twice"),
    ],
)
def test_ill_typed_programs_are_rejected_with_the_cause(parse, body, cause):
    with pytest.raises(Rejected, match=cause):
        lower(parse(body))


def test_options_fix_the_types_and_the_number_of_inputs(generate):
    target = shuffle(type="i16", num_elts=5, min_num_inputs=10, max_num_inputs=12, cpu=("core2",))
    for program in generate(target, 60):
        case = lower(program)
        assert 10 <= sum(node.kind in INPUT_KINDS for node in program.walk()) <= 12
        assert set(re.findall(r"(?:load|shufflevector) <(\d+) x", case.ir)) == {"5"}
        assert set(re.findall(r"load <5 x (\w+)>", case.ir)) == {"i16"}
        assert case.machine.name == "core2"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"type": "i65"}, "unknown --type"),
        ({"num_elts": 0}, "--num-elts must be"),
        ({"min_num_inputs": 5, "max_num_inputs": 4}, "--min-num-inputs <= --max-num-inputs"),
        ({"cpu": ("z80",)}, "unknown --cpu"),
        ({"triple": "mips-linux"}, "unknown --triple"),
        ({"llc": "/nowhere/llc"}, "cannot run /nowhere/llc"),
        ({"llc": "true"}, "does not answer --version"),
    ],
)
def test_bad_options_are_usage_errors(options, message):
    with pytest.raises(UsageError, match=message):
        shuffle(**options)
