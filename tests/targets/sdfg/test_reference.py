import numpy as np
import pytest

from covfuzz.targets.sdfg.language import reference
from covfuzz.targets.sdfg.language.arithmetic import Undefined
from covfuzz.targets.sdfg.language.syntax import GRAMMAR, Program

ARRAYS = "sdfg 1\nsymbol N i32 = 4\narray A f64[N, N]\narray B f64[N, N]\narray C i32[N]\ntemp T f64[N]\n"


def run(text, variant=0):
    return reference.run(Program.of(GRAMMAR.parse(text)), variant)


@pytest.mark.parametrize(
    ("blocks", "numpy"),
    [
        ("state { map i in 0:N, j in 0:N:2 { B[i, j] = A[j, i] * 2 } }", "B[:, ::2] = A.T[:, ::2] * 2"),
        (
            "state { map i in 0:N { B[0, 0] += A[i, i] when A[i, i] > 0 } }",
            "B[0, 0] += A.diagonal().clip(0).sum()",
        ),
        ("state { copy A[1, 0:N] -> T  copy T -> B[0:N, 2] }", "B[:, 2] = A[1]"),
        ("view V = B[0:N:3, 1] state { V[1] = 7 }", "B[3, 1] = 7"),
        ("ref R = A point R = B state { R[1, 2] = 7 }", "B[1, 2] = 7"),
        ("state { reduce sum A over 0 -> B[0, 0:N] }", "B[0] = A.sum(0)"),
        ("state { matmul A, A -> B }", "B[:] = A @ A"),
        (
            "for i down 0:4 { state { B[0, 0] = B[0, 0] * 2 + i } break when i == 2 }",
            "B[0, 0] = B[0, 0] * 4 + 8",
        ),
        ("let x = C[0] % N state { B[x, 0] = x }", "B[C[0] % N, 0] = C[0] % N"),
        ("state { nested(array A = B[1, 1:3]) { state { A[1] = 7 } } }", "B[1, 2] = 7"),
        ("stream Q f64 state { Q[0] = 2  Q[0] = 3  consume X from Q { B[0, 0] += X[0] } }", "B[0, 0] += 5"),
        ("state { C[0] = 7 / 2.0 }", "C[0] = 3"),
    ],
)
@pytest.mark.parametrize("variant", [0, 1])
def test_it_agrees_with_numpy(blocks, numpy, variant):
    result = run(ARRAYS + blocks.replace("0:N:3", "0:4:3"), variant)
    arrays = {
        name: result.arguments[name].reshape(shape).copy() for name, (shape, _) in result.layouts.items()
    }
    exec(numpy, {"N": result.arguments["N"]}, arrays)
    for name, array in arrays.items():
        np.testing.assert_array_equal(result.expected[name], array.ravel())


def test_variants_differ_in_symbols_and_inputs():
    runs = [run(ARRAYS, variant) for variant in range(3)]
    assert [result.arguments["N"] for result in runs] == [4, 5, 6]
    assert len({result.arguments["A"][:16].tobytes() for result in runs}) == 3
    assert len(set(runs[0].arguments["A"])) > 8


def test_padding_is_part_of_the_buffer():
    result = run("sdfg 1 array A f64[2, 2] padded state { A[1, 0] = 99 }")
    assert result.layouts["A"] == ((2, 2), (3, 1))
    assert result.expected["A"][3] == 99


@pytest.mark.parametrize(
    ("blocks", "cause"),
    [
        ("state { B[N, 0] = 1 }", "out of bounds"),
        ("state { B[0, 0] = T[0] }", "before it is written"),
        ("state { B[0, 0] = 100 * 100 }", "overflow"),
        ("state { B[0, 0] = 1 / 8.0 / 8.0 }", "round"),
        ("array U u32[1] state { B[0, 0] = U[0] - 100 }", "unsigned"),
        ("let x = (0 - 1) % N", "negative"),
    ],
)
def test_it_refuses_what_has_no_single_result(blocks, cause):
    with pytest.raises(Undefined, match=cause):
        run(ARRAYS + blocks)
