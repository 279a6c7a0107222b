from pathlib import Path
from typing import Any

import dace
import pytest

from covfuzz.errors import UsageError
from covfuzz.targets.sdfg.steps import Value, catalog, load_step, needs_device, simplify_passes, trace


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def run(source: str, sdfg: dace.SDFG) -> None:
    exec(source, {"dace": dace, "sdfg": sdfg})


def sites(name: str, sdfg: dace.SDFG, **options: Value) -> list[str]:
    return list(load_step(name).sites(sdfg, options))


def maps(sdfg: dace.SDFG) -> list[Any]:
    return [node.map for node, _ in sdfg.all_nodes_recursive() if isinstance(node, dace.nodes.MapEntry)]


def two_maps() -> dace.SDFG:
    sdfg = dace.SDFG("two_maps")
    for name in "ATB":
        sdfg.add_array(name, [6, 4], dace.float64, transient=name == "T")
    state = sdfg.add_state()
    access = {name: state.add_access(name) for name in "ATB"}
    for source, target in ("AT", "TB"):
        state.add_mapped_tasklet(
            target,
            {"i": "0:6", "j": "0:4"},
            {"x": dace.Memlet(f"{source}[i, j]")},
            "y = x + 1",
            {"y": dace.Memlet(f"{target}[i, j]")},
            input_nodes={source: access[source]},
            output_nodes={target: access[target]},
            external_edges=True,
        )
    return sdfg


def loop(iterations: int) -> dace.SDFG:
    @dace.program
    def increment(A: dace.float64[8]):
        for i in range(iterations):
            A[i] += 1

    return increment.to_sdfg(simplify=True)


def test_catalog_has_every_family_and_no_analysis_or_base_class() -> None:
    steps = catalog()
    assert {step.family for step in steps.values()} == {
        "pattern",
        "subgraph",
        "pass",
        "pipeline",
        "expansion",
    }
    assert sum(step.family == "pattern" for step in steps.values()) >= 85
    assert {"simplify", "auto_optimize", *simplify_passes()} <= steps.keys()
    assert not {"StateReachability", "LocalStorage", "PatternMatchAndApply"} & steps.keys()


def test_every_site_on_a_plain_graph_applies_and_validates() -> None:
    applied = set()
    for name, step in catalog().items():
        sdfg = two_maps()
        run(step.matching_source({}), sdfg)
        if source := next(step.sites(sdfg, {}), None):
            run(source, sdfg)
            sdfg.validate()
            assert not (step.runnable and needs_device(sdfg)), name
            applied.add(name)
    assert {"MapFusion", "SubgraphFusion", "NestSDFG", "Vectorization", "ArrayElimination"} <= applied


def test_a_site_names_one_place_and_carries_the_options() -> None:
    sdfg = two_maps()
    _, second = sites("MapExpansion", sdfg, inner_schedule="CPU_Multicore")
    run(second, sdfg)
    assert sorted(len(each.params) for each in maps(sdfg)) == [1, 1, 2]
    assert dace.ScheduleType.CPU_Multicore in [each.schedule for each in maps(sdfg)]


def test_sites_reach_into_nested_sdfgs() -> None:
    sdfg = two_maps()
    run(*sites("NestSDFG", sdfg), sdfg)
    run(sites("MapDimShuffle", sdfg)[0], sdfg)
    assert sorted(each.params for each in maps(sdfg)) == [["i", "j"], ["j", "i"]]


@pytest.mark.parametrize(("tile_sizes", "expected"), [([2], 2), ([3], 0), ([3, 2], 2)])
def test_even_division_is_promised_only_where_it_holds(tile_sizes: list[int], expected: int) -> None:
    assert len(sites("MapTiling", two_maps(), tile_sizes=tile_sizes, divides_evenly=True)) == expected


def test_no_more_iterations_are_peeled_than_the_loop_has() -> None:
    assert sites("LoopPeeling", loop(2), count=2)
    assert not sites("LoopPeeling", loop(2), count=3)


def test_device_steps_are_not_run_or_mixed() -> None:
    sdfg = two_maps()
    assert not needs_device(sdfg)
    run(*sites("GPUTransformSDFG", sdfg), sdfg)
    assert needs_device(sdfg)
    assert not load_step("GPUTransformSDFG").runnable
    assert not sites("ElementWiseArrayOperation2D", sdfg)


@pytest.mark.parametrize("pipeline", ["simplify", "auto_optimize"])
def test_replaying_a_trace_has_the_effect_of_the_pipeline(pipeline: str) -> None:
    def build() -> dace.SDFG:
        sdfg = two_maps()
        sdfg.add_state_after(sdfg.start_block)
        return sdfg

    parts = trace(load_step(pipeline), build(), {})
    replayed, direct = build(), build()
    for _, source in parts:
        run(source, replayed)
    run(*sites(pipeline, direct), direct)
    assert "FuseStates" in dict(parts)
    assert "ReferenceToView" not in dict(parts)
    assert (len(maps(replayed)), len(replayed.nodes())) == (len(maps(direct)), len(direct.nodes()))


def test_a_trace_ends_with_the_pass_that_raised(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr("dace.transformation.passes.ArrayElimination.apply_pass", lambda *_: 1 / 0)
    name, source = trace(load_step("simplify"), two_maps(), {})[-1]
    assert name == "ArrayElimination"
    with pytest.raises(ZeroDivisionError):
        run(source, two_maps())


def test_a_crash_in_the_matching_of_a_users_class_propagates(tmp_path: Path) -> None:
    file = tmp_path / "broken_tiling.py"
    file.write_text(
        "from dace.transformation.dataflow import MapTiling\n"
        "class Broken(MapTiling):\n"
        "    def can_be_applied(self, *args, **kwargs):\n"
        "        return 1 / 0\n"
    )
    step = load_step(f"{file}:Broken")
    with pytest.raises(ZeroDivisionError):
        list(step.sites(two_maps(), {}))
    with pytest.raises(ZeroDivisionError):
        run(step.matching_source({}), two_maps())


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("MapTilling", "Did you mean MapTiling"),
        ("absent.py:Mine", "no file absent.py"),
        ("absent_module:Mine", "Cannot import"),
        ("pathlib:Path", "cannot be applied"),
    ],
)
def test_an_unknown_step_is_explained(name: str, message: str) -> None:
    with pytest.raises(UsageError, match=message):
        load_step(name)


@pytest.mark.parametrize("options", [{"tile_offset": 1}, {"tiling_type": "Diagonal"}])
def test_pinned_options_and_unknown_members_are_refused(options: dict[str, Value]) -> None:
    with pytest.raises(UsageError):
        sites("StripMining", two_maps(), **options)
