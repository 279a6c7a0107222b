import pytest

import covfuzz
from covfuzz.campaign.ledger import Ledger
from covfuzz.campaign.messages import Failure, Subject, Triaged
from covfuzz.execution.executor import Limits
from covfuzz.grammar import encode
from covfuzz.store.work import WorkFolder


@pytest.fixture
def report(calc, tmp_path):
    """Reports a failure, and reduces it if the ledger asks. Returns the hits of each finding on disk."""
    operators = {"add", "multiply", "subtract"}
    target = covfuzz.Target(calc, str, traits=lambda tree: {node.kind for node in tree.walk()} & operators)
    work = WorkFolder(tmp_path, "txt")
    ledger = Ledger(Subject(target, work, "calc"), Limits(), work.set_aside)

    def data(expression):
        return encode(calc.start, calc.parse(f"print {expression};"))

    def report(finding, expression, reduces_to=None, confirms=True, may_reduce=True):
        ledger.add(Failure(data(expression), finding))
        while tasks := ledger.tasks("worker", may_reduce):
            for task in tasks:
                result = data(reduces_to) if task.reduces and reduces_to else task.data
                ledger.update(
                    Triaged(task.record_id, result, finding, {}, task.reduces, task.reduces and confirms)
                )
        ledger.save_counts()
        return sorted(record.hits for record in work.records())

    return report


def test_one_site_is_one_finding(report):
    assert report(covfuzz.Finding("crash", "fold", "first", "here"), "1 + 1") == [1]
    assert report(covfuzz.Finding("crash", "fold", "second", "here"), "1 * 1") == [2]
    assert report(covfuzz.Finding("crash", "inline", "third", "here"), "1") == [1, 2]


def test_an_exact_site_is_one_finding_under_any_culprit(report):
    report(covfuzz.Finding("crash", "fold", "", "here", precision="exact"), "1")
    assert report(covfuzz.Finding("crash", "inline", "", "here", precision="exact"), "1") == [2]


def test_a_later_hit_takes_the_place_of_a_flaky_one(report, tmp_path):
    finding = covfuzz.Finding("crash", "fold", "", "here")
    report(finding, "1", confirms=False)
    assert report(finding, "2") == [2]
    work = WorkFolder(tmp_path)
    [record] = work.records()
    assert (record.confirmed, work.input(record).read_text()) == (True, "print 2;\n")


def test_traits_tell_vague_findings_apart(report):
    wrong = covfuzz.Finding("wrong-result", "fold", "")
    assert report(wrong, "1 + 2 * 3") == [1]
    assert report(wrong, "1 + 2 * 3 - 4") == [2]
    assert report(wrong, "1 - 2") == [1, 2]
    assert report(wrong, "5 * 6", reduces_to="5 * 6") == [1, 3]


def test_another_bug_is_not_lost_behind_a_finding_that_waits_for_its_reduction(report):
    wrong = covfuzz.Finding("wrong-result", "fold", "")
    for expression, hits in [("1 + 2", 1), ("3 * 4", 2), ("5 - 6 + 7", 3), ("8 - 9", 4)]:
        assert report(wrong, expression, may_reduce=False) == [hits]
    assert report(wrong, "1 + 1") == [1, 1, 3]
