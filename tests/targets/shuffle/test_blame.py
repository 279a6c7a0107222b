import pytest

from covfuzz.target import Finding
from covfuzz.targets.shuffle.blame import ALL_PASSES, blame
from covfuzz.targets.shuffle.lowering import lower

MIDDLE_END = ["sroa", "instcombine", "gvn"]
BACK_END = ["codegenprepare", "x86-isel", "machine-cse"]


class FaultyPass:
    """An LLVM with one pass that spoils every program."""

    def __init__(self, name):
        self.name = name

    def optimize(self, case, limit):
        ran, log = self.run(MIDDLE_END, limit)
        return "spoiled" if ran else "fine", log

    def is_miscompiled(self, case, limit):
        ran, log = self.run(BACK_END, limit)
        return ran or case.ir == "spoiled" or self.name == "required", log

    def run(self, passes, limit):
        passes = passes if limit == ALL_PASSES else passes[:limit]
        return self.name in passes, "".join(f"BISECT: running pass (1) {name} on entry\n" for name in passes)


@pytest.mark.parametrize(
    ("faulty", "signature"),
    [
        ("sroa", "wrong-result|sroa|"),
        ("gvn", "wrong-result|gvn|"),
        ("codegenprepare", "wrong-result|codegenprepare|codegenprepare"),
        ("machine-cse", "wrong-result|machine-cse|machine-cse"),
        ("x86-isel", "wrong-result|codegen|"),
        ("required", "wrong-result|codegen|"),
    ],
)
def test_the_faulty_pass_is_blamed(parse, faulty, signature):
    finding = Finding("wrong-result", "codegen", "")
    blame(finding, lower(parse("%r = load(4 x i32)", "haswell O2 opt+llc")), FaultyPass(faulty))
    assert finding.signature == signature
