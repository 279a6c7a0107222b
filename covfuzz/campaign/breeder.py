"""Makes the next program: a new one, a mutant, a cross or an edit, in the shares that have lately paid."""

import random
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from covfuzz.grammar import Generator, Mutator, Node, decode
from covfuzz.grammar.editor import Editor
from covfuzz.grammar.verbatim import EDITED, verbatim
from covfuzz.target import Target

_SHARES = {"generate": 0.2, "mutate": 0.6, "cross": 0.2}
_EDITS = 0.25
_MEMORY = 0.999
_MOST_GROWTH = 2
"""A mutant has at most this many times the nodes of a typical new program, unless its parent had more."""
_ATTEMPTS = 4


class Recipe(NamedTuple):
    """How a program was made."""

    way: str
    choices: Any


class Breeder:
    def __init__(
        self, target: Target, rng: random.Random, mutate_bytes: Callable[[bytes], bytes], blind: bool
    ) -> None:
        self._target, self._rng, self._blind = target, rng, blind
        self._grammar = target.language
        self._generator = Generator(self._grammar, rng, target.weights, target.size)
        self._mutator = Mutator(self._generator, mutate_bytes)
        self._editor = Editor(self._grammar, rng, mutate_bytes)
        by_default = 0 if target.repair else _EDITS
        self._edits = 0 if target.takes_tree else by_default if target.edits is None else target.edits
        self._shares = {way: share for way, share in _SHARES.items() if target.generates or way != "generate"}
        self._uses = dict.fromkeys([*_SHARES, "edit"], 50.0)
        self._wins = dict.fromkeys(self._uses, 5.0)
        self._read = lru_cache(1024)(self._read_anew)

    def breed(self, parent: bytes, donor: bytes) -> tuple[Node, Recipe]:
        """A program that has yet to be repaired."""
        odds = [share * (self._wins[way] + 1) / self._uses[way] for way, share in self._shares.items()]
        way = self._rng.choices(list(self._shares), odds)[0]
        program = self._tree(way, parent, donor)
        if self._rng.random() < self._edits or (self._edits and self._read(parent)[1] is None):
            base = self._target.make_valid(program) if self._rng.random() < 0.5 else self._read(parent)[0]
            text = self._editor.edit(self._grammar.print(base), self._grammar.print(self._read(donor)[0]))
            program, way = verbatim(text, EDITED), "edit"
        return program, Recipe(way, self._mutator.take_choices())

    def learn(self, recipe: Recipe, paid: bool) -> None:
        """Say whether a program reached something new. A blind campaign learns nothing from it."""
        paid = paid and not self._blind
        self._uses[recipe.way] = self._uses[recipe.way] * _MEMORY + 1
        self._wins[recipe.way] = self._wins[recipe.way] * _MEMORY + paid
        self._mutator.credit(recipe.choices, paid)

    def _read_anew(self, data: bytes) -> tuple[Node, Node | None]:
        program = decode(self._grammar.start, data)
        return program, None if program.production is EDITED else self._grammar.derivation(program)

    def _tree(self, way: str, parent: bytes, donor: bytes) -> Node:
        is_fresh = way == "generate" or (self._blind and self._target.generates)
        if not is_fresh and (original := self._read(parent)[1]):
            limit = max(_size(original), self._target.size * _MOST_GROWTH)
            for _ in range(_ATTEMPTS):
                tree = original.copy()
                if way == "cross":
                    self._mutator.cross(tree, self._read(donor or parent)[1] or original)
                else:
                    self._mutator.mutate(tree)
                if _size(tree) <= limit:
                    return tree
        return self._generator.program() if self._target.generates else self._read(parent)[0].copy()


def _size(tree: Node) -> int:
    return sum(1 for _ in tree.walk())
