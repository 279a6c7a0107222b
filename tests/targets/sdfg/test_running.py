"""The oracles of `compile`, `simplify` and `transform`, on faults planted in DaCe."""

import json

import dace
import pytest
from dace.transformation.passes.array_elimination import ArrayElimination

from covfuzz import Rejected
from covfuzz.targets.sdfg.language.syntax import GRAMMAR
from covfuzz.targets.sdfg.lowering import lower

PROGRAM = """sdfg 1
symbol N i32 = 4
array A f64[N]
array B f64[N]
temp T f64[N]
state { map i in 0:N { T[i] = A[i] + 1 } }
state { copy T -> B }
"""
BROAD = """sdfg 1
symbol N i64 = 4
array A f64[N, N] column_major
array B f64[N]
array C i32[N]
temp T f64[N]
view V = A[0:N, 1]
table D i32 = [2, 0]
state {
  map i in 0:N { T[i] = V[i] * 2 }
  map i in 0:N, j in 0:N:2 { T[i] += A[i, j] when C[j] > 3 }
  nested(array A = T[1:N], array B = B[0:2], symbol N = N) { state { reduce sum A -> B[1] } }
}
for i in 0:N {
  let x = C[i] % N
  if x < 2 { state { B[0] = B[0] + A[x, D[1] % N] } } else { state { copy T[1:3] -> A[i, 0:2] } }
}
"""
SPOIL = """
import dace
from dace.transformation.passes.array_elimination import ArrayElimination

def spoil(self, sdfg, results):
    for node, state in list(sdfg.all_nodes_recursive()):
        if isinstance(node, dace.nodes.Tasklet) and "+ 1" in node.code.as_string and node.label != "done":
            node.label = "done"
            {}
            return {{"T"}}
"""
SPOILINGS = {
    "wrong-result": 'node.code = dace.properties.CodeBlock("out0 = in0 - 1")',
    "invalid-output": 'node.add_in_connector("dangling")',
    "build-error": 'node.code = dace.properties.CodeBlock("out0 = nothing(in0);", dace.Language.CPP)',
    "crash": "node.no_such_attribute",
}


@pytest.mark.parametrize("name", ["compile", "simplify"])
@pytest.mark.parametrize("setting", ["", "order 7", "use separate_reads use optimized_build"])
def test_correct_output_is_no_finding(available, verdict, name, setting):
    assert verdict(available(name), BROAD.replace("sdfg 1", f"sdfg 1 {setting}")) is None


@pytest.mark.parametrize("kind", SPOILINGS)
def test_a_spoiled_pass_is_blamed_within_simplify(available, verdict, reproduces, kind):
    target, variables, planting = available("simplify"), {}, SPOIL.format(SPOILINGS[kind])
    exec(planting, variables)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ArrayElimination, "apply_pass", variables["spoil"])
        finding = verdict(target, PROGRAM)
        files = target.unpack(GRAMMAR.parse(PROGRAM), finding)
    assert (finding.kind, finding.culprit) == (kind, "ArrayElimination")
    assert reproduces(target, PROGRAM, finding, planting + "ArrayElimination.apply_pass = spoil")
    assert not reproduces(target, PROGRAM, finding)
    if kind == "wrong-result":
        assert "expected B" in finding.details
        assert ("+ 1" in files["before.sdfg"], "- 1" in files["after.sdfg"]) == (True, True)


def test_the_code_generator_is_blamed_when_the_untouched_graph_is_wrong(available, verdict, monkeypatch):
    stock = dace.codegen.codeobject.CodeObject.clean_code.fget
    spoiled = property(lambda code: stock(code).replace("+ 1)", "+ 2)"))
    monkeypatch.setattr(dace.codegen.codeobject.CodeObject, "clean_code", spoiled)
    finding = verdict(available("transform"), PROGRAM + "apply MapTiling(tile_sizes = [3])")
    assert (finding.kind, finding.culprit) == ("wrong-result", "codegen")


def test_order_permutes_the_graph():
    scripts = {lower(GRAMMAR.parse(BROAD.replace("sdfg 1", f"sdfg 1 order {n}"))).source for n in range(4)}
    assert len(scripts) == 4
    assert len({tuple(sorted(script.splitlines())) for script in scripts}) == 1


def test_a_step_that_does_not_apply_is_a_rejection(available, verdict):
    for step, cause in [
        ("LoopToMap", "applies nowhere"),
        ("MapTilng", "Did you mean"),
        ("os:Path", "pass --apply"),
    ]:
        outcome = verdict(available("transform"), f"{PROGRAM}apply {step}")
        assert isinstance(outcome, Rejected)
        assert cause in str(outcome)


def test_exploring_writes_what_it_applied_into_the_program(available):
    target = available("transform", apply=["MapTiling", "StripMining"])
    tree = GRAMMAR.parse(PROGRAM + "apply Nothing(what = 3)")
    explored = target.explore(tree)
    assert "Nothing" not in GRAMMAR.print(tree)
    replayed = target.run(GRAMMAR.parse(GRAMMAR.print(tree)))
    assert explored.work.script == replayed.work.script


def test_exploring_tries_more_passes_and_builds_only_a_graph_that_they_changed(available):
    target = available("transform", apply=["DeadStateElimination", "FuseStates"])
    plain = GRAMMAR.parse("sdfg 1\narray A f64[2]\nstate { A[0] = 1 }")
    assert target.explore(plain) is None
    assert GRAMMAR.print(plain).count("apply") == 2
    assert target.explore(GRAMMAR.parse(PROGRAM + "apply FuseStates\n" * 2)).work.runs


def test_a_campaign_finds_the_bug_in_a_users_transformation(available, covfuzz, folder):
    available("transform")
    (folder / "mine.py").write_text(
        "from dace.transformation.dataflow import MapTiling\n"
        "class Hasty(MapTiling):\n"
        "    def apply(self, graph, sdfg):\n"
        "        graph.remove_edge(graph.out_edges(self.map_entry)[0])\n"
    )
    arguments = ["--apply", "mine.py:Hasty", "--no-seeds", "--runs", 3, "--jobs", 1, "--seed", 1, "--json"]
    (folder / "seed.dace").write_text(PROGRAM)
    findings = json.loads(covfuzz("fuzz", "transform", "seed.dace", *arguments).stdout)["findings"]
    assert any(finding["culprit"] == "mine.py:Hasty" and finding["confirmed"] for finding in findings)


def test_without_gxx_the_target_says_so_before_it_starts(covfuzz, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "needs g++" in covfuzz("fuzz", "compile", status=2).stderr
    assert "compile    not available" in covfuzz("targets").stdout
