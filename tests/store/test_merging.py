import json

import pytest

from covfuzz import Finding
from covfuzz.store.merging import merge_findings
from covfuzz.store.record import Record
from covfuzz.store.work import WorkFolder

TARGET = "calc_harness.py:calc"


def holding(path, *records):
    work = WorkFolder(path)
    for record in records:
        work.save(record, {"input.txt": f"{path.name} {record.id}"})
    return work


def record(name, site="", traits=(), reduced=True, hits=1):
    finding = Finding("crash", "fold", "", site)
    return Record(
        name, "calc", "", finding, traits=list(traits), hits=hits, reduced=reduced, confirmed=reduced
    )


def test_duplicates_merge_the_better_report_stays_and_a_second_merge_adds_nothing(tmp_path):
    ours = holding(
        tmp_path / "ours",
        record("a", "here", reduced=False),
        record("b", traits="xy"),
        record("c", traits="z"),
    )
    theirs = holding(
        tmp_path / "theirs",
        record("a", "here", hits=10),
        record("d", traits="x", hits=20),
        record("e", traits="zw", hits=30),
        record("f", "there", hits=40),
    )
    for added in (1, 0):
        assert merge_findings(ours, theirs, pytest.fail)["added"] == added
        assert {ours.input(r).read_text(): (r.hits, r.merged) for r in ours.records()} == {
            "theirs a": (11, []),
            "ours c": (31, ["e"]),
            "theirs d": (21, ["b"]),
            "theirs f": (40, []),
        }


def test_the_commands_take_other_work_folders(covfuzz, folder):
    for machine, (passing, failing) in enumerate([("print 77;", "{ { } }"), ("let a = 1;", "{ { } } { }")]):
        (folder / "seeds").mkdir(exist_ok=True)
        (folder / "seeds/a.calc").write_text(passing)
        (folder / "seeds/b.calc").write_text(failing)
        covfuzz("fuzz", TARGET, "seeds", "--runs", 2, "--jobs", 1, "--work", machine)
    [finding] = json.loads(covfuzz("findings", "--from", 0, "--from", 1, "--json").stdout)
    assert finding["hits"] == 2
    covfuzz("cmin", TARGET, "--from", 0, "--from", 1)
    assert {path.read_text() for path in (folder / "corpus/calc").iterdir()} == {"print 77;", "let a = 1;"}
