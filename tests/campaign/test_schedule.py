from collections import Counter

from covfuzz.campaign.schedule import Schedule
from covfuzz.cli.common import target_names
from covfuzz.store.tally import Tally


def test_time_moves_toward_what_still_finds_something_and_back():
    schedule, tallies = Schedule(), {"a": Tally(), "b": Tally()}

    def turns(count, finding):
        given = Counter()
        for _ in range(count):
            for name, jobs in schedule.next_turn(tallies, 1).items():
                given[name] += jobs
                tallies[name].outcomes["ok"] += 100
                tallies[name].seconds["cpu"] += 60
                tallies[name].events["kept"] += 20 * (name == finding)
        return given

    first = turns(40, "a")
    assert first["a"] > 5 * first["b"] > 0
    second = turns(60, "b")
    assert second["b"] > 2 * second["a"]


def test_lists_and_groups():
    assert target_names("shuffle, validate shuffle") == ["shuffle", "validate"]
    assert target_names("my dir,1/a.py:x,validate") == ["my dir,1/a.py:x", "validate"]
    assert {"validate", "transform"} < set(target_names("dace")) < set(target_names("all")) - {"shuffle"}


def test_several_targets_share_one_job(campaigns, covfuzz):
    result = campaigns.run("faulty_harness.py:buggy,calc_harness.py:calc", "--runs", 150, "--jobs", 1)
    assert [(part["target"], part["execs"]) for part in result["targets"]] == [("buggy", 150), ("calc", 150)]
    assert result["execs"] == 300
    assert {finding["target"].rpartition(":")[2] for finding in result["findings"]} == {"buggy", "calc"}
    assert all(name in covfuzz("status").stdout for name in ("buggy", "calc"))


def test_a_turn_ends_and_the_next_target_gets_the_job(campaigns):
    campaign = campaigns.start(
        "faulty_harness.py:stalled,faulty_harness.py:faulty", "--time", 50, "--jobs", 1
    )
    campaigns.until(lambda: campaigns.runs("faulty"))
    campaign.terminate()
    assert [part["execs"] > 0 for part in campaigns.finish(campaign)["targets"]] == [True, True]
