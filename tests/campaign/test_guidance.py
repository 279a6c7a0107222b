"""What a campaign learns from features, and that a blind one learns nothing."""

import json
import random
from collections import Counter

import numpy as np
import pytest

from covfuzz import feedback
from covfuzz.campaign.bandit import Bandit
from covfuzz.campaign.breeder import Breeder
from covfuzz.campaign.parents import Parents
from covfuzz.campaign.rarity import Rarity
from covfuzz.store.feature_cache import Entry
from covfuzz.target import Target

LOCK = """
import os, covfuzz, covfuzz.campaign.worker

covfuzz.campaign.worker._LONGEST_BURST = {burst}

def run(text):
    right = len(os.path.commonprefix([text.replace(" ", ""), "718293"]))
    covfuzz.feature(right)
    assert right < 6

lock = covfuzz.Target("lock.lark", run, edits=0)
"""
HALF_REPAIRED = """
import covfuzz

def repair(tree):
    for node in tree.walk():
        if node.kind == "number":
            node.children[0] = "5"

def run(tree):
    for node in tree.walk():
        if node.kind == "number":
            covfuzz.feature(node.children[0])
            assert node.children[0] != "0"

calc = covfuzz.Target("calc.lark", run, takes_tree=True, repair=repair, quick_repair=id, size=8)
"""


def fuzz(covfuzz, *arguments, status=0):
    return json.loads(covfuzz("fuzz", *arguments, "--seed", 1, "--jobs", 1, "--json", status=status).stdout)


@pytest.mark.parametrize("burst", [1, 32], ids=["as for a slow target", "as for a quick one"])
def test_it_opens_a_lock_digit_by_digit(covfuzz, folder, burst):
    (folder / "lock.lark").write_text('start: D D D D D D\nD: /[0-9]/\n%ignore " "')
    (folder / "lock.py").write_text(LOCK.format(burst=burst))
    assert fuzz(covfuzz, "lock.py:lock", "--runs", 10_000, "--stop-on-first", status=1)["findings"]


def test_what_quick_repair_left_undone_is_neither_kept_nor_reported(covfuzz, folder):
    (folder / "half.py").write_text(HALF_REPAIRED)
    result = fuzz(covfuzz, "half.py:calc", "--runs", 2000)
    kept = "".join(path.read_text() for path in (folder / ".covfuzz/calc/corpus").iterdir())
    assert (set(filter(str.isdigit, kept)), result["findings"]) == ({"5"}, [])
    assert result["rejected"] > 0


def test_time_goes_to_what_pays_and_nothing_starves():
    bandit = Bandit({"cheap": 1, "costly": 1, "barren": 1}, random.Random(0).random)
    seconds = Counter()
    for _ in range(3000):
        arm = bandit.choose()
        seconds[arm] += (cost := 10 if arm == "costly" else 1)
        bandit.credit(arm, arm != "barren", cost)
    assert seconds["cheap"] > 4 * max(seconds["costly"], seconds["barren"])
    assert min(seconds.values()) > 50
    for _ in range(30_000):
        bandit.credit(bandit.choose(), 0, 1)
    assert Counter(bandit.choose() for _ in range(1000))["barren"] > 250


@pytest.mark.parametrize("blind", [False, True])
def test_a_production_that_reaches_rare_features_is_chosen_more(calc, blind):
    breeder = Breeder(
        Target(calc, str, edits=0, size=12, weights={"maximum": 0.1}), random.Random(0), bytes, blind
    )
    counts = [0, 0]
    for number in range(2000):
        program, recipe = breeder.breed(b"", b"")
        counts[number // 1000] += (has_it := "max" in calc.print(program))
        breeder.learn(recipe, 0, 0.001, is_rare=has_it and number >= 1000)
    assert (counts[1] > 1.5 * counts[0]) != blind


def test_a_feature_is_rare_until_it_has_come_often():
    rarity, common, both = Rarity(4), np.array([0]), np.array([0, 3])
    assert [rarity.count(common) for _ in range(1000)].count(True) == 1
    assert [rarity.count(both) for _ in range(100)] == [True] * 6 + [False] * 94


def test_a_parent_with_a_rare_feature_is_preferred():
    parents = Parents(8, random.Random(0))
    for slot in range(8):
        parents.add(Entry(bytes([slot]), np.array([slot]), 0.01))
    for _ in range(500):
        parents.count_hits(np.arange(7))
    assert Counter(parents.best_beside(0).data for _ in range(100))[bytes([7])] > 40


@pytest.mark.parametrize("blind", [False, True])
def test_a_target_hears_of_news_unless_the_campaign_is_blind(monkeypatch, blind):
    for name, value in {"counters": bytearray(8), "_seen": 0, "is_blind": blind}.items():
        monkeypatch.setattr(feedback, name, value)
    feedback.counters[3] = 1
    assert [feedback.has_news(), feedback.has_news()] == [not blind, False]
