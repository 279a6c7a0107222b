"""Local changes to a tree. Each operator changes one place, and says whether it could."""

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any

from covfuzz.grammar.codec import decode, encode
from covfuzz.grammar.generator import Generator
from covfuzz.grammar.rules import Repeat, Rule, Slot
from covfuzz.grammar.terminal import Terminal
from covfuzz.grammar.tree import Node, Site, copy_of, fits, rebuilt, sites

_Operator = Callable[[Site], bool]
_ATTEMPTS = 12


class Mutator:
    def __init__(self, generator: Generator, mutate_bytes: Callable[[bytes], bytes] | None = None) -> None:
        self._generator, self._rng, self._mutate_bytes = generator, generator.rng, mutate_bytes
        self._donor: list[Site] = []
        self._operators: dict[_Operator, tuple[type, float]] = {
            self._regenerate: (Rule, 3),
            self._switch: (Rule, 3),
            self._wrap: (Rule, 1.5),
            self._unwrap: (Rule, 1),
            self._insert: (Repeat, 4),
            self._delete: (Repeat, 2),
            self._repeat: (Repeat, 1),
            self._swap: (Repeat, 0.7),
            self._retoken: (Terminal, 3),
        }
        if mutate_bytes:
            self._operators[self._rewrite_bytes] = (Rule, 1)
        self._applied: list[_Operator] = []
        self._uses: Counter[_Operator] = Counter()
        self._wins: Counter[_Operator] = Counter()

    def mutate(self, tree: Node) -> None:
        """Apply one operator, or a few, in place."""
        operators = list(self._operators)
        rate = (self._wins.total() + 1) / (self._uses.total() + 1)
        weights = [
            weight * (self._wins[operator] + 8) / (self._uses[operator] * rate + 8)
            for operator, (_, weight) in self._operators.items()
        ]
        for _ in range(self._rng.choice((1, 1, 2, 3))):
            places = sites(tree)
            for operator in self._rng.choices(operators, weights, k=_ATTEMPTS):
                site = self._pick(places, self._operators[operator][0])
                if site and operator(site):
                    self._applied.append(operator)
                    break

    def cross(self, tree: Node, donor: Node) -> None:
        """Put a part of `donor` into `tree`, in the place of a part or as one more item of a list."""
        places, self._donor = sites(tree), sites(donor)
        for _ in range(_ATTEMPTS):
            site = self._pick(places, self._rng.choice((Rule, Repeat, Repeat)))
            if site and self._splice(site):
                return

    def learn(self, paid: bool) -> None:
        """Credit the operators and productions used since the last call."""
        self.credit(self.take_choices(), paid)

    def take_choices(self) -> Any:
        applied, self._applied = self._applied, []
        return applied, self._generator.take_choices()

    def credit(self, choices: Any, paid: bool) -> None:
        applied, chosen = choices
        self._uses.update(applied)
        if paid:
            self._wins.update(applied)
        self._generator.credit(chosen, paid)

    def _pick(self, places: list[Site], kind: type) -> Site | None:
        """Each kind of slot is as likely as the next, so that leaves do not crowd out statements."""
        by_slot: defaultdict[Slot, list[Site]] = defaultdict(list)
        for site in places:
            if type(site.slot) is kind and not site.owner.defines:
                by_slot[site.slot].append(site)
        return self._rng.choice(self._rng.choice(list(by_slot.values()))) if by_slot else None

    def _new(self, slot: Slot) -> Any:
        return self._generator.generate(slot, self._generator.size * self._rng.uniform(0.1, 0.6))

    def _may_grow(self, site: Site) -> bool:
        assert isinstance(site.slot, Repeat)
        odds = self._generator.repeat_odds(site.slot)
        return len(site.value) < site.slot.high and self._rng.random() < odds

    def _add_item(self, site: Site, item: Any) -> bool:
        site.value.insert(self._rng.randint(0, len(site.value)), item)
        return True

    def _regenerate(self, site: Site) -> bool:
        old = site.value
        site.put(self._new(site.slot))
        return not old.production.defines and site.value != old

    def _switch(self, site: Site) -> bool:
        """Another production, keeping the children that fit it."""
        assert isinstance(site.slot, Rule)
        production = self._generator.choose(site.slot)
        if production is site.value.production:
            return False
        site.put(rebuilt(production, site.value.children, self._new))
        return True

    def _wrap(self, site: Site) -> bool:
        """A new node, with the old one somewhere inside it."""
        wrapper = self._new(site.slot)
        inside = [inner for inner in sites(wrapper) if fits(site.value, inner.slot)]
        if inside:
            self._rng.choice(inside).put(site.value)
            site.put(wrapper)
        return bool(inside)

    def _unwrap(self, site: Site) -> bool:
        inside = [inner.value for inner in sites(site.value) if fits(inner.value, site.slot)]
        if inside:
            site.put(self._rng.choice(inside))
        return bool(inside)

    def _insert(self, site: Site) -> bool:
        assert isinstance(site.slot, Repeat)
        return self._may_grow(site) and self._add_item(site, self._new(site.slot.item))

    def _delete(self, site: Site) -> bool:
        assert isinstance(site.slot, Repeat)
        if len(site.value) <= site.slot.low:
            return False
        del site.value[self._rng.randrange(len(site.value))]
        return True

    def _repeat(self, site: Site) -> bool:
        items = site.value
        return bool(items) and self._may_grow(site) and self._add_item(site, copy_of(self._rng.choice(items)))

    def _swap(self, site: Site) -> bool:
        items = site.value
        if len(items) < 2:
            return False
        first, second = self._rng.sample(range(len(items)), 2)
        items[first], items[second] = items[second], items[first]
        return True

    def _retoken(self, site: Site) -> bool:
        assert isinstance(site.slot, Terminal)
        old = site.value
        text = site.slot.sample(self._rng.randrange)
        if old.isdecimal() and self._rng.random() < 0.6:
            text = str(self._rng.choice((int(old) + 1, int(old) - 1, int(old) * 2, int(old) // 2)))
        if site.slot.accepts(text):
            site.put(text)
        return bool(site.value != old)

    def _rewrite_bytes(self, site: Site) -> bool:
        """Mutate the bytes of one subtree, so that the choices outside it do not shift."""
        assert self._mutate_bytes
        node = decode(site.slot, self._mutate_bytes(encode(site.slot, site.value)))
        if node == site.value or not self._generator.allows(site.slot, node):
            return False
        names = {old.children[0] for old in site.value.walk() if old.production.defines}
        for part in node.walk():
            if part.production.defines and part.children[0] not in names:
                part.children[0] = self._generator.name(part.production)
        site.put(node)
        return True

    def _splice(self, site: Site) -> bool:
        slot = site.slot.item if isinstance(site.slot, Repeat) else site.slot
        parts = [part.value for part in self._donor if fits(part.value, slot) and part.value != site.value]
        if not parts:
            return False
        part = copy_of(self._rng.choice(parts))
        if isinstance(site.slot, Repeat):
            return self._may_grow(site) and self._add_item(site, part)
        site.put(part)
        return True
