import pytest

from covfuzz.targets.shuffle.crashes import explain

DUMP = """Stack dump:
0.\tRunning pass 'Function Pass Manager' on module '<string>'.
1.\tRunning pass 'X86 DAG->DAG Instruction Selection' on function '@entry.17'
"""


@pytest.mark.parametrize(
    ("stderr", "signature"),
    [
        (
            "LLVM ERROR: Cannot select: 0x55d0: v8f16,ch = X86ISD::VBROADCAST_LOAD<(load (s16))> t0, t9\n"
            + DUMP,
            "crash|isel|Cannot select: f16 = X86ISD::VBROADCAST_LOAD",
        ),
        (
            "python: /b/X86ISelLowering.cpp:32: llvm::SDValue LowerBITCAST(llvm::SDValue, DAG&): "
            "Assertion `ArgVT == MVT::i16' failed.\n" + DUMP,
            "crash|isel|assertion in LowerBITCAST: ArgVT == MVT::i16",
        ),
        (
            "Bad bit width!\nUNREACHABLE executed at /b/MachineValueType.h:445!\n" + DUMP,
            "crash|isel|unreachable in MachineValueType.h: Bad bit width!",
        ),
        (
            "PromoteIntegerOperand Op #0: t21: v16i8 = zero_extend_vector_inreg t7\n\n"
            "LLVM ERROR: Do not know how to promote this operator's operand!\n" + DUMP,
            "crash|isel|Do not know how to promote this operator's operand! (zero_extend_vector_inreg)",
        ),
        (
            'Stack dump:\n0.\tRunning pass "instcombine<max-iterations=1>" on function "entry"\n',
            "crash|instcombine|",
        ),
    ],
)
def test_signatures_hold_no_numbers_or_addresses(stderr, signature):
    assert explain(stderr).signature == signature


def test_a_death_that_llvm_says_nothing_about_is_left_to_the_engine():
    assert explain("Killed\n") is None
