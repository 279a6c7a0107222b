"""Local changes to a tree. Each operator changes one place, and says whether it could."""

from bisect import bisect
from collections.abc import Callable
from itertools import accumulate
from math import ceil, floor, inf
from typing import Any

from covfuzz.grammar.codec import TooDeep, decode, encode
from covfuzz.grammar.generator import Generator
from covfuzz.grammar.payoffs import Payoffs
from covfuzz.grammar.places import Indexed, opened
from covfuzz.grammar.rules import Production, Repeat, Rule, Slot, item_of
from covfuzz.grammar.terminal import Terminal
from covfuzz.grammar.tree import Node, Site, copy_of, fits, nodes_of, rebuilt, sites

_ATTEMPTS = 12
_STACKED = (1, 1, 2, 3)
_STACKED_IF_SMALL = (1, 1, 1, 1, 2)
_SMALL = 40
"""Three changes would leave little of a parent with fewer nodes than this."""
_REWEIGH_EVERY = 64
_LONGEST_NUMBER = 100


Choices = tuple[list[int], set[Production]]
"""The operators and the productions that went into one program."""


class Mutator:
    def __init__(self, generator: Generator, mutate_bytes: Callable[[bytes], bytes] | None = None) -> None:
        self._generator, self._mutate_bytes = generator, mutate_bytes
        self._draw = generator.rng.random
        # Each with the kind of slot that it takes, the fewest items or children there, and its weight.
        self._operators: list[tuple[Callable[[Site], bool], type, int, float]] = [
            (self._regenerate, Rule, 0, 3),
            (self._switch, Rule, 0, 3),
            (self._wrap, Rule, 0, 1.5),
            (self._unwrap, Rule, 1, 1),
            (self._insert, Repeat, 0, 4),
            (self._delete, Repeat, 1, 2),
            (self._repeat, Repeat, 1, 1),
            (self._swap, Repeat, 2, 0.7),
            (self._retoken, Terminal, 0, 3),
        ]
        if mutate_bytes:
            self._operators.append((self._rewrite_bytes, Rule, 0, 1))
        self._applied: list[int] = []
        self._payoffs = Payoffs()
        self._credits = 0
        self._root_has_choice = len(generator.grammar.start.productions) > 1
        self._odds = self._weighed()
        self.growth = 0.0
        """The latest mutant has at most this many nodes more than its parent."""

    def mutant(self, parent: Indexed) -> Node:
        """After one operator, or a few. It shares with its parent all that is unchanged."""
        draw, odds, self.growth = self._draw, self._odds, 0
        tree = Node(parent.tree.production, parent.tree.children[:])
        if self._root_has_choice and draw() * (parent.size + 8) < 2:
            return self._new_root(tree)
        counts = _STACKED_IF_SMALL if parent.size < _SMALL else _STACKED
        for _ in range(counts[floor(draw() * len(counts))] * ceil(self._generator.scale**0.5)):
            for _ in range(_ATTEMPTS):
                number = bisect(odds, draw() * odds[-1])
                operator, kind, fewest, _ = self._operators[number]
                place = parent.pick(kind, draw)
                if place and place[-1] >= fewest and (site := opened(tree, place)) and operator(site):
                    self._applied.append(number)
                    break
        return tree

    def crossed(self, parent: Indexed, donor: Indexed) -> Node:
        """With a part of `donor` in the place of a part, or as one more item of a list."""
        tree, self.growth = Node(parent.tree.production, parent.tree.children[:]), 0
        for _ in range(ceil(self._generator.scale**0.5)):
            self.growth += donor.size
            for _ in range(_ATTEMPTS):
                place = parent.pick(self._any((Rule, Repeat, Repeat)), self._draw)
                if place and (site := opened(tree, place)) and self._splice(site, donor):
                    break
        return tree

    def mutate(self, tree: Node) -> None:
        tree.become(self.mutant(Indexed(tree)))

    def learn(self, paid: bool) -> None:
        """Credit the operators and productions used since the last call."""
        self.credit(self.take_choices(), paid)

    def take_choices(self) -> Choices:
        applied, self._applied = self._applied, []
        return applied, self._generator.take_choices()

    def credit(self, choices: Choices, gain: float, cost: float = 1.0) -> None:
        operators, productions = choices
        if operators:
            self._payoffs.credit(operators, gain, cost)
        self._generator.credit(productions, gain, cost)
        self._credits += 1
        if self._credits % _REWEIGH_EVERY == 0:
            self._odds = self._weighed()

    def _weighed(self) -> list[float]:
        bias = self._payoffs.bias
        return list(accumulate(weight * bias(number) for number, (*_, weight) in enumerate(self._operators)))

    def _any(self, values: Any) -> Any:
        return values[floor(self._draw() * len(values))]

    def _new(self, slot: Slot) -> Any:
        generator = self._generator
        value = generator.generate(slot, generator.size * generator.scale * (0.1 + 0.5 * self._draw()))
        self.growth += len(generator.made)
        return value

    def _new_root(self, tree: Node) -> Node:
        """No place holds the root, though the start rule may have a choice to make."""
        holder = [tree]
        operator = self._any((self._switch, self._wrap, self._unwrap))
        operator(Site(holder, 0, self._generator.grammar.start, tree.production))
        return holder[0]

    def _may_grow(self, site: Site) -> bool:
        slot: Any = site.slot
        return bool(len(site.value) < slot.high and self._draw() < self._generator.odds.of_list[slot])

    def _add_item(self, site: Site, item: Any) -> bool:
        items = site.value
        items.insert(floor(self._draw() * (len(items) + 1)), item)
        return True

    def _regenerate(self, site: Site) -> bool:
        old = site.value
        site.put(new := self._new(site.slot))
        return not old.production.defines and (new.production is not old.production or new != old)

    def _switch(self, site: Site) -> bool:
        """Another production, keeping the children that fit it."""
        assert isinstance(site.slot, Rule)
        old, production = site.value, self._generator.choose(site.slot)
        if production is old.production:
            return False
        site.put(rebuilt(production, old.children, self._new))
        return True

    def _wrap(self, site: Site) -> bool:
        """A new node, with the old one somewhere inside it."""
        assert isinstance(site.slot, Rule)
        production = self._generator.choose(site.slot)
        if production.is_leaf:
            return False
        old, wrapper = site.value, rebuilt(production, [], self._new)
        inside = [s for s in sites(wrapper) if type(s.slot) is Rule and old.production in s.slot.index]
        if inside:
            self._any(inside).put(old)
            site.put(wrapper)
        return bool(inside)

    def _unwrap(self, site: Site) -> bool:
        assert isinstance(site.slot, Rule)
        inside = [inner for inner in nodes_of(site.value) if inner.production in site.slot.index][1:]
        if inside:
            site.put(self._any(inside))
        return bool(inside)

    def _insert(self, site: Site) -> bool:
        return self._may_grow(site) and self._add_item(site, self._new(item_of(site.slot)))

    def _delete(self, site: Site) -> bool:
        assert isinstance(site.slot, Repeat)
        items = site.value
        if len(items) <= site.slot.low:
            return False
        del items[floor(self._draw() * len(items))]
        return True

    def _repeat(self, site: Site) -> bool:
        if not (site.value and self._may_grow(site)):
            return False
        self.growth = inf
        return self._add_item(site, copy_of(self._any(site.value)))

    def _swap(self, site: Site) -> bool:
        items = site.value
        if len(items) < 2:
            return False
        first = floor(self._draw() * len(items))
        second = first - 1 - floor(self._draw() * (len(items) - 1))
        items[first], items[second] = items[second], items[first]
        return True

    def _retoken(self, site: Site) -> bool:
        terminal, old, draw = site.slot, site.value, self._draw()
        assert isinstance(terminal, Terminal)
        if self._generator.weights.get(terminal.name) == 0:
            return False
        text = near = self._new(terminal)
        if draw < 0.6 and old.isdecimal() and len(old) < _LONGEST_NUMBER:
            near = str(self._any((int(old) + 1, int(old) - 1, int(old) * 2, int(old) // 2)))
        elif draw < 0.3:
            # Part old and part new, so that a token can grow step by step.
            near = old[: floor(self._draw() * len(old)) + 1] + text[floor(self._draw() * len(text)) :]
        if near is not text and terminal.accepts(near):
            text = near
        site.put(text)
        return bool(text != old)

    def _rewrite_bytes(self, site: Site) -> bool:
        """Mutate the bytes of one subtree, so that the choices outside it do not shift."""
        assert self._mutate_bytes
        try:
            node = decode(site.slot, self._mutate_bytes(encode(site.slot, site.value)))
        except TooDeep:
            return False
        if node == site.value or not (fits(node, site.slot) and self._generator.allows(site.slot, node)):
            return False
        names = {old.children[0] for old in site.value.walk() if old.production.defines}
        for part in node.walk():
            if part.production.defines and part.children[0] not in names:
                part.children[0] = self._generator.name(part.production)
        site.put(node)
        self.growth = inf
        return True

    def _splice(self, site: Site, donor: Indexed) -> bool:
        rule = item_of(site.slot)
        if not isinstance(rule, Rule):
            return False
        groups = [nodes for production, nodes in donor.nodes.items() if production in rule.index]
        if not groups:
            return False
        [nodes] = self._generator.rng.choices(groups, list(map(len, groups)))
        part = self._any(nodes)
        if isinstance(site.slot, Repeat):
            return self._may_grow(site) and self._add_item(site, copy_of(part))
        if part == site.value:
            return False
        site.put(copy_of(part))
        return True
