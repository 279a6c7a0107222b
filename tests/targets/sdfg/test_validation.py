import random

import dace
import pytest

from covfuzz import Finding, Rejected
from covfuzz.grammar import Generator, Mutator
from covfuzz.targets import load_target
from covfuzz.targets.sdfg import versions
from covfuzz.targets.sdfg.faults.rules import RULES
from covfuzz.targets.sdfg.language.syntax import GRAMMAR

TARGET = load_target("validate")
PROGRAM = """sdfg 1
array A f64[4]
array B f64[4]
let x = 1
state { copy A -> B[0:4] }
state { B[0] = A[x] }
"""
# Each is source that sets `replacement`, to stand in for the validation of a tasklet.
PLANTED = {
    "crash": "replacement = lambda node, sdfg, state: node.no_such_attribute",
    "false-rejection": "def replacement(node, sdfg, _): raise dace.sdfg.InvalidSDFGError('No', sdfg, None)",
    "invalid-output": "replacement = lambda node, sdfg, state: setattr(node, 'label', node.label + 'x')",
    "missed-fault": "replacement = lambda node, sdfg, state: None",
}


@pytest.mark.parametrize("kind", PLANTED)
def test_each_oracle_fires_on_a_planted_fault_and_so_does_its_reproducer(kind, verdict, reproduces):
    program = PROGRAM + "fault tasklet_name" * (kind == "missed-fault")
    assert not isinstance(verdict(TARGET, program), Finding)
    variables = {"dace": dace}
    exec(PLANTED[kind], variables)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dace.nodes.Tasklet, "validate", variables["replacement"])
        finding = verdict(TARGET, program)
    assert (finding.kind, finding.culprit) == (kind, "validate")
    planting = f"import dace\n{PLANTED[kind]}\ndace.nodes.Tasklet.validate = replacement"
    assert reproduces(TARGET, program, finding, planting)
    assert not reproduces(TARGET, program, finding)


@pytest.mark.skipif(not versions.NESTED_NEEDS_INTEGRATION, reason="DaCe 1 does not integrate")
def test_a_rejection_is_blamed_on_integration_only_if_that_broke_the_graph(verdict, monkeypatch):
    program = PROGRAM + "state { nested(array C = A[1:3]) { state { C[0] = 1 } } }"
    assert verdict(TARGET, program) is None
    with monkeypatch.context() as patch:
        patch.setattr(dace.nodes.NestedSDFG, "integrate_into_parent", lambda node: None)
        finding = verdict(TARGET, program)
    assert (finding.kind, finding.culprit) == ("invalid-output", "integrate_into_parent")
    exec(PLANTED["false-rejection"], variables := {"dace": dace})
    monkeypatch.setattr(dace.nodes.Tasklet, "validate", variables["replacement"])
    finding = verdict(TARGET, program)
    assert (finding.kind, finding.culprit) == ("false-rejection", "validate")


def test_a_crash_while_printing_the_error_is_found(verdict, monkeypatch):
    monkeypatch.setattr(dace.sdfg.InvalidSDFGNodeError, "__str__", lambda error: [][0])
    assert verdict(TARGET, PROGRAM + "fault isolated_node").summary.startswith(
        "printing the rejection raised"
    )


def test_a_verdict_that_changes_is_found(verdict, monkeypatch):
    calls = []

    def reject_second(node, sdfg, state):
        calls.append(node)
        if len(calls) > 1:
            raise dace.sdfg.InvalidSDFGError("No", sdfg, None)

    monkeypatch.setattr(dace.nodes.Tasklet, "validate", reject_second)
    assert verdict(TARGET, PROGRAM).site == "verdict"


def test_the_grammar_lists_every_rule():
    assert [production.kind for production in GRAMMAR.rules["rule"].productions] == list(RULES)


@pytest.mark.parametrize("name", [n for n, rule in RULES.items() if rule.is_certain])
def test_a_certain_fault_is_rejected(verdict, name):
    outcome = verdict(TARGET, f"{PROGRAM}fault {name}")
    if name in versions.RULES_NOT_ENFORCED:
        assert outcome is None
    elif isinstance(outcome, Finding):
        # On a few faults the validator crashes, which is no acceptance either.
        assert outcome.kind == "crash"
    else:
        assert isinstance(outcome, Rejected), outcome
        assert "API refused" not in str(outcome)


def test_most_programs_without_a_fault_are_accepted_fresh_and_mutated(verdict):
    generator = Generator(GRAMMAR, random.Random(0), {**TARGET.weights, "fault": 0}, TARGET.size)
    mutator, fresh, mutated = Mutator(generator), [], []
    for _ in range(60):
        tree = TARGET.make_valid(generator.program())
        fresh.append(verdict(TARGET, tree))
        for _ in range(20):
            mutator.mutate(tree)
            TARGET.make_valid(tree)
        mutated.append(verdict(TARGET, tree))
        mutator.learn(paid=False)
    assert fresh.count(None) >= 54
    assert mutated.count(None) >= 54


def test_a_quarter_of_programs_have_a_fault(programs):
    assert 80 < sum(bool(tree.children[-1]) for tree in programs(TARGET, 400)) < 120


def test_lowered_programs_load(covfuzz, folder):
    covfuzz("gen", "compile", "-n", 3, "--lowered", "--out", "graphs", "--seed", 1)
    graphs = [dace.SDFG.from_file(str(path)) for path in (folder / "graphs").glob("*.sdfg")]
    assert [graph.name for graph in graphs] == ["program"] * 3
