"""New programs that the grammar's own parser reads back as they were meant.

A derivation need not be one: two of its tokens may run together whatever stands between them, a lexer may
prefer another terminal, or the parser may have settled a conflict the other way.
"""

from collections import Counter
from typing import Any

from covfuzz.grammar.aiming import Aimer, is_optional
from covfuzz.grammar.generator import Generator
from covfuzz.grammar.rules import Production, Repeat
from covfuzz.grammar.tree import Node, Site

_MENDS = 24
_ATTEMPTS = 6
_REDRAWS = 4
_MOST_LENGTHENINGS = 4
_ROUND = 64
"""Programs between two looks at which productions are rare."""
_RARE = 0.01
_AIMED_SHARE = 0.7
_MOST_OPTIONS = 10


class Sentences:
    def __init__(self, generator: Generator) -> None:
        self._generator, self._rng, self._speller = generator, generator.rng, generator.grammar.speller
        # Whoever gives weights has said what is to be rare.
        self._aimer = None if generator.weights else Aimer(generator)
        self._aimed: Counter[Production] = Counter()
        self._rare: list[Production] = []
        self._count = 0
        self._sizes: list[int] = []
        self._lengthenings = _MOST_LENGTHENINGS

    def new(self) -> Node:
        return self.spelled()[0]

    def spelled(self) -> tuple[Node, str | None]:
        """A new tree and its text. No text in the rare case that none of several trees could be mended."""
        self._count += 1
        if self._aimer and self._count % _ROUND == _ROUND // 4:
            self._rare = self._rarest(self._aimer.goals)
        for _ in range(_ATTEMPTS):
            if self._aimer and self._rare and self._rng.random() < _AIMED_SHARE:
                goal = self._rare.pop()
                self._aimed[goal] += 1
                tree = self._aimer.program(goal, -self._aimed[goal], self._generator.size / 3)
            else:
                tree = self._sizeable()
            if (text := self.mended(tree)) is not None:
                break
        return tree, text

    def mended(self, tree: Node, rounds: int = _MENDS) -> str | None:
        """Make anew, in place, ever larger parts around the first token that is misread."""
        previous, reach = -1, 0
        for _ in range(rounds):
            text, number = self._speller.checked(tree)
            if number is None:
                return text
            reach = reach + 2 if abs(number - previous) <= 2 else 3
            previous = number
            near = self._near(tree, number)
            if not near:
                break
            self._renew(*self._rng.choice(near[:reach]))
        return None

    def _sizeable(self) -> Node:
        """Without weights, most programs of some grammars would be a token or two. Those get longer lists."""
        generator = self._generator
        for _ in range(_REDRAWS if self._aimer else 1):
            tree = generator.program()
            if len(generator.made) > generator.size / 6:
                break
        self._sizes.append(len(generator.made))
        if len(self._sizes) == _ROUND // 4:
            if (
                self._aimer
                and self._lengthenings
                and sum(self._sizes) < len(self._sizes) * generator.size / 2
            ):
                self._lengthenings -= 1
                generator.lengthen_lists()
            else:
                self._lengthenings = 0
            self._sizes.clear()
        return tree

    def _rarest(self, goals: list[Production]) -> list[Production]:
        """The rarest last. Before them come those with combinations of optional parts yet to try."""
        aimed, uses = self._aimed, self._generator.uses
        shares = {goal: (uses[goal] + 2 * aimed[goal]) / self._count for goal in goals}
        rare = sorted((goal for goal in goals if shares[goal] < _RARE), key=shares.__getitem__)
        untried = [
            goal
            for goal in goals
            if uses[goal] < _variants(goal) * 4
            for _ in range(min(_variants(goal) - aimed[goal], _ROUND))
        ]
        self._rng.shuffle(untried)
        return [*rare, *untried][:_ROUND][::-1]

    def _renew(self, site: Site, may_go: bool) -> None:
        generator = self._generator
        if may_go and self._rng.random() < 0.5:
            del site.holder[site.position]
        else:
            site.put(generator.name(site.owner) if site.owner.defines else generator.generate(site.slot, 4))

    def _near(self, tree: Node, number: int) -> list[tuple[Site, bool]]:
        """The places at that token or the one before it, the smallest first, and whether each may go."""
        found: list[tuple[int, Site, bool]] = []
        position = 0

        def visit(site: Site, may_go: bool = False) -> None:
            nonlocal position
            start, slot, value = position, site.slot, site.value
            if start > number:
                position += 1
                return
            if isinstance(slot, Repeat):
                for index in range(len(value)):
                    position += bool(index and slot.separator)
                    visit(Site(value, index, slot.item, site.owner), len(value) > slot.low)
            elif type(value) is Node:
                visit_children(value)
            else:
                position += 1
            if number <= position and (may_go or not _is_fixed(slot)):
                # Another text for one token seldom helps.
                is_token = isinstance(value, str) and not may_go
                found.append((4 if is_token else position - start, site, may_go))

        def visit_children(node: Node) -> None:
            nonlocal position
            slots = enumerate(node.production.slots)
            for item in node.production.items:
                if isinstance(item, str):
                    position += 1
                else:
                    visit(Site(node.children, *next(slots), node.production))

        visit_children(tree)
        return [(site, may_go) for _, site, may_go in sorted(found, key=lambda pair: pair[0])]


def _variants(production: Production) -> int:
    return 1 << min(sum(map(is_optional, production.slots)), _MOST_OPTIONS)


def _is_fixed(slot: Any) -> bool:
    return len(getattr(slot, "productions", ())) == 1 and not slot.shortest.slots
