import sys

import pytest

from covfuzz.execution.executor import Executor
from covfuzz.grammar import verbatim
from covfuzz.targets import load_target

WORDS = 'start: WORD+\nWORD: /[a-z0-9]+/\n%ignore " "\n'


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Writes a user's files into the current folder, beside words.lark, and forgets their modules later."""
    home = tmp_path / "their földer"
    home.mkdir()
    monkeypatch.chdir(home)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(**modules):
        for name, source in modules.items():
            (home / f"{name}.py").write_bytes(source.encode())
        return home

    (home / "words.lark").write_text(WORDS)
    yield write
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.fixture
def judged():
    """The outcome of a text under a user's target, and with `unpack` its files too."""

    def judge(spec, text, unpack=False, **options):
        target = load_target(spec, options)
        target.prepare()
        tree = target.language.parse(text) if target.takes_tree else verbatim(text)
        with Executor(target) as executor:
            [outcome] = executor.check([tree])
            return (outcome, executor.unpack(tree, outcome.finding)) if unpack else outcome

    return judge
