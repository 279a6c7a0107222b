"""Each oracle is silent on what the pass gives, and fires when a fault is planted in that."""

import ctypes
import re
from collections import Counter

import pytest

from covfuzz import feedback
from covfuzz.execution.executor import Executor
from covfuzz.target import Finding, HarnessError, Reached, Rejected
from covfuzz.targets.mlir.backends import Job, Result
from covfuzz.targets.mlir.checking import check
from covfuzz.targets.mlir.language.builder import build
from covfuzz.targets.mlir.sweep import sweep

TWO_WRITES = "arg %a[2] %b = insert(1, %a[0]) %c = insert(2, %b[1]) %d = insert(3, %b[1]) return(%c, %d)"
EITHER_COPIES = "arg %a[4] %s = extract_slice(%a[0:2]) %b = insert(1, %a[0]) return(%s, %b)"


class Faulty:
    def __init__(self, backend, before=lambda text: text, after=lambda text: text):
        self.backend, self.before, self.after = backend, before, after

    def apply(self, jobs):
        results = self.backend.apply([job._replace(module=self.before(job.module)) for job in jobs])
        return [result._replace(output=self.after(result.output)) for result in results]


def verdict(backend, program, annotates=False):
    return check(backend, [program], annotates)[0]


def test_different_seeds_change_the_output(iree, program):
    seeded = program(EITHER_COPIES, ", ".join(f"fuzzer {seed}" for seed in range(1, 9)))

    def outputs(all_options):
        return {result.output for result in iree.apply([Job(seeded.mlir, each) for each in all_options])}

    assert len(outputs(seeded.all_options)) > 1
    # It is the heuristic that makes the seed count.
    assert len(outputs(each.replace("analysis-heuristic=fuzzer", "") for each in seeded.all_options)) == 1


def test_a_lost_copy_is_a_wrong_result_with_its_order(iree, program):
    subject = program(TWO_WRITES, "fuzzer 23")
    assert verdict(iree, subject) == Reached()
    finding = verdict(Faulty(iree, after=lambda text: re.sub('.*"memref.copy".*', "", text)), subject)
    assert finding.kind == "wrong-result"
    assert re.search(r"expected \[1, [23]\], found \[\?, [23]\]", finding.details)
    assert "analysis-fuzzer-seed=23" in finding.context["options"]


def test_a_write_to_a_read_only_argument_is_found(iree, program):
    subject = program("arg %a[2] readonly %b = insert(1, %a[0]) return(%b)")
    assert verdict(iree, subject) == Reached()
    finding = verdict(Faulty(iree, before=lambda text: text.replace("= false", "= true")), subject)
    assert finding.summary == "the read-only argument %a is written: [100, 101] becomes [1, 101]"


def test_a_write_to_a_constant_is_found(iree, program):
    def in_place(text):
        constant = re.search(r'(%\d+) = "memref.get_global"', text)[1]
        return re.sub(r'("memref.store"\(%\d+, )%\d+', rf"\1{constant}", text)

    subject = program("arg %a[2] %k = constant([2], 1) %b = insert(1, %k[0]) return()")
    assert verdict(iree, subject) == Reached()
    assert verdict(Faulty(iree, after=in_place), subject).summary.startswith("a constant is written")


def test_unspecified_contents_are_not_compared(iree, program):
    subject = program("arg %a[2] %e = empty([2]) let %b = generic(%e %a into %a) print %e return(%b)")
    defined = "arith.constant dense<5>"
    assert (
        verdict(Faulty(iree, before=lambda text: text.replace("tensor.empty()", defined)), subject)
        == Reached()
    )


def test_names_do_not_clash_with_those_of_constants(iree, program):
    body = "arg %c0[2] %true = insert(1, %c0[0]) %row = select(true, %true, %c0) return(%row)"
    assert verdict(iree, program(body)) == Reached()


def test_a_refusal_is_a_rejection(iree, program):
    rejection = verdict(
        iree, program("arg %a[2] let %r = for 2(%b = %a) { %c = clone(%b) yield(%c) } return(%r)")
    )
    assert isinstance(rejection, Rejected) and "not equivalent" in str(rejection)


def test_a_module_that_mlir_cannot_read_is_our_own_error(iree, program):
    with pytest.raises(HarnessError, match="cannot read"):
        verdict(
            Faulty(iree, before=lambda text: text.replace("tensor.insert", "tensor.nonsense")),
            program(TWO_WRITES),
        )


def test_what_only_the_verifier_refuses_is_invalid_output():
    class Sloppy:
        def apply(self, jobs):
            error = "'memref.cast' op operand #1 has type 'memref<3xi32>'"
            return [
                Result("", error) if job.verifies or job.module == "refused" else Result("ir") for job in jobs
            ]

    refused, invalid = sweep(Sloppy(), [Job("refused", ""), Job("accepted", "")])
    assert isinstance(refused, Result)
    assert invalid.signature == "invalid-output|one-shot-bufferize|'memref.cast' op operand _ has type _"


def test_most_programs_are_accepted_and_few_fail(iree, bufferize, programs):
    verdicts = check(iree, [build(made) for made in programs(bufferize, 200)], annotates=False)
    counts = Counter(map(type, verdicts))
    assert counts[Reached] >= 160 and counts[Finding] <= 6


def test_feedback_tells_a_conflict_from_none(iree, program, monkeypatch):
    monkeypatch.setattr(feedback, "slot", lambda *parts: parts)
    calm, conflicting = (
        verdict(iree, program(f"arg %a[2] %b = insert(1, %a[0]) return({result})"), annotates=True)
        for result in ("%b", "%a")
    )
    assert ("tensor.insert", '"true"', "in", "func.func") in calm - conflicting
    assert ("CONFL-WRITE tensor.insert", "DEF func.func", "READ func.return") in conflicting - calm


def test_a_crash_in_this_process_is_blamed_on_the_pass(iree, bufferize, tree, monkeypatch):
    from iree.compiler.passmanager import PassManager

    monkeypatch.setattr(PassManager, "run", lambda *_: ctypes.string_at(0))
    with Executor(bufferize) as executor:
        [outcome] = executor.check([tree(TWO_WRITES)])
    assert outcome.finding.signature == "crash|one-shot-bufferize|"
