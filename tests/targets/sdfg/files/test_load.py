import random

import dace
import pytest
from dace.libraries.blas import MatMul

from covfuzz import Finding, Rejected
from covfuzz.grammar import Generator, Mutator
from covfuzz.target import Passed
from covfuzz.targets.sdfg.files import loading, syntax

PROGRAM = "array A f64[4] array B f64[4] state { map i in 0:4 { B[i] = A[i] } }"


def test_a_refusal_is_no_finding(saved, check):
    path = saved(PROGRAM)
    assert check("load", path) is None
    text = path.read_text()
    for old, new in [('"data": "A"', '"data": "nothing"'), ('"edges"', '"hedges"')]:
        path.write_text(text.replace(old, new))
        assert isinstance(check("load", path), Rejected)


def test_a_library_node_may_refuse_its_operands_but_not_crash(saved, available, monkeypatch):
    def add_product_of_nothing(sdfg):
        state, product = sdfg.add_state_after(sdfg.start_block), MatMul("product")
        product.in_connectors = {}
        state.add_edge(product, "_c", state.add_access("B"), None, dace.Memlet("B[0:4]"))

    target = available("load")
    graph = target.read(saved(PROGRAM, add_product_of_nothing))
    remark = target.run(graph)
    assert isinstance(remark, Passed)
    assert "refuses its operands" in remark
    monkeypatch.setattr(dace.libraries.blas.nodes.matmul, "_get_matmul_operands", lambda *arguments: None)
    with pytest.raises(Finding, match="TypeError"):
        target.run(graph)


def test_a_valid_graph_that_cannot_be_saved_or_reloaded_is_a_finding(saved, check, monkeypatch):
    path = saved(PROGRAM)
    monkeypatch.setattr(dace.Memlet, "to_json", lambda memlet: {"type": "Memlet"})
    assert check("load", path).culprit == "from_json"
    monkeypatch.setattr(dace.Memlet, "to_json", lambda memlet: memlet.nothing)
    assert check("load", path).culprit == "to_json"


def test_a_valid_graph_without_code_is_a_finding_whose_script_fails(saved, available, verdict, monkeypatch):
    path = saved(PROGRAM, lambda sdfg: sdfg.append_global_code("// it's '''quoted''' \\"))
    target = available("load")
    with monkeypatch.context() as patch:
        patch.setattr(dace.codegen.targets.cpu.CPUCodeGen, "generate_scope", lambda *arguments: 1 / 0)
        finding = verdict(target, target.read(path))
        script = target.unpack(target.read(path), finding)["repro.py"]
        with pytest.raises(ZeroDivisionError):
            exec(script, {})
    assert (finding.kind, finding.culprit) == ("crash", "codegen")
    exec(script, variables := {})
    assert "it's '''quoted''' \\" in variables["sdfg"].global_code["frame"].as_string


def test_the_other_checks_take_files(saved, check, monkeypatch):
    path = saved(PROGRAM)
    assert check("validate", path) is None
    assert check("roundtrip", path) is None
    monkeypatch.setattr(dace.Memlet, "validate", lambda *arguments: 1 / 0)
    assert check("validate", path).kind == "crash"


def test_mutants_and_new_graphs_often_get_past_the_deserializer(saved, available, programs):
    target = available("load")
    mutator = Mutator(Generator(target.language, random.Random(0), target.weights, target.size))
    seed = target.read(saved(PROGRAM))
    mutants = [seed.copy() for _ in range(40)]
    for tree in mutants:
        mutator.mutate(tree)
        target.make_valid(tree)
    for trees in (mutants, list(programs(target, 20))):
        loaded = 0
        for tree in trees:
            assert target.make_valid(tree.copy()) == tree
            assert syntax.graph_of(target.language.parse(target.language.print(tree))) == syntax.graph_of(
                tree
            )
            try:
                loaded += bool(loading.loaded(syntax.compact_text(tree)))
            except Rejected:
                continue
        assert loaded >= 0.4 * len(trees)
