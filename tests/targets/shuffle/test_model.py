"""The lane model against values worked out from LLVM's language reference."""

import numpy as np
import pytest

from covfuzz.targets.shuffle import model
from covfuzz.targets.shuffle.inputs import input_bits
from covfuzz.targets.shuffle.lowering import lower
from covfuzz.targets.shuffle.vectors import VectorType, element_named

ONE, MINUS_ZERO, NAN, SIGNALLING_NAN = 0x3F800000, 0x80000000, 0x7FC00000, 0x7F800001


def vector(element, *lanes):
    return model.constant(VectorType(element_named(element), len(lanes)), lanes)


def values(lanes):
    return [
        None if unknown else int(bits) for bits, unknown in zip(lanes.bits[0], lanes.unknown[0], strict=True)
    ]


def test_a_shuffle_moves_poison_and_keeps_nan_payloads():
    result = model.shuffle(vector("f32", SIGNALLING_NAN, None), vector("f32", ONE, 0), [2, 1, -1, 0])
    assert values(result) == [ONE, None, None, SIGNALLING_NAN]


def test_select_is_poison_only_by_its_condition_or_the_chosen_arm():
    result = model.select(
        vector("i1", 1, 0, None, 1), vector("i8", 1, None, 3, None), vector("i8", None, 6, 3, 8)
    )
    assert values(result) == [1, 6, None, None]


def test_bitcast_packs_lanes_from_the_lowest_bit_and_spreads_poison():
    assert values(model.bitcast(vector("i4", 1, 2, 3, None), VectorType(element_named("i8"), 2))) == [
        0x21,
        None,
    ]
    assert values(model.bitcast(vector("i3", 0b110, 0b001), VectorType(element_named("i2"), 3))) == [2, 3, 0]


@pytest.mark.parametrize(
    ("predicate", "expected"),
    [("oeq", [1, 0, 0]), ("une", [0, 1, 1]), ("olt", [0, 0, 1]), ("uge", [1, 1, 0])],
)
def test_float_compares(predicate, expected):
    assert (
        values(model.compare(predicate, vector("f32", 0, NAN, 0), vector("f32", MINUS_ZERO, NAN, ONE)))
        == expected
    )


def test_odd_widths_have_their_own_sign_bit():
    left, right = vector("i3", 4, 3), vector("i3", 1, 1)
    assert values(model.compare("slt", left, right)) == [1, 0]
    assert values(model.compare("ult", left, right)) == [0, 0]
    assert values(model.arithmetic("ashr", left, right)) == [6, 1]
    assert values(model.arithmetic("shl", left, right)) == [0, 6]


@pytest.mark.parametrize(
    ("opcode", "source", "element", "expected"),
    [
        ("sext", vector("i1", 1, 0), "i64", [2**64 - 1, 0]),
        ("trunc", vector("i8", 2, 3), "i1", [0, 1]),
        ("sitofp", vector("i32", 2**32 - 1, 2049, 70000), "f16", [0xBC00, 0x6800, 0x7C00]),
        ("uitofp", vector("i64", 2**63 + 2**39 + 1), "f32", [0x5F000001]),
        ("uitofp", vector("i64", 256, 257, 2**60 + 1), "bf16", [0x4380, None, None]),
        ("fptosi", vector("f32", 0xC3000000, 0x43000000, NAN), "i8", [0x80, None, None]),
        ("fptoui", vector("f32", 0xBF000000, 0xBF800000), "i8", [0, None]),
        ("fpext", vector("f16", 0x3C00, 0x7E01), "f32", [ONE, None]),
    ],
)
def test_casts(opcode, source, element, expected):
    assert values(model.cast(opcode, source, element_named(element))) == expected


@pytest.mark.parametrize("element", ["i1", "i8", "f16", "i64"])
def test_the_inputs_tell_lanes_apart(parse, element):
    case = lower(parse(f"%r = shuffle(load(64 x {element}), load(64 x {element}), same, identity)"))
    lanes = np.hstack([region.value.bits for region in case.inputs]) & np.uint64(
        element_named(element).all_ones
    )
    assert len(np.unique(lanes, axis=1).T) == 128


def test_the_inputs_make_lanes_equal_now_and_then():
    type_ = VectorType(element_named("i64"), 8)
    assert (input_bits(type_, 0) == input_bits(type_, 8)).any()
