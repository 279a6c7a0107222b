"""Programs built around one production, for those that chance seldom reaches."""

from collections import defaultdict
from typing import Any, NamedTuple

from covfuzz.grammar.generator import Generator
from covfuzz.grammar.rules import Production, Repeat, Rule, Slot, item_of
from covfuzz.grammar.tree import MAX_DEPTH, Node

_DETOUR = 0.15
"""The chance of any way up, in place of a shortest one."""


class _Holder(NamedTuple):
    distance: int
    production: Production
    position: int


def is_optional(slot: Slot) -> bool:
    return isinstance(slot, Repeat) and slot.low < slot.high and bool(slot.low == 0 or slot.separator)


class Aimer:
    def __init__(self, generator: Generator) -> None:
        self._generator, self._rng, self._start = generator, generator.rng, generator.grammar.start
        self._distances = dict.fromkeys(self._start.productions, 0)
        self._holders: dict[Production, list[_Holder]] = defaultdict(list)
        """Where each production can stand, the nearest to the root first."""
        queue = list(self._distances)
        for outer in queue:
            for position, slot in enumerate(outer.slots):
                if isinstance(rule := item_of(slot), Rule) and getattr(slot, "high", True):
                    for inner in rule.productions:
                        self._holders[inner].append(_Holder(self._distances[outer], outer, position))
                        if inner not in self._distances:
                            self._distances[inner] = self._distances[outer] + 1
                            queue.append(inner)
        self.goals = [goal for goal, distance in self._distances.items() if distance < MAX_DEPTH // 3]

    def program(self, goal: Production, variant: int, budget: float) -> Node:
        """The bits of `variant` say which of the goal's optional parts are there."""
        node = self._filled(goal, budget)
        for position, slot in enumerate(goal.slots):
            if isinstance(slot, Repeat) and is_optional(slot):
                variant, is_there = divmod(variant, 2)
                items = node.children[position]
                if not is_there:
                    del items[slot.low :]
                elif len(items) == slot.low:
                    items.append(self._generator.generate(slot.item, budget / 4))
        detours = 2
        while distance := self._distances[node.production]:
            holders = self._holders[node.production]
            if detours and self._rng.random() < _DETOUR:
                detours -= 1
                holders = [holder for holder in holders if holder.distance < MAX_DEPTH // 3]
            else:
                holders = [holder for holder in holders if holder.distance < distance]
            node = self._around(node, self._rng.choice(holders), budget)
        return node

    def _filled(self, production: Production, budget: float, skipped: int = -1) -> Node:
        if production.defines:
            return Node(production, [self._generator.name(production)])
        share = budget / (len(production.slots) + 1)
        return Node(
            production,
            [
                None if position == skipped else self._generator.generate(slot, share)
                for position, slot in enumerate(production.slots)
            ],
        )

    def _around(self, inner: Node, holder: _Holder, budget: float) -> Node:
        slot = holder.production.slots[holder.position]
        node = self._filled(holder.production, budget / 2, holder.position)
        value: Any = inner
        if isinstance(slot, Repeat):
            has_company = slot.low > 1 or (budget > 1 and not holder.distance)
            value = self._generator.generate(slot, budget / 4) if has_company else []
            place = self._rng.randrange(len(value) or 1)
            value[place : place + 1] = [inner]
        node.children[holder.position] = value
        return node
