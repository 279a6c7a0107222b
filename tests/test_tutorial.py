"""Writes the tutorial's files and runs its commands, as they stand on the page."""

import os
import re
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "tutorial.md"
BLOCK = re.compile(r"(?:^`(\S+)`:\n\n)?^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def test_the_tutorial_finds_its_bug_and_ends_with_it_fixed(tmp_path):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    printed, counts = "", []
    for file, language, text in BLOCK.findall(PAGE.read_text()):
        if file:
            (tmp_path / file).write_text(text)
        elif language != "sh":
            # The reduced program may also go through a variable.
            assert len(printed.split()) <= len(text.split()) + 4
            assert printed.splitlines()[-1] == text.splitlines()[-1]
        else:
            printed = ""
            for line in text.splitlines():
                ran = subprocess.run(
                    line,
                    shell=True,
                    cwd=tmp_path,
                    env=environment,
                    capture_output=True,
                    text=True,
                    timeout=240,
                )
                printed += ran.stdout + ran.stderr
                assert ran.returncode == line.endswith("# Exits with 1."), f"{line}\n{printed}"
                if line.startswith("covfuzz fuzz"):
                    counts.append(len(list(tmp_path.glob(".covfuzz/*/findings/*/finding.json"))))
    assert counts == [0, 1]
    assert re.search(r"\b([2-9]|\d\d+) passed", printed)
