from collections.abc import Callable
from pathlib import Path

import dace
import pytest

from covfuzz.target import Finding
from covfuzz.targets.sdfg.roundtrip import WAYS, differences


@pytest.fixture(autouse=True)
def scratch(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def graph() -> dace.SDFG:
    sdfg = dace.SDFG("program")
    sdfg.debuginfo = dace.dtypes.DebugInfo(1)  # DaCe 1 hashes a copy of the default differently.
    sdfg.add_symbol("N", dace.int32)
    sdfg.add_array("A", ["N"], dace.float64)
    sdfg.add_array("B", ["N"], dace.float64)
    state = sdfg.add_state("first", is_start_block=True)
    reads, writes = {"z": dace.Memlet("A[i]"), "a": dace.Memlet("A[0]")}, {"b": dace.Memlet("B[i]")}
    state.add_mapped_tasklet("m", {"i": "0:N"}, reads, "b = a + z", writes, external_edges=True)
    sdfg.add_edge(state, sdfg.add_state("second"), dace.InterstateEdge("N > 1", {"k": "N + 1"}))
    return sdfg


def plant(patch: pytest.MonkeyPatch, fault: Callable[[dace.SDFG], object]) -> None:
    from_json = dace.SDFG.from_json

    def faulty(*arguments: object, **options: object) -> dace.SDFG:
        sdfg = from_json(*arguments, **options)
        fault(sdfg)
        return sdfg

    patch.setattr(dace.SDFG, "from_json", faulty)


def check_fails(finding: Finding) -> bool:
    try:
        exec(finding.context["check"], {"sdfg": graph()})
    except (Exception, SystemExit):
        return True
    return False


def tasklet(sdfg: dace.SDFG) -> dace.nodes.Tasklet:
    return next(node for node in sdfg.node(0).nodes() if isinstance(node, dace.nodes.Tasklet))


def widen_symbol(sdfg: dace.SDFG) -> None:
    sdfg.arrays["A"].shape = (dace.symbol("N", dace.int64),)


def reject() -> None:
    raise ValueError("planted")


FAULTS: dict[str, Callable[[dace.SDFG], object]] = {
    "Data.dtype": lambda sdfg: setattr(sdfg.arrays["A"], "dtype", dace.float32),
    "SDFG.symbols": lambda sdfg: sdfg.symbols.update(N=dace.int64),
    "symbol.dtype": widen_symbol,
    "Node.in_connectors": lambda sdfg: tasklet(sdfg).in_connectors.update(a=dace.int8),
    "Memlet.dynamic": lambda sdfg: setattr(sdfg.node(0).edges()[0].data, "dynamic", True),
    "SDFGState.edges": lambda sdfg: sdfg.node(0).remove_edge(sdfg.node(0).edges()[0]),
    "InterstateEdge.assignments": lambda sdfg: sdfg.edges()[0].data.assignments.update(k="N"),
    "parent_graph in a ControlFlowRegion": lambda sdfg: setattr(sdfg.node(1), "parent_graph", None),
    "hash: debuginfo": lambda sdfg: setattr(tasklet(sdfg).debuginfo, "start_line", 99999),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_faithful_copy_has_no_differences(way: str) -> None:
    assert differences(graph(), way) == []


@pytest.mark.parametrize("site", FAULTS)
def test_a_planted_change_is_found_and_its_check_passes_once_fixed(site: str) -> None:
    with pytest.MonkeyPatch.context() as patch:
        plant(patch, FAULTS[site])
        finding = differences(graph(), "json")[0]
        assert finding.signature == f"invalid-output|from_json|{site}"
        assert check_fails(finding)
    assert not check_fails(finding)


def test_one_change_does_not_hide_another(monkeypatch: pytest.MonkeyPatch) -> None:
    plant(monkeypatch, widen_symbol)
    plant(monkeypatch, FAULTS["Memlet.dynamic"])
    assert [finding.site for finding in differences(graph(), "file")] == ["Memlet.dynamic", "symbol.dtype"]


def test_a_crash_has_one_signature_in_every_way_that_shows_it(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(dace.Memlet, "from_json", lambda *arguments, **options: reject())
    findings = [finding for way in WAYS for finding in differences(graph(), way)]
    assert [(finding.kind, finding.culprit) for finding in findings] == [("crash", "from_json")] * 3
    assert len({finding.signature for finding in findings}) == 1
    assert all(map(check_fails, findings))


def test_a_copy_must_validate(monkeypatch: pytest.MonkeyPatch) -> None:
    plant(monkeypatch, lambda sdfg: setattr(sdfg, "validate", reject))
    (finding,) = differences(graph(), "json")
    assert finding.kind == "invalid-output"
    assert "planted" in finding.summary
    assert check_fails(finding)


def test_a_copy_must_generate_the_same_code() -> None:
    def fill_scope_connectors(sdfg: dace.SDFG) -> None:
        if hasattr(sdfg, "loaded"):
            tasklet(sdfg).code = dace.properties.CodeBlock("b = a / z")

    with pytest.MonkeyPatch.context() as patch:
        plant(patch, lambda sdfg: setattr(sdfg, "loaded", True))
        patch.setattr(dace.SDFG, "fill_scope_connectors", fill_scope_connectors)
        (finding,) = differences(graph(), "json")
    assert finding.site == "generated code"
    assert not check_fails(finding)
