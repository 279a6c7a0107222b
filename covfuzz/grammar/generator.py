"""New trees, by weighted choices that vary over time."""

import random
from bisect import bisect
from collections import Counter
from collections.abc import Mapping
from itertools import accumulate
from typing import Any

from covfuzz.grammar.grammar import Grammar
from covfuzz.grammar.rules import Production, Repeat, Rule, Slot
from covfuzz.grammar.terminal import Terminal
from covfuzz.grammar.tree import Node

_OVERDRAFT = 1.5
_SHALLOW = 16
"""Down to this depth, a part may overdraw its share of the budget, so that it is not left empty."""
_ROOT = 2
_DEEPEST = 40
_NAME_POOL = 3
_SWARM_LENGTH = 16
_SWARM_FACTORS = (0.15, 1.0, 1.0, 1.0, 1.0, 3.0)


class Generator:
    def __init__(
        self, grammar: Grammar, rng: random.Random, weights: Mapping[str, float] | None = None, size: int = 60
    ) -> None:
        self.grammar, self.rng, self.size = grammar, rng, size
        self._weights = weights or {}
        self._odds = {rule: self._base_odds(rule) for rule in grammar.rules.values()}
        self._swarm: dict[Rule, list[float]] = {}
        self._made = 0
        self._ceiling = 0.0
        self._attempts = 0
        self._successes = 0
        self._chosen: list[Production] = []
        self._uses: Counter[Production] = Counter()
        self._wins: Counter[Production] = Counter()

    def program(self) -> Node:
        tree: Node = self.generate(self.grammar.start, self.size * 2 ** self.rng.uniform(-1, 1))
        return tree

    def generate(self, slot: Slot, budget: float) -> Any:
        """A value for the slot, of about `budget` nodes at most."""
        self._made, self._ceiling = 0, budget * _OVERDRAFT
        return self._generate(slot, budget, 0)

    def choose(self, rule: Rule) -> Production:
        if len(rule.productions) == 1:
            return rule.productions[0]
        cumulative = self._swarm.get(rule) or self._draw_swarm(rule)
        if not cumulative[-1]:
            return rule.shortest
        production = rule.productions[bisect(cumulative, self.rng.random() * cumulative[-1])]
        self._chosen.append(production)
        return production

    def name(self, definition: Production) -> str:
        return self.rng.choice(definition.names[:_NAME_POOL])

    def repeat_odds(self, repeat: Repeat) -> float:
        return self._weights.get(repeat.item.name, 1.0)

    def allows(self, slot: Slot, value: Any) -> bool:
        """Whether the value keeps away from all that has the weight 0."""
        if isinstance(slot, Repeat):
            is_wanted = len(value) <= slot.low or self.repeat_odds(slot) > 0
            return is_wanted and all(self.allows(slot.item, item) for item in value)
        if isinstance(slot, Rule):
            is_wanted = self._odds[slot][value.production] > 0
            return is_wanted and all(map(self.allows, value.production.slots, value.children))
        return True

    def learn(self, paid: bool) -> None:
        """Credit the productions chosen since the last call, and now and then draw new weights."""
        self.credit(self.take_choices(), paid)

    def take_choices(self) -> set[Production]:
        chosen, self._chosen = set(self._chosen), []
        return chosen

    def credit(self, chosen: set[Production], paid: bool) -> None:
        self._uses.update(chosen)
        if paid:
            self._wins.update(chosen)
        self._successes += paid
        self._attempts += 1
        if self._attempts % _SWARM_LENGTH == 0:
            self._swarm.clear()

    def _generate(self, slot: Any, limit: float, depth: int) -> Any:
        rng, kind = self.rng, type(slot)
        if kind is Terminal:
            return slot.sample(rng.randrange)
        if kind is Repeat:
            return self._items(slot, limit, depth)
        production = self.choose(slot)
        is_spent = self._made > self._ceiling or (self._made > limit and depth > _SHALLOW)
        if depth > _DEEPEST or (is_spent and production.min_size > slot.min_size + 1):
            production = slot.shortest
        self._made += 1
        if production.defines:
            return Node(production, [self.name(production)])
        # Recursion that the budget no longer covers must die out quickly.
        depth += 1 if self._made <= limit else 3
        return Node(production, [self._generate(child, limit, depth) for child in production.slots])

    def _items(self, repeat: Repeat, limit: float, depth: int) -> list[Any]:
        rng, odds = self.rng, self.repeat_odds(repeat)
        count = repeat.low
        if odds > 1 and repeat.high > repeat.low + 1:
            # The same mean as below, but a list that is meant to be long is seldom empty.
            count += int(rng.gammavariate(odds**1.5, odds**-0.5) + 0.5)
        else:
            while count < repeat.high and rng.random() * (1 + odds) < odds:
                count += 1
        # The root's own lists keep their odds of a first item, however much came before them.
        certain = max(repeat.low, depth < (_SHALLOW if self._made < self._ceiling else _ROOT))
        stop = self._ceiling if depth < _SHALLOW else limit
        items: list[Any] = []
        while len(items) < min(count, repeat.high) and (len(items) < certain or self._made < stop):
            share = min(rng.uniform(1, 2) / (count - len(items)), 1) * (limit - self._made)
            items.append(self._generate(repeat.item, self._made + share, depth))
        return items

    def _base_odds(self, rule: Rule, outer: tuple[Rule, ...] = ()) -> dict[Production, float]:
        """A rule that stands as an alternative shares that alternative's odds among its own."""
        odds = dict.fromkeys(rule.productions, 0.0)
        for alternative in rule.alternatives:
            if isinstance(alternative, Production):
                by_kind = self._weights.get(alternative.kind, 1.0) if alternative.kind != rule.name else 1.0
                odds[alternative] += self._weights.get(repr(alternative), by_kind)
            elif alternative not in outer:
                inner = self._base_odds(alternative, (*outer, rule))
                scale = self._weights.get(alternative.name, 1.0) / (sum(inner.values()) or 1)
                for production, weight in inner.items():
                    odds[production] += weight * scale
        return odds

    def _draw_swarm(self, rule: Rule) -> list[float]:
        weights = (
            odds * self.rng.choice(_SWARM_FACTORS) * self._payoff(production)
            for production, odds in self._odds[rule].items()
        )
        cumulative = self._swarm[rule] = list(accumulate(weights))
        return cumulative

    def _payoff(self, production: Production) -> float:
        expected = self._uses[production] * self._successes / max(self._attempts, 1)
        return min(max((self._wins[production] + 4) / (expected + 4), 0.5), 2.0)
