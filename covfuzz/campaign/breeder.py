"""Makes the next program: a new one, a mutant or a cross, in the proportions that have lately paid."""

import random
from collections.abc import Callable

from covfuzz.grammar import Generator, Mutator, Node, decode
from covfuzz.target import Target

_SHARES = {"generate": 0.2, "mutate": 0.6, "cross": 0.2}
_MEMORY = 0.999
_MOST_GROWTH = 2
"""A mutant has at most this many times the nodes of a typical new program, unless its parent had more."""
_ATTEMPTS = 4


class Breeder:
    def __init__(
        self, target: Target, rng: random.Random, mutate_bytes: Callable[[bytes], bytes], blind: bool
    ) -> None:
        self._target, self._rng, self._blind = target, rng, blind
        self._generator = Generator(target.language, rng, target.weights, target.size)
        self._mutator = Mutator(self._generator, mutate_bytes)
        self._way = "generate"
        self._uses = dict.fromkeys(_SHARES, 50.0)
        self._wins = dict.fromkeys(_SHARES, 5.0)

    def breed(self, parent: bytes, donor: bytes) -> Node:
        """A tree that has yet to be repaired."""
        odds = [share * (self._wins[way] + 1) / self._uses[way] for way, share in _SHARES.items()]
        self._way = self._rng.choices(list(_SHARES), odds)[0]
        start = self._target.language.start
        for _ in range(0 if self._blind or self._way == "generate" else _ATTEMPTS):
            tree: Node = decode(start, parent)
            limit = max(_size(tree), self._target.size * _MOST_GROWTH)
            if self._way == "cross":
                self._mutator.cross(tree, decode(start, donor))
            else:
                self._mutator.mutate(tree)
            if _size(tree) <= limit:
                return tree
        return self._generator.program()

    def learn(self, paid: bool) -> None:
        """Say whether the last program reached something new. A blind campaign learns nothing from it."""
        paid = paid and not self._blind
        self._uses[self._way] = self._uses[self._way] * _MEMORY + 1
        self._wins[self._way] = self._wins[self._way] * _MEMORY + paid
        self._mutator.learn(paid)


def _size(tree: Node) -> int:
    return sum(1 for _ in tree.walk())
