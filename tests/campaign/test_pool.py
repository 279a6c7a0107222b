import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import covfuzz
from covfuzz import feedback
from covfuzz.campaign import pool as pool_module
from covfuzz.campaign.messages import Subject
from covfuzz.campaign.parents import Parents
from covfuzz.campaign.pool import Pool
from covfuzz.grammar import encode
from covfuzz.store.feature_cache import Entry
from covfuzz.store.tally import Tally
from covfuzz.store.work import WorkFolder


@pytest.fixture(scope="module", autouse=True)
def small_map():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(feedback, "counters", bytearray(16))
        patch.setattr(pool_module, "_WORTH_CULLING", 1)
        yield


def open_pool(calc, folder, fingerprint="a", **fields):
    subject = Subject(covfuzz.Target(calc, str), WorkFolder(folder, "txt"), "calc", **fields)
    return Pool(subject, fingerprint, random.Random(0))


def entry(calc, statements, features):
    return Entry(encode(calc.start, calc.parse("print 1;" * statements)), np.array(sorted(features)))


@given(st.lists(st.sets(st.integers(0, 15), min_size=1), min_size=1, max_size=8))
def test_culling_keeps_every_feature_and_nothing_to_spare(calc, tmp_path_factory, sets):
    pool = open_pool(calc, folder := tmp_path_factory.mktemp("pool"))
    for number, features in enumerate(sets):
        pool.add(entry(calc, number + 1, features))
    pool.cull()
    kept = [set(held.features) for held in pool.entries.values()]
    assert set().union(*kept) == set().union(*sets)
    assert all(features - set().union(*kept[:n], *kept[n + 1 :]) for n, features in enumerate(kept))
    assert set((folder / "corpus").iterdir()) == set(pool.entries)


@pytest.mark.parametrize(("options", "left"), [({}, 2), ({"cpu": "one"}, 3)])
def test_only_a_file_that_was_seen_to_add_nothing_is_culled(calc, tmp_path, options, left):
    (tmp_path / "corpus").mkdir()
    for name in ("replayed", "waiting"):
        (tmp_path / f"corpus/{name}.txt").write_text("print 2;")
    pool = open_pool(calc, tmp_path, options=options)
    pool.add(entry(calc, 1, [1]))
    pool.note_passed(tmp_path / "corpus/replayed.txt")
    pool.cull()
    assert len(list((tmp_path / "corpus").iterdir())) == left
    assert (tmp_path / "corpus/waiting.txt").exists()


def test_cached_features_hold_only_for_the_same_compiler_and_file(calc, tmp_path):
    pool = open_pool(calc, tmp_path)
    pool.add(entry(calc, 1, [1, 2]))
    pool.add(entry(calc, 2, [3]))
    pool.save_cache()
    assert open_pool(calc, tmp_path).features == 3
    assert open_pool(calc, tmp_path, fingerprint="b").features == 0
    (edited := list(pool.entries)[1]).write_text("print 9;")
    resumed = open_pool(calc, tmp_path)
    assert (resumed.features, resumed.files_to_replay(5, Tally(), 1)) == (2, [edited])


def test_replay_leaves_time_for_mutation(calc, tmp_path):
    pool, tally = open_pool(calc, tmp_path, committed=[tmp_path / "a"]), Tally()
    tally.seconds.update(replay=30, cpu=30)
    assert not pool.files_to_replay(1, tally, 1)
    tally.seconds.update(cpu=60)
    assert pool.files_to_replay(1, tally, 1)


def test_a_parent_gives_way_to_a_smaller_program_with_what_it_was_kept_for():
    parents = Parents(16, random.Random(0))
    parents.add(Entry(b"first", np.array([1, 2])))
    parents.add(Entry(b"the second", np.array([1, 5, 9])))
    parents.add(Entry(b"third", np.array([2, 9])))
    assert len(parents.to_show) == 2
    second = parents.get(1)
    assert second.is_outdone_by(b"small", np.array([5, 7, 9]))
    assert not second.is_outdone_by(b"small", np.array([1, 2, 5]))
    assert not second.is_outdone_by(b"no smaller", np.array([5, 9]))
