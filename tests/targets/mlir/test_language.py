import subprocess
import sys
from math import nan

import numpy as np
import pytest

from covfuzz.errors import UsageError
from covfuzz.grammar import first_unbound
from covfuzz.store.corpus import read_program
from covfuzz.targets.mlir.language.builder import build


def test_repair_gives_well_typed_programs_of_every_form_and_is_idempotent(bufferize, programs):
    language, seen = bufferize.language, set()
    for made in programs(bufferize, 300):
        assert bufferize.make_valid(made.copy()) == made
        assert not first_unbound(language, made)
        build(made)
        bufferize.traits(made)
        seen |= {node.production for node in made.walk()}
    assert seen == set(language.productions)


def test_programs_print_and_parse_back(bufferize, programs):
    for made in programs(bufferize, 30):
        assert bufferize.language.parse(bufferize.language.print(made)) == made


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        ("%r = insert(%a[1] + 2, %a[2])", [100, 101, 103, 103]),
        ("%r = extract_slice(%a[1:2 by 2])", [101, 103]),
        ("%r = extract_slice(%m[1])", [202, 203]),
        ("%s = constant([2], 1) %r = insert_slice(%s, %a[1] by 2)", [100, 10, 102, 11]),
        ("%e = empty([2]) %r = insert(5, %e[1])", [nan, 5]),
        ("%r = pad(%a, 1, 0, 7)", [7, 100, 101, 102, 103]),
        ("%r = transfer(%a[3], %a[0] as 3 masked 2)", [103, 0, 102, 103]),
        ("%k = constant([2 2], 1) %r = matmul(%k, %k, %m)", [[432, 454], [478, 504]]),
        ("%k = constant([2], 1) %r = reduce(%m, %k)", [411, 416]),
        ("let %q, %r = generic(transposed %m into %m onto %m plus 1)", [[402, 405], [405, 408]]),
        ("let %r = for 3(%x = %a) { %y = insert(%x[0] + 1, %x[i]) yield(%y) }", [101, 102, 102, 103]),
        (
            "let %r = while 1(%x = %a) { %y = insert(%x[0] + 1, %x[0]) yield(%y) }"
            " do { %y = insert(%x[0], %x[1]) yield(%y) }",
            [102, 101, 102, 103],
        ),
        ("let %r = forall(%x = %m) { %y = insert(%a[i], %x[]) yield(%y) }", [[100, 201], [101, 203]]),
        ("let %r = update(%x = %m[:, 1]) { %y = fill(1, %x) yield(%y) }", [[200, 1], [202, 1]]),
        ("let %r = if false { %y = fill(1, %a) yield(%y) } else { yield(%a) }", [100, 101, 102, 103]),
        (
            "let %b = call(%x = %a) { %y = insert(%x[0] + 1, %x[0]) yield(%y) } let %r = again(%b)",
            [102, 101, 102, 103],
        ),
    ],
)
def test_the_reference(program, statements, expected):
    [(_, result)] = program(f"arg %a[4] arg %m[2 2] {statements} return(%r)").expected
    np.testing.assert_array_equal(result, expected)


def test_a_number_past_i32_is_not_checked(program):
    body = (
        "arg %m[2 2] %a = matmul(%m, %m, %m) %b = matmul(%a, %a, %a) %c = matmul(%b, %m, %m) return(%b, %c)"
    )
    (_, fits), (_, overflows) = program(body).expected
    assert not np.isnan(fits).any() and np.isnan(overflows).all()


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("%c = copy(%b, %a)", r"4:11: %b is \[3\], but must be \[2\]"),
        ("%c = clone(%z)", "4:12: %z names no tensor here"),
        ("let %c = again(%a)", "4:16: %a goes to `again`, but no `call`"),
        ("let %c = for 2(%x = %a) { yield(%x, %b) }", "4:37: %b is too many"),
        ("let %c = for 3(%a = %a) {" * 12 + "print %a print %a" + " yield(%a) }" * 12, "after 20000 steps"),
    ],
    ids=range(5),
)
def test_an_ill_typed_file_is_refused_with_the_place(bufferize, tmp_path, statement, message):
    path = tmp_path / "my prögram.bufferize"
    text = f"\ufeffbufferize 1 orders top-down\narg %a[2]\narg %b[3]\n{statement}\nreturn()\n"
    path.write_text(text, newline="\r\n")
    with pytest.raises(UsageError, match=message):
        read_program(bufferize, path)


def test_without_the_extra_it_loads_and_says_what_to_install():
    script = """
import sys
from importlib import metadata
from covfuzz.targets import load_target
sys.modules["iree"] = None
metadata.version = lambda name: metadata.distribution("no-such-distribution")
load_target("bufferize").compiler()
"""
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "UsageError: iree-base-compiler is missing: pip install" in ran.stderr
