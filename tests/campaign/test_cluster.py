"""Real Dask processes on loopback. Each worker has a folder of its own, without the harness."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from background import until

import covfuzz
from covfuzz.store.files import visible
from covfuzz.targets import GRAMMARS

if not os.environ.get("CI"):
    pytest.importorskip("distributed")

TARGET = "faulty_harness.py:buggy"


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    file = tmp_path_factory.mktemp("scheduler") / "scheduler.json"
    flags = ["--host", "127.0.0.1", "--port", "0", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with subprocess.Popen(
        [sys.executable, "-m", "dask", "scheduler", *flags, "--scheduler-file", file]
    ) as dask:
        try:
            yield json.loads(until(lambda: file.exists() and file.read_text()))["address"]
        finally:
            dask.kill()


@pytest.fixture
def add_worker(scheduler, tmp_path):
    started = []

    def add(**environment):
        (home := tmp_path / f"machine {len(started)}").mkdir()
        flags = ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard"]
        flags += ["--dashboard-address", "127.0.0.1:0", "--local-directory", tmp_path / "dask"]
        command = [sys.executable, "-m", "dask", "worker", scheduler, *flags]
        environment = os.environ | {"FAULT": "none", "TMPDIR": str(home)} | environment
        worker = subprocess.Popen(command, cwd=home, env=environment, stderr=subprocess.PIPE, text=True)
        started.append(worker)
        assert any("Registered to" in line for line in worker.stderr)
        return worker

    yield add
    for worker in started:
        worker.kill()
        worker.wait()
    until(lambda: not list(tmp_path.glob("machine */covfuzz-*")))


def test_results_land_in_the_work_folder(scheduler, add_worker, campaigns, folder):
    workers = [add_worker(), add_worker()]
    (folder / "seed.calc").write_text("print 1 + max(2, 3 * 4); { { } }")
    result = campaigns.run("calc_harness.py:calc", "seed.calc", "--cluster", scheduler, "--runs", 600)
    assert (result["execs"], result["replayed"], result["harness_errors"]) == (600, 1, 0)
    inputs = {Path(finding["dir"], "input.calc").read_text() for finding in result["findings"]}
    assert inputs == {"print max(0 * 0);\n", "{ { } }\n"}
    assert all(finding["confirmed"] for finding in result["findings"])
    assert (folder / ".covfuzz/report.html").exists()
    until(lambda: not any(psutil.Process(worker.pid).children(recursive=True)[1:] for worker in workers))


def test_workers_join_and_die_and_a_killed_client_resumes(scheduler, add_worker, campaigns, folder):
    def stored():
        return set(visible(folder / ".covfuzz/faulty", "corpus/*"))

    target = "faulty_harness.py:faulty"
    client = campaigns.start(target, "--cluster", scheduler)
    assert any("waiting for workers" in line for line in client.stderr)
    first = add_worker()
    until(stored)
    assert not [c for process in campaigns.alive() for c in process.net_connections() if c.status == "LISTEN"]
    first.kill()
    assert any("has left the cluster" in line for line in client.stderr)
    runs = campaigns.runs("faulty")
    add_worker()
    until(lambda: campaigns.runs("faulty") > runs)

    before = stored()
    client.send_signal(signal.SIGKILL)
    until(lambda: not campaigns.alive())
    result = campaigns.run(target, "--cluster", scheduler, "--runs", 50)
    assert before <= stored()
    assert (result["execs"], result["findings"]) == (50, [])


def test_a_worker_with_another_version_is_refused_by_name(scheduler, add_worker, campaigns, folder, tmp_path):
    other = tmp_path / "other"
    shutil.copytree(Path(covfuzz.__file__).parent, other / "covfuzz")
    shutil.copytree(GRAMMARS, other / "grammars")
    (other / "covfuzz/more.py").write_text("pass")
    with (folder / "faulty_harness.py").open("a") as harness:
        harness.write("buggy.compiler = lambda: 'calc ' + os.environ.get('RELEASE', '1')\n")
    add_worker(PYTHONPATH=str(other))
    add_worker(RELEASE="2")
    log = campaigns.run(TARGET, "--cluster", scheduler, "--runs", 10, status=2)["log"]
    assert "refused the worker tcp://127.0.0.1:" in log
    assert "it has calc 2, and the client has calc 1" in log
    assert "it has covfuzz 0." in log
