import pytest

from covfuzz.targets.mlir.language.builder import build


def reduced(bufferize, start, fails):
    *_, best = bufferize.reduce(start, lambda candidates: [fails(build(each)) for each in candidates])
    return best


def test_values_keep_flowing_as_the_constructs_between_go(bufferize, tree):
    def pads_what_is_empty(program):
        return "tensor.pad" in program.mlir and any(
            a.size > 1 and (a != a).any() for _, a in program.expected
        )

    start = tree(
        """arg %a[4] arg %z[4] %e = empty([4]) %b = fill(1, %a) %c = cast(%e)
        let %f, %g = while 1(%x = %b, %y = %c) { yield(%x) } do { yield(%b) }
        let %h = call(%p = %g) { %q = pad(%p, 1, 1, 3) yield(%q) } return(%f, %h)""",
        "fuzzer 5, top-down allow-return-allocs-from-loops",
    )
    best = reduced(bufferize, start, pads_what_is_empty)
    assert bufferize.traits(best) == {"empty", "pad"}
    assert len(best.children[2]) == 2 and build(best).all_options == [
        "bufferize-function-boundaries analysis-heuristic=bottom-up"
    ]


@pytest.mark.parametrize(
    ("compound", "expected"),
    [
        ("call(%x = %a) { %y = fill(1, %x) yield(%y, %x) }", {"call", "call yields one buffer twice"}),
        ("call(%x = %a) { %y = splat([2], 1) yield(%y, %x) }", {"call"}),
        ("call(%x = %a readonly) { yield(%x) }", {"call", "unwritable", "call yields what is unwritable"}),
        ("for 2(%x = %a) { %y = fill(1, %x) yield(%y) }", {"loop"}),
        ("for 2(%x = %a) { %y = fill(1, %a) yield(%y) }", {"loop", "loop yields another's buffer"}),
        ("forall(%x = %a, %y = %a) { yield(%y) }", {"forall", "slice", "forall yields another's buffer"}),
    ],
)
def test_traits_tell_how_buffers_leave_a_block(bufferize, tree, compound, expected):
    assert bufferize.traits(tree(f"arg %a[2] let %r = {compound} return(%r)")) == expected
