from pathlib import Path

import pytest

from covfuzz import Finding
from covfuzz.errors import UsageError
from covfuzz.store import markdown
from covfuzz.store.files import write_atomically
from covfuzz.store.record import Record

RECORD = Record(
    "ab12", "calc", "calc 1", Finding("crash", "fold", "x `y` <b>", "here", "```\n# inside"), hits=3
)


def test_a_record_loads_as_it_was_saved(tmp_path):
    RECORD.save(tmp_path / "finding.json")
    assert Record.load(tmp_path / "finding.json") == RECORD


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format": 2}', "upgrade covfuzz"),
        ('{"format": 1,', "finding.json:1:14"),
        ('{"format": 1}', "not a finding"),
    ],
)
def test_a_record_that_cannot_be_read_is_named(tmp_path, text, message):
    (tmp_path / "finding.json").write_text(text)
    with pytest.raises(UsageError, match=message):
        Record.load(tmp_path / "finding.json")


def test_a_failed_write_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def fill_disk(path, content):
        path.write_text("half")
        raise OSError("No space left on device")

    write_atomically(tmp_path / "file", "old")
    monkeypatch.setattr(Path, "write_bytes", fill_disk)
    with pytest.raises(OSError, match="No space"):
        write_atomically(tmp_path / "file", "new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_compilers_text_stays_text_in_the_report():
    report = markdown.report(RECORD, "print 1;", {})
    assert "`` x `y` <b> ``" in report
    assert "````\n```\n# inside\n````" in report
