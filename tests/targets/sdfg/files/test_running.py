"""The comparison with the untouched graph, on planted faults and on graphs that cannot be compared."""

import subprocess
import sys

import dace
import pytest
from dace.transformation.dataflow import MapTiling
from dace.transformation.passes.array_elimination import ArrayElimination

from covfuzz import Finding
from covfuzz.targets.sdfg.files import hazards, loading
from covfuzz.targets.sdfg.files.case import Case
from covfuzz.targets.sdfg.files.inputs import Interface

ARRAYS = "symbol N i32 = 4 array A f64[N] array B f64[N] temp T f64[N]\n"
PROGRAM = ARRAYS + "state { map i in 0:N { T[i] = A[i] + 1 } } state { map i in 0:N { B[i] = T[i] * 2 } }"


def tasklets(sdfg):
    return [node for node, _ in sdfg.all_nodes_recursive() if isinstance(node, dace.nodes.Tasklet)]


def with_code(text, language=dace.Language.Python):
    return lambda sdfg: setattr(tasklets(sdfg)[0], "code", dace.properties.CodeBlock(text, language))


def test_correct_steps_agree_at_every_match(saved, check):
    remark = check("transform", saved(PROGRAM), apply=["MapTiling"])
    assert "MapTiling at 2 matches. The results agree on 4 sets" in remark


def test_a_fault_at_the_second_match_is_found_and_reproduced(saved, available, monkeypatch, tmp_path):
    planting = """
from dace.transformation.dataflow import MapTiling
def spoiled(self, state, sdfg):
    if "* 2" in state.out_edges(self.map_entry)[0].dst.code.as_string:
        self.map_entry.map.range.ranges[0] = (1, *self.map_entry.map.range[0][1:])
"""
    variables = {}
    exec(planting, variables)
    monkeypatch.setattr(MapTiling, "apply", variables["spoiled"])
    path = saved(PROGRAM)
    target = available("transform", apply=["MapTiling"]).for_file(path)
    with pytest.raises(Finding) as caught:
        target.run(target.read(path))
    assert (caught.value.kind, caught.value.culprit) == ("wrong-result", "MapTiling")
    files = target.unpack(target.read(path), caught.value)
    assert files.keys() == {"repro.py", "program.sdfg", "before.sdfg", "after.sdfg"}
    (tmp_path / "repro.py").write_text(f"{planting}\nMapTiling.apply = spoiled\n{files['repro.py']}")
    result = subprocess.run([sys.executable, "repro.py"], capture_output=True, text=True)
    assert "Element 0 of B" in result.stderr


def test_a_pass_is_blamed_for_a_fault_behind_a_constant(saved, check, monkeypatch):
    def spoil(self, sdfg, results):
        if "700" in tasklets(sdfg)[0].code.as_string:
            with_code("out0 = in0")(sdfg)
            return {"T"}

    monkeypatch.setattr(ArrayElimination, "apply_pass", spoil)
    finding = check("simplify", saved(PROGRAM, with_code("out0 = in0 if in0 < 700 else 0")))
    assert (finding.kind, finding.culprit) == ("wrong-result", "ArrayElimination")


def test_a_loop_that_is_wrongly_made_parallel_shows_on_one_thread(saved, check, monkeypatch):
    def in_place(self, state, sdfg):
        # Each iteration now reads what the next one overwrites, which is harmless only in order.
        for part in [*state.data_nodes(), *(edge.data for edge in state.edges())]:
            part.data = "A"
        copy = list(sdfg.states())[-1]
        copy.remove_nodes_from(copy.nodes())

    program = (
        ARRAYS + "state { map i in 0:N - 1 { T[i] = A[i + 1] } } state { copy T[0:N - 1] -> A[0:N - 1] }"
    )
    monkeypatch.setattr(MapTiling, "apply", in_place)
    finding = check("transform", saved(program), apply=["MapTiling"])
    assert finding.kind == "wrong-result"
    assert "backwards(" in finding.context["script"]


def test_a_bound_that_cxx_rounds_otherwise_is_found(saved, check, monkeypatch):
    path = saved(ARRAYS + "state { map i in 0:N // 2 { A[i] = 77 } }")
    stock = dace.codegen.codeobject.CodeObject.clean_code.fget
    spoiled = property(
        lambda code: stock(code).replace("(N, 2)", "(N + 1, 2)").replace("N / 2", "(N + 1) / 2")
    )
    monkeypatch.setattr(dace.codegen.codeobject.CodeObject, "clean_code", spoiled)
    finding = check("compile", path)
    assert (finding.kind, finding.culprit) == ("wrong-result", "codegen")


def unwritten(sdfg):
    first = next(state for state in sdfg.states() if state.nodes())
    first.remove_nodes_from(first.nodes())


def on_gpu(sdfg):
    sdfg.apply_gpu_transformations(simplify=False)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (unwritten, "unstable"),
        (with_code("static int calls; out0 = ++calls;", dace.Language.CPP), "unstable"),
        (with_code("out0 = my_library(in0)"), "cannot run here"),
        (on_gpu, "needs GPU"),
    ],
)
def test_a_graph_that_cannot_be_compared_is_told_so(saved, check, change, cause):
    remark = check("compile", saved(PROGRAM, change))
    assert remark.startswith("Results were not compared")
    assert cause in remark


def test_symbols_keep_every_access_in_bounds(saved):
    def stretch(sdfg):
        sdfg.add_symbol("M", dace.int32)
        sdfg.arrays["A"].shape, sdfg.arrays["A"].total_size = [dace.symbol("M")], dace.symbol("M")

    sdfg = loading.loaded(saved(PROGRAM, stretch).read_text()).sdfg
    chosen = [inputs.scalars for inputs in Interface(sdfg).choose({"N": 8}, 0)]
    assert all(scalars["N"] == 8 <= scalars["M"] for scalars in chosen)
    assert "A[i] is out of bounds" in hazards.misfit(sdfg, {"N": 8, "M": 7})


def test_an_update_without_conflict_resolution_is_a_race(saved):
    def one_element(sdfg):
        for edge, _ in sdfg.all_edges_recursive():
            if isinstance(edge.data, dace.Memlet):
                edge.data.subset = dace.subsets.Range.from_string("0")

    for change, name in ((one_element, "A"), (lambda sdfg: None, "")):
        path = saved(ARRAYS + "state { map i in 0:N { A[i] = A[i] + 1 } }", change)
        assert hazards.racy_write(loading.loaded(path.read_text()).sdfg) == name


def test_exploring_writes_its_steps_into_the_program(saved, available):
    path = saved(PROGRAM)
    target = available("simplify").for_file(path)
    tree = target.read(path)
    graph = Case.of(tree).text
    _, [explored, *_] = target.explore(tree).work
    assert [step.name for step in Case.of(tree).steps] == [stage.name for stage in explored.stages]
    assert Case.of(tree).text == graph
