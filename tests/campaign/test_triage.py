import pytest

from covfuzz import Target
from covfuzz.campaign import triage
from covfuzz.campaign.messages import Task
from covfuzz.execution.executor import Executor
from covfuzz.grammar import decode, encode


@pytest.mark.parametrize(("wait", "lines"), [(0, 3), (90, 0)])
def test_a_reduction_also_ends_by_the_clock(calc, monkeypatch, wait, lines):
    monkeypatch.setattr(triage, "_LONGEST_WAIT", wait)
    tree = calc.parse("print 1; print 2; print 3;")
    with Executor(Target(calc, lambda tree: 1 / 0, takes_tree=True)) as executor:
        task = Task("id", encode(calc.start, tree), executor.check([tree])[0].finding, True, {})
        triaged, _ = triage.triage(executor, task, lambda: False)
    assert triaged.confirmed
    assert calc.print(decode(calc.start, triaged.data)).count("print") == lines
