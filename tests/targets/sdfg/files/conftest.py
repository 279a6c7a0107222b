import pytest

from covfuzz.targets.sdfg import reproducer, stages
from covfuzz.targets.sdfg.language.syntax import GRAMMAR


@pytest.fixture
def saved(tmp_path):
    """A program's graph as a file, after `change` has had it."""

    def save(program, change=lambda sdfg: None, name="graph.sdfg"):
        sdfg = stages.start(GRAMMAR.parse(f"sdfg 1\n{program}")).sdfg
        change(sdfg)
        (tmp_path / name).write_text(reproducer.serialized(sdfg))
        return tmp_path / name

    return save


@pytest.fixture
def check(available, verdict):
    """The verdict of a target on a file, in this process. A remark comes back as it is."""

    def run(name, path, **options):
        target = available(name, **options).for_file(path)
        return verdict(target, target.read(path))

    return run
