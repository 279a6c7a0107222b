import random

import pytest

from covfuzz import Rejected
from covfuzz.grammar import Generator, Mutator, first_unbound
from covfuzz.targets import load_target
from covfuzz.targets.sdfg.language import reference
from covfuzz.targets.sdfg.language.arithmetic import Undefined
from covfuzz.targets.sdfg.language.syntax import GRAMMAR, Program
from covfuzz.targets.sdfg.repair import require_well_formed
from covfuzz.targets.sdfg.repair.observing import observe_dead_values

ARRAYS = "sdfg 1\nsymbol N i32 = 4\narray A f64[N]\narray B f64[N]\ntemp T f64[N]\n"


def mutants(target, count):
    generator = Generator(GRAMMAR, random.Random(0), target.weights, target.size)
    mutator = Mutator(generator)
    for number in range(count):
        if number % 5 == 0:
            tree = generator.program()
        mutator.mutate(tree)
        mutator.learn(paid=False)
        yield target.make_valid(tree)


@pytest.mark.parametrize("name", ["validate", "transform"])
def test_a_repaired_program_is_bound_stays_as_it_is_and_parses_back(name):
    for tree in mutants(load_target(name), 200):
        assert first_unbound(GRAMMAR, tree) is None
        require_well_formed(tree)
        assert GRAMMAR.parse(GRAMMAR.print(tree)) == tree


def test_repaired_programs_are_in_bounds_initialized_and_free_of_races():
    defined = 0
    for tree in mutants(load_target("compile"), 500):
        try:
            forwards, backwards = (reference.run(Program.of(tree), 2, way) for way in (False, True))
        except Undefined as error:
            assert not any(
                cause in str(error) for cause in ("bounds", "before it is written", "uninitialized")
            )
            continue
        defined += 1
        assert all((forwards.expected[name] == backwards.expected[name]).all() for name in forwards.expected)
    assert defined > 425


def test_observed_programs_stay_well_formed():
    for tree in mutants(load_target("simplify"), 150):
        observe_dead_values(tree)
        require_well_formed(GRAMMAR.parse(GRAMMAR.print(tree)))


@pytest.mark.parametrize("blocks", ["let x = {}", "for i in 0:{} {{ }}", "if N > {} {{ }}"])
def test_control_flow_that_did_nothing_shows_in_the_results(blocks):
    results = []
    for value in (2, 9):
        observe_dead_values(tree := GRAMMAR.parse(ARRAYS + blocks.format(value)))
        results.append(
            {name: list(data) for name, data in reference.run(Program.of(tree), 0).expected.items()}
        )
    assert results[0] != results[1]


@pytest.mark.parametrize("update", ["for i in 0:2 { set i = 3 }", "point B = A"])
def test_an_update_gets_something_to_update(update):
    tree = load_target("simplify").make_valid(GRAMMAR.parse(ARRAYS + update))
    assert {"set", "point"} & {node.kind for node in tree.walk()}


def test_every_production_is_generated():
    seen = set()
    for name in ("validate", "transform", "roundtrip", "compile"):
        target = load_target(name)
        generator = Generator(GRAMMAR, random.Random(0), target.weights, target.size)
        for _ in range(4000 if name == "validate" else 600):
            seen.update(node.production for node in generator.program().walk())
            generator.learn(paid=False)
    assert set(GRAMMAR.productions) - seen == set()


@pytest.mark.parametrize(
    "blocks",
    [
        "state { map i in 1:N - 1 { B[i] = A[i - 1] + A[i + 1] } }",
        "state { map i in 0:N { A[i] = A[i] * 2 } }",
        "state { map i in 0:N { map j in 0:i + 1 { B[i] += A[j] } } }",
        "for i in 0:N { state { T[i] = 1 } } state { copy T -> A }",
        "if A[0] > 0 { state { copy A -> T } } else { state { copy A -> T } } state { B[0] = T[1] }",
    ],
)
def test_sound_programs_are_left_alone(blocks):
    tree = GRAMMAR.parse(ARRAYS + blocks)
    assert load_target("compile").make_valid(tree.copy()) == tree


@pytest.mark.parametrize(
    "blocks",
    [
        "state { A[N] = 1 }",
        "state { A[4] = 1 }",
        "state { map i in 0:N { B[0] = A[i] } }",
        "state { map i in 1:N { A[i] = A[i - 1] } }",
        "state { B[0] = T[0] }",
        "if A[0] > 0 { state { T[0] = 1 } } state { B[0] = T[0] }",
        "state { copy A[0:2] -> B[0:3] }",
        "state { map i in 0:2 { view V = A[i:i + 3] V[2 - i] = i } }",
    ],
)
def test_unsound_programs_are_refused_with_the_change_they_need(blocks):
    with pytest.raises(Rejected, match="not well formed; repair would change it: "):
        require_well_formed(GRAMMAR.parse(ARRAYS + blocks))
