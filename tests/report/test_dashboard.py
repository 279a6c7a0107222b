import json
import os
import pty
import signal

from hypothesis import given
from hypothesis import strategies as st

from covfuzz.store.status import Status


def test_a_terminal_gets_the_dashboard_and_another_shell_the_same(campaigns, covfuzz, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "100")
    ours, theirs = pty.openpty()
    campaign = campaigns.start("faulty_harness.py:buggy", "--time", "1h", "-e", "[/]x", stderr=theirs)
    os.close(theirs)
    screen = b""
    while b"Skipped" not in screen or not campaigns.runs("buggy"):
        screen += os.read(ours, 1 << 16)
    status = covfuzz("status").stdout
    for text in ("left", "Accepted", "Trend", "Quiet for", "Findings", "Triage", "0 by [/]x"):
        assert text in screen.decode(errors="replace")
        assert text in status
    assert json.loads(covfuzz("status", "--json").stdout)["running"]

    # A terminal that is closed takes no more output.
    os.close(ours)
    campaign.send_signal(signal.SIGHUP)
    assert json.loads(campaign.communicate(timeout=60)[0])["execs"] > 0
    assert not json.loads(covfuzz("status", "--json").stdout)["running"]


@given(st.lists(st.integers(1, 3000), min_size=1, max_size=3))
def test_the_history_stays_short_and_spans_the_whole_time(stretches):
    status = Status("calc", "calc")
    for step in stretches:
        for _ in range(150):
            status.run.seconds["wall"] += step
            status.sample()
    times = [sample.wall_seconds for sample in status.history]
    assert times == sorted(times)
    assert (times[0], times[-1]) == (stretches[0], 150 * sum(stretches))
    assert 50 <= len(times) <= 401
