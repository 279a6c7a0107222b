"""Each way in which a target or a process can fail becomes a finding or a logged restart."""

import os
import signal

import psutil
import pytest

TARGET = "faulty_harness.py:faulty"


@pytest.fixture
def seeded(campaigns, folder):
    """A short campaign whose work corpus starts with a program that shows the fault."""
    (corpus := folder / ".covfuzz/faulty/corpus").mkdir(parents=True)
    (corpus / "seed.calc").write_text("print 7;\n")
    return lambda fault: campaigns.run(
        TARGET, "--runs", 8, "--jobs", 1, "--seed", 2, "--memory", 256, fault=fault
    )


@pytest.mark.parametrize(
    ("fault", "kind", "summary"),
    [
        ("segfault", "crash", "SIGSEGV (in __init__.string_at)"),
        ("hang_in_python", "hang", "hang_in_python"),
        ("hang_in_c", "hang", "no result"),
        ("block", "hang", "no result"),
        ("eat_memory", "memory", "MemoryError"),
        ("exit", "crash", "SystemExit"),
        ("exit_at_once", "crash", "exit with status 0"),
        ("flood", "hang", "flood"),
        ("leave_daemon_and_die", "crash", "SIGABRT"),
    ],
)
def test_a_fault_at_the_start_is_one_finding_and_the_campaign_goes_on(seeded, fault, kind, summary):
    result = seeded(fault)
    [finding] = result["findings"]
    assert (finding["kind"], finding["confirmed"], result["execs"]) == (kind, True, 8)
    assert summary in finding["summary"]


@pytest.mark.parametrize("fault", ["leave_daemon", "fork", "wait_briefly"])
def test_what_is_no_bug_gives_no_finding_and_leaves_no_process(seeded, fault):
    result = seeded(fault)
    assert (result["findings"], result["accepted"], result["replayed"]) == ([], 8, 1)


def test_a_finding_that_does_not_reproduce_is_kept_as_flaky(seeded):
    [finding] = seeded("fail_once")["findings"]
    assert (finding["flaky"], finding["confirmed"]) == (True, False)


def test_killed_processes_are_restarted_and_logged(campaigns, folder):
    campaign = campaigns.start(TARGET, "--jobs", 1)

    def generation(depth):
        processes = [psutil.Process(campaign.pid)]
        for _ in range(depth):
            processes = [child for process in processes for child in process.children()]
        return processes

    log = folder / ".covfuzz/faulty/campaign.log"
    for depth, name in [(3, "an executor"), (2, "worker 0"), (1, "the supervisor")]:
        runs = campaigns.runs("faulty")
        campaigns.until(lambda: campaigns.runs("faulty") > runs)  # noqa: B023
        os.kill(campaigns.until(lambda: generation(depth))[0].pid, signal.SIGKILL)  # noqa: B023
        campaigns.until(lambda: name in log.read_text())  # noqa: B023
    runs = campaigns.runs("faulty")
    campaigns.until(lambda: campaigns.runs("faulty") > runs)
    campaign.send_signal(signal.SIGINT)
    result = campaigns.finish(campaign)
    assert result["findings"] == []
    assert result["log"].count("restarted") == 3
    assert result["execs"] > runs
