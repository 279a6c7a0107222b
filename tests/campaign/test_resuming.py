"""However a campaign ends, the same command goes on from there."""

import json
import os
import random
import resource
import shutil
import signal
import time
from pathlib import Path

import pytest

from covfuzz.errors import UsageError
from covfuzz.store.corpus import digest
from covfuzz.store.files import visible
from covfuzz.store.work import WorkFolder

TARGET = "faulty_harness.py:buggy"


def written(work):
    return {
        path.relative_to(work.path) for part in ("corpus", "findings") for path in visible(work.path / part)
    }


def fail(path, cause):
    pytest.fail(cause)


def test_twenty_kills_lose_nothing_and_leave_nothing(campaigns, folder):
    work, rng = WorkFolder(folder / ".covfuzz/buggy", "calc"), random.Random(0)
    seen, runs = set(), 0
    for number in range(20):
        campaign = campaigns.start(TARGET, "--jobs", 2, fault="leave_daemon", process_group=0)
        if number % 5:
            campaigns.until(lambda: written(work) - seen)  # noqa: B023
        time.sleep(rng.uniform(0, 0.5))
        seen |= written(work)
        if number % 5 == 2:
            # All at once, as a batch system ends a job.
            for process in campaigns.alive():
                Path(f"/proc/{process.pid}").exists() and os.kill(process.pid, signal.SIGSTOP)
            for process in campaigns.alive():
                process.kill()
        os.killpg(campaign.pid, signal.SIGKILL)
        campaign.wait()
        campaigns.until(lambda: not campaigns.alive())
        assert number % 5 == 2 or not work.scratch.exists()
        assert seen <= written(work)
        seen = written(work)
        assert all(digest(path.read_bytes().decode()) == path.stem for path in work.corpus.files())
        assert all(work.input(record).read_text() for record in work.records(fail))
        work.status(fail)
        assert runs <= (runs := campaigns.runs("buggy"))
    assert {path.parts[0] for path in seen} == {"corpus", "findings"}
    assert campaigns.run(TARGET, "--time", "0.1s")["harness_errors"] == 0
    assert not list(work.path.rglob(".*"))
    assert not (work.path / "damaged").exists()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_after_a_signal_counts_and_triage_resume(campaigns, covfuzz, folder, stop):
    (folder / "seed.calc").write_text("print 1; print 7; print 2;")
    target = "faulty_harness.py:faulty"
    campaign = campaigns.start(target, "seed.calc", "--jobs", 1, "--timeout", 1, fault="hang_in_python")
    campaigns.until(lambda: list(folder.glob(".covfuzz/faulty/findings/[!.]*")))
    campaign.send_signal(stop)
    first = campaigns.finish(campaign)
    assert [finding["reduced"] for finding in first["findings"]] == [False]
    assert (folder / ".covfuzz/report.html").exists()

    [finding] = campaigns.run(target, "--runs", 0, "--timeout", 0.05, fault="hang_in_python")["findings"]
    assert (finding["id"], finding["confirmed"]) == (first["findings"][0]["id"], True)
    assert Path(finding["dir"], "input.calc").read_text() == "print 7;\n"
    assert json.loads(covfuzz("status", "--json").stdout)["execs"] == first["execs"] > 0


def test_a_write_that_fails_ends_it_clearly_and_it_resumes(campaigns, folder):
    work = WorkFolder(folder / ".covfuzz/buggy", "calc")
    (folder / "seed.calc").write_text("print 1 * 2;")
    first = campaigns.run(TARGET, "seed.calc", "--runs", 30)
    before = written(work)

    def allow_only_small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (600, 600))

    log = campaigns.run(TARGET, "--time", "60s", status=2, preexec_fn=allow_only_small_files)["log"]
    assert "free some space, and the same command resumes" in log
    assert before <= written(work)
    assert len(work.records(fail)) >= len(first["findings"]) > 0
    assert campaigns.run(TARGET, "--runs", 200)["corpus"] > first["corpus"]


def test_a_nearly_full_disk_counts_as_full(tmp_path, monkeypatch):
    WorkFolder(tmp_path).require_room()
    usage = shutil.disk_usage(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage._replace(free=1 << 20))
    with pytest.raises(OSError, match="No space left"):
        WorkFolder(tmp_path).require_room()


def test_damaged_files_are_named_and_set_aside(campaigns, covfuzz, folder):
    work = WorkFolder(folder / ".covfuzz/buggy", "calc")
    (folder / "seed.calc").write_text("print 1 * 2;")
    first = campaigns.run(TARGET, "seed.calc", "--runs", 60)
    record, entry = Path(first["findings"][0]["dir"], "finding.json"), work.corpus.files()[0]
    for path in (record, work.status_file, work.feature_cache):
        path.write_bytes(path.read_bytes()[:20])
    entry.write_bytes(b"\xff\0")
    assert f"{record.parent.name}/finding.json" in covfuzz("findings").stderr

    result = campaigns.run(TARGET, "--runs", 200, "--jobs", 1)
    names = {record.parent.name, "status.json", entry.name}
    assert {path.name for path in (work.path / "damaged").iterdir()} == names
    assert all(f"damaged/{name}" in result["log"] for name in names)
    assert {f["id"] for f in first["findings"]} <= {f["id"] for f in result["findings"]}


def test_a_folder_of_a_later_release_is_refused_and_left_alone(tmp_path):
    (folder := tmp_path / "findings/ab").mkdir(parents=True)
    (folder / "finding.json").write_text('{"format": 2}')
    with pytest.raises(UsageError, match="upgrade covfuzz"):
        WorkFolder(tmp_path).records(fail)
