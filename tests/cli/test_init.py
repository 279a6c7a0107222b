import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from covfuzz.cli.init import init
from covfuzz.errors import UsageError


def test_what_it_writes_runs_as_it_is(covfuzz, folder):
    assert "fuzz fuzz_my_lang.py:my_lang" in covfuzz("init", "my-lang").stdout
    figures = json.loads(
        covfuzz("fuzz", "fuzz_my_lang.py:my_lang", "--runs", 200, "--jobs", 1, "--seed", 1, "--json").stdout
    )
    assert figures["accepted"] > 20
    assert figures["features"] > 50
    assert (figures["findings"], figures["harness_errors"]) == ([], 0)
    tested = subprocess.run(
        [sys.executable, "-m", "pytest", "-q"], cwd=folder, capture_output=True, text=True
    )
    assert "1 passed" in tested.stdout


@pytest.mark.parametrize("name", ["calc", "../up", "class", "shuffle"])
def test_it_writes_nothing_for_a_name_that_is_taken_or_unusable(folder, monkeypatch, name):
    monkeypatch.chdir(folder)
    before = sorted(folder.parent.rglob("*"))
    assert isinstance(CliRunner().invoke(init, [name]).exception, UsageError)
    assert sorted(folder.parent.rglob("*")) == before
