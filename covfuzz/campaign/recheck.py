"""Runs stored findings again, to tell what a changed compiler has fixed."""

from collections.abc import Iterator, Sequence
from typing import Literal

from covfuzz.errors import UsageError
from covfuzz.execution.executor import Executor
from covfuzz.grammar import Node
from covfuzz.store.corpus import read_program
from covfuzz.store.record import Record
from covfuzz.store.work import WorkFolder
from covfuzz.target import Outcome

Verdict = Literal["open", "fixed", "changed", "unknown"]


def recheck(executor: Executor, work: WorkFolder, records: Sequence[Record]) -> Iterator[tuple[Verdict, str]]:
    """A verdict and a remark for each record, which is saved if it has become fixed or open."""
    target = executor.target
    for first in range(0, len(records), target.batch_size):
        batch, trees, problems = records[first : first + target.batch_size], {}, {}
        for record in batch:
            try:
                trees[record.id] = read_program(target, work.input(record))
            except UsageError as error:
                problems[record.id] = str(error)
        outcomes = dict(zip(trees, executor.check(list(trees.values())), strict=True))
        for record in batch:
            if record.id in problems:
                yield "unknown", problems[record.id]
                continue
            verdict, remark = _judge(executor, record, trees[record.id], outcomes[record.id])
            if verdict != "unknown" and (verdict == "fixed") != (record.fixed_in is not None):
                record.fixed_in = target.compiler() if verdict == "fixed" else None
                work.save(record)
            yield verdict, remark


def _judge(executor: Executor, record: Record, tree: Node, outcome: Outcome) -> tuple[Verdict, str]:
    if not outcome.shows(record.finding):
        # It was confirmed in a fresh process, and what ran before it here may hide it.
        executor.stop()
        [outcome] = executor.check([tree])
    if outcome.shows(record.finding):
        return "open", ""
    if outcome.finding:
        return "changed", f"now {outcome.label} in {outcome.finding.culprit}: {outcome.summary}"
    if not outcome.passes:
        return "unknown", f"harness error: {outcome.summary}"
    if obstacle := executor.target.cannot_show(tree, record.finding):
        return "unknown", obstacle
    if not (record.confirmed or record.is_unconfirmable):
        return "unknown", "it does not show now, but it was never confirmed"
    return "fixed", f"now rejected: {outcome.summary}" if outcome.status == "rejected" else ""
