"""Variants of the `shuffle` target for `shuffle_speed.py`."""

import os
import time
from itertools import count
from pathlib import Path

from covfuzz.grammar import Node
from covfuzz.targets.shuffle.repair import INPUT_KINDS, Wish, repair_types
from covfuzz.targets.shuffle.target import shuffle
from covfuzz.targets.shuffle.vectors import read_type

_SAMPLE_ONE_IN = 100
_bred = count(1)
_samples = Path(os.environ.get("SHUFFLE_SAMPLES", "samples")).absolute()

full = shuffle()
"""The built-in target, which also saves a sample of the programs that the campaign breeds."""


def _sample_and_run(program: Node) -> None:
    if next(_bred) % _SAMPLE_ONE_IN == 0:
        (_samples / f"{time.time_ns()}.shuffle").write_text(full.language.print(program))
    full.run(program)


full.explore = _sample_and_run

plain = shuffle()
"""The plain shuffle-and-select subset: register arguments of one type with 2 to 64 lanes, arbitrary masks
with a few undefined lanes, and merge or zero selects. CPUs and optimization levels stay as they are."""

_LEFT_OUT = """
store store_aligned store_lane load load_aligned freeze bitcast cast compare insert arithmetic
computed_condition poison ones undef uniform varied i1 f16 bf16 odd_integer v1024
doubled halved quadrupled quartered exactly
identity splat blend rotate shift part reverse unpack_low unpack_high interleave stride repeat spread graft
commuted single wide grouped set_lane swap_lanes poison_run poison_rest poison_where
"""
plain.weights = {**plain.weights, **dict.fromkeys(_LEFT_OUT.split(), 0), "counted": 6, "operation": 0.9}


def _keep_plain(program: Node) -> None:
    """Undo what the shortest completions bring in, and give every value the first input's type."""
    grammar = plain.language
    for node in program.walk():
        if node.kind in INPUT_KINDS:
            node.become(grammar.node("arg", *node.children))
    first = read_type(*next(node for node in program.walk() if node.kind == "arg").children)
    repair_types(grammar, program, Wish(first.element, max(first.lanes, 2)))


plain.repair = _keep_plain
