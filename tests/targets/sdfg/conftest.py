import subprocess
import sys

import pytest

from covfuzz import Deferred, Finding, Rejected
from covfuzz.targets.sdfg.language.syntax import GRAMMAR


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    """DaCe writes to the current folder."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def verdict():
    """Runs a program in this process, where a test can plant a fault in DaCe. None means that it passed."""

    def run(target, program):
        try:
            result = target.run(GRAMMAR.parse(program) if isinstance(program, str) else program)
        except (Finding, Rejected) as outcome:
            return outcome
        return target.check_batch([result.work])[0] if isinstance(result, Deferred) else result

    return run


@pytest.fixture
def reproduces(tmp_path):
    """Whether a finding's script fails in a process that cannot import covfuzz, after `planting` has run."""

    def run(target, program, finding, planting=""):
        script = target.unpack(GRAMMAR.parse(program), finding)["repro.py"]
        (tmp_path / "repro.py").write_text(f"import sys; sys.modules['covfuzz'] = None\n{planting}\n{script}")
        return subprocess.run([sys.executable, "repro.py"], capture_output=True, cwd=tmp_path).returncode != 0

    return run
