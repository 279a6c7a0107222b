import dataclasses
import pickle
import subprocess
import sys
from pathlib import Path

import dace
import numpy as np
import pytest

from covfuzz.errors import UsageError
from covfuzz.targets.sdfg.native import Build, Failure, Job, generate, require_compiler, run_jobs
from covfuzz.targets.sdfg.native.stock import driver_source

DOUBLE = "for (int i = 0; i < N; ++i) a[i] *= 2;"
READ_FRESH_HEAP = "double *t = new double[2]; a[0] = t[1]; delete[] t;"
POISON = np.frombuffer(b"\xfe" * 8)[0]


@pytest.fixture(autouse=True)
def scratch(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def graph(code: str, global_code: str = "") -> dace.SDFG:
    sdfg = dace.SDFG("program")
    sdfg.add_symbol("N", dace.int64)
    sdfg.add_array("A", ["N"], dace.float64)
    sdfg.append_global_code(global_code)
    state = sdfg.add_state()
    tasklet = state.add_tasklet("t", {}, {"a"}, f"(void) N; {code}", language=dace.Language.CPP)
    state.add_edge(tasklet, "a", state.add_write("A"), None, dace.Memlet("A[0:N]"))
    return sdfg


def job(code: str, global_code: str = "") -> Job:
    return Job(generate(graph(code, global_code)), [{"A": np.array([1.0, 2.0]), "N": 2, "unused": 0}])


def outcomes(jobs: list[Job], optimized: bool = False) -> list[object]:
    return [
        (result.stage, result.site) if isinstance(result, Failure) else result[0]["A"].tolist()
        for result in run_jobs(jobs, Build.OPTIMIZED if optimized else Build.PLAIN)
    ]


@pytest.mark.parametrize("optimized", [False, True])
def test_runs_each_call_and_leaves_inputs_and_folder_alone(optimized: bool) -> None:
    doubling = job(DOUBLE)
    doubling.calls.append({"A": np.ones(3), "N": 3})
    build = Build.OPTIMIZED if optimized else Build.PLAIN
    first, threads = run_jobs([doubling, job("a[0] = omp_get_max_threads();", "#include <omp.h>")], build)
    assert [arrays["A"].tolist() for arrays in first] == [[2, 4], [2, 2, 2]]
    assert threads[0]["A"][0] == (3 if optimized else 1)
    assert doubling.calls[0]["A"].tolist() == [1, 2]
    assert not list(Path.cwd().iterdir())


def test_equal_programs_have_equal_sources() -> None:
    source = generate(graph(DOUBLE))
    assert source.runs_on_host
    assert pickle.loads(pickle.dumps(source)) == generate(graph(DOUBLE))


def test_gpu_code_does_not_run_on_the_host() -> None:
    sdfg = dace.SDFG("program")
    sdfg.add_array("A", [4], dace.float64)
    outputs = {"a": dace.Memlet("A[i]")}
    sdfg.add_state().add_mapped_tasklet("m", {"i": "0:4"}, {}, "a = 1", outputs, external_edges=True)
    sdfg.apply_gpu_transformations()
    with dace.config.set_temporary("compiler", "cuda", "backend", value="cuda"):
        assert not generate(sdfg).runs_on_host


def test_build_errors_are_blamed_on_their_own_programs() -> None:
    bad_template = "a[0] = std::max<void>(1, 2);"
    codes = [
        "a[0] = x;",
        DOUBLE,
        "a[0] = other;",
        bad_template,
        bad_template,
        "int i{1.5};",
        "} ( { )",
        DOUBLE,
    ]
    found = outcomes([job(code) for code in codes])
    assert found[0] == found[2] == ("build", "'_' was not declared in this scope")
    assert found[1] == found[7] == [2, 4]
    assert found[3] == found[4]
    assert {outcome[0] for outcome in found[3:7]} == {"build"}


def test_a_batch_builds_what_a_stock_build_would() -> None:
    clash = graph(DOUBLE)
    clash.add_constant("y0", 1)
    jobs = [job("missing();", "void missing();"), job(DOUBLE), Job(generate(clash), job(DOUBLE).calls)]
    jobs += [job("a[0] = SEVEN;", "#define SEVEN 7"), job("a[0] = SEVEN;")]
    undefined, good, redeclared, defining, using = outcomes(jobs)
    assert (undefined, good, defining) == (("build", "undefined symbol"), [2, 4], [7, 2])
    assert redeclared[0] == using[0] == "build"


def test_failures_at_run_time_spare_their_neighbours() -> None:
    codes = [
        "*(volatile int *) 0 = 1;",
        DOUBLE,
        "a[N] += 1;",
        "double *t = new double[2]; t[2] = 0; delete[] t;",
    ]
    assert outcomes([job(code) for code in [*codes, DOUBLE]]) == [
        ("crash", "SIGSEGV"),
        [2, 4],
        ("guard", "out-of-bounds write"),
        ("crash", "SIGABRT"),
        [2, 4],
    ]
    assert outcomes([job("while (a[0]) {}"), job(DOUBLE)]) == [("hang", "hang"), [2, 4]]


def test_uninitialized_memory_is_poisoned() -> None:
    assert outcomes([job(READ_FRESH_HEAP), job("double t; a[0] = t;")]) == [[POISON, 2], [POISON, 2]]


def test_arguments_must_fit() -> None:
    calls = [{"N": 2}, {"A": np.ones(2, np.int32), "N": 2}]
    jobs = [dataclasses.replace(job(DOUBLE), calls=[call]) for call in calls]
    assert outcomes(jobs) == [("arguments", "missing"), ("arguments", "type")]


def test_a_missing_compiler_is_a_usage_error(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("PATH", "")
    with pytest.raises(UsageError, match="install"):
        require_compiler()


def run_driver(code: str, driver: str) -> subprocess.CompletedProcess[str]:
    graph(code).save("program.sdfg")
    start = 'import dace\nimport numpy as np\nsdfg = dace.SDFG.from_file("program.sdfg")\n'
    Path("repro.py").write_text(start + driver)
    return subprocess.run([sys.executable, "repro.py"], capture_output=True, text=True)


def test_the_stock_driver_agrees_with_the_batch() -> None:
    calls = [{"A": np.array([1.0, 2.0, 3.0]), "N": 2, "unused": 1}, {"A": np.ones(2), "N": 2}]
    expected = [{"A": np.array([POISON, 2, 3])}, {"A": np.array([POISON, 1])}]
    driver = driver_source(calls, expected, [{"A": ((2,), (1,))}, {}], optimized=False, guards=True)
    process = run_driver(READ_FRESH_HEAP, driver)
    assert process.returncode == 0, process.stderr


def test_the_stock_driver_names_a_wrong_array() -> None:
    driver = driver_source([{"A": np.ones(2), "N": 2}], [{"A": np.ones(2)}], [{}], optimized=True)
    process = run_driver(DOUBLE, driver)
    assert process.returncode == 1
    assert "A: expected [1.0, 1.0], actual [2.0, 2.0]" in process.stderr
