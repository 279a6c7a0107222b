"""What runs inside the executor: the target's own functions, with their exceptions turned into outcomes."""

import traceback
from typing import Any

from covfuzz.grammar import Node, decode, encode, is_in_language
from covfuzz.grammar.verbatim import EDITED
from covfuzz.target import (
    Deferred,
    Finding,
    HarnessError,
    Outcome,
    Passed,
    Reached,
    Rejected,
    Target,
    Timeout,
)


def run_program(
    target: Target, data: bytes, exploring: bool, wanted: Finding | None
) -> tuple[Outcome | Deferred, bytes]:
    """The verdict, and the program as it ran."""
    grammar = target.language
    tree = decode(grammar.start, data)
    explore = target.explore if exploring else None
    try:
        program = tree if target.takes_tree else grammar.print(tree)
        result = (
            target.recheck(program, wanted) if wanted and target.recheck else (explore or target.run)(program)
        )
        note = result if isinstance(result, Passed) else ""
        verdict = result if isinstance(result, Deferred) else Outcome("ok", note)
    except BaseException as error:
        verdict = judge(target, error)
        if verdict.label == "wrong-result" and _is_outside_the_language(target, tree):
            verdict = Outcome("ok", "the result was not judged: the edited text is outside the grammar")
    return verdict, encode(grammar.start, tree) if explore else data


def _is_outside_the_language(target: Target, program: Node) -> bool:
    """A check may count on the grammar and its names, unless the target has asked for edits."""
    is_edited_unasked = program.production is EDITED and target.edits is None
    return is_edited_unasked and not is_in_language(target.language, program)


def check_batch(target: Target, works: list[Any]) -> list[Outcome]:
    assert target.check_batch
    return [
        judge(target, result) if isinstance(result, Exception) else Outcome("ok", reached=result or Reached())
        for result, _ in zip(target.check_batch(works), works, strict=True)
    ]


def forget_features(target: Target) -> None:
    target.forget_features()


def unpack(target: Target, data: bytes, finding: Finding | None) -> dict[str, str]:
    grammar = target.language
    program = decode(grammar.start, data)
    tree = grammar.derivation(program)
    is_faithful = tree is not None and (tree is program or grammar.print(tree) == grammar.print(program))
    return dict(target.unpack(tree if tree and is_faithful else program, finding))


def failed(finding: Finding) -> Outcome:
    return Outcome("finding", finding=finding)


def judge(target: Target, error: BaseException) -> Outcome:
    if isinstance(error, Finding):
        return failed(error)
    if isinstance(error, (Rejected, *target.rejects)):
        return Outcome("rejected", str(error))
    finding = Finding.from_exception(error, target.name)
    is_compilers_hang = isinstance(error, Timeout) and " in covfuzz." not in finding.site
    if isinstance(error, HarnessError) or (target.reports_findings and not is_compilers_hang):
        return Outcome("harness-error", "".join(traceback.format_exception(error)))
    return failed(finding)
