"""New trees, by weighted choices that vary over time."""

import random
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Mapping
from itertools import accumulate
from math import floor
from typing import Any

from covfuzz.grammar.grammar import Grammar
from covfuzz.grammar.odds import Odds
from covfuzz.grammar.payoffs import Payoffs
from covfuzz.grammar.rules import Production, Repeat, Rule, Slot
from covfuzz.grammar.specialising import Lazy, returning_node, specialised
from covfuzz.grammar.terminal import Terminal
from covfuzz.grammar.tree import Node

_OVERDRAFT = 1.5
_SHALLOW = 16
"""Down to this depth, a part may overdraw its share of the budget, so that it is not left empty."""
_ROOT = 2
_DRAWS_PER_SCALE, _PATIENCE = 3, 0.95
_DEEPEST = 40
_NAME_POOL = 3
_SWARM_LENGTH = 16
_SWARM_FACTORS = (0.15, 1.0, 1.0, 1.0, 1.0, 3.0)
_TOKEN_POOL = 1024
_TOKEN_DRAWS = _TOKEN_POOL + 24
"""Drawing and checking a token costs as much as ten nodes, so most come from a slowly renewed pool."""
_STRETCHES = (0.33, 0.33, 0.5, 0.8)
"""The chances that a repeat inside a token goes on."""

_Maker = Callable[[float, int, Any], Any]
"""Gets the number of nodes to stop at, the depth, and the rule that is being filled."""


class Generator:
    def __init__(
        self, grammar: Grammar, rng: random.Random, weights: Mapping[str, float] | None = None, size: int = 60
    ) -> None:
        self.grammar, self.rng, self.size, self.weights = grammar, rng, size, weights or {}
        self.scale = 1.0
        """Of the size, for the next values."""
        self.odds = Odds(grammar, self.weights)
        self.made: list[Production] = []
        """A production for each node of the latest value."""
        self.uses: dict[Production, int] = defaultdict(int)
        """In how many programs each was chosen."""
        self._payoffs = Payoffs()
        self._chosen: set[Production] = set()
        self._ceiling = 0.0
        self._attempts = 0
        self._drawn: list[list[float]] = []
        self._swarms = Lazy(lambda rule: ([], [self._draw_and_make]))
        """By rule: cumulative odds from 0, and their makers. While there are no odds, maker 0 is picked."""
        self._makers, self._fillers = Lazy(self._maker), Lazy(self._filler)
        self._pools = Lazy(lambda terminal: [])

    def lengthen_lists(self) -> None:
        self.odds.lengthen_lists()
        for table in (self._swarms, self._makers, self._fillers):
            table.clear()

    def program(self) -> Node:
        budget = self.size * self.scale * 2 ** (2 * self.rng.random() - 1)
        tree: Node = self.generate(self.grammar.start, budget)
        # A budget only cuts programs short, so a large one must be drawn until it comes.
        for _ in range(int(_DRAWS_PER_SCALE * (self.scale - 1))):
            if len(self.made) > budget / 2:
                break
            budget *= _PATIENCE
            self._chosen.difference_update(self.made)
            tree = self.generate(self.grammar.start, budget)
        return tree

    def generate(self, slot: Slot, budget: float) -> Any:
        """A value for the slot, of about `budget` nodes at most."""
        self.made.clear()
        self._ceiling = budget * _OVERDRAFT
        value = self._fillers[slot](budget, 0)
        self._chosen.update(self.made)
        return value

    def choose(self, rule: Rule) -> Production:
        cumulative = self._swarms[rule][0] or self._draw_swarm(rule)
        production = rule.productions[bisect(cumulative, self.rng.random()) - 1]
        self._chosen.add(production)
        return production

    def name(self, definition: Production) -> str:
        return self.rng.choice(definition.names[:_NAME_POOL])

    def token(self, terminal: Terminal) -> str:
        """A new one, which joins the pool."""
        draw, pool = self.rng.random, self._pools[terminal]
        stretch = _STRETCHES[0 if self.weights else floor(draw() * len(_STRETCHES))]
        text = terminal.sample(lambda bound: floor(draw() * bound), lambda: draw() < stretch)
        place = len(pool) if len(pool) < _TOKEN_POOL else floor(draw() * _TOKEN_POOL)
        pool[place : place + 1] = [text]
        return text

    def allows(self, slot: Slot, value: Any) -> bool:
        """Whether the value keeps away from keywords and from all that has the weight 0."""
        if isinstance(slot, Repeat):
            is_wanted = len(value) <= slot.low or self.odds.of_list[slot] > 0
            return is_wanted and all(self.allows(slot.item, item) for item in value)
        if isinstance(slot, Rule):
            is_wanted = self.odds.of_rule(slot)[value.production] > 0
            return is_wanted and all(map(self.allows, value.production.slots, value.children))
        return self.weights.get(slot.name) != 0 and slot.accepts(value)

    def learn(self, paid: bool) -> None:
        """Credit the productions chosen since the last call."""
        self.credit(self.take_choices(), paid)

    def take_choices(self) -> set[Production]:
        chosen, self._chosen = self._chosen, set()
        return chosen

    def credit(self, chosen: set[Production], gain: float, cost: float = 1.0) -> None:
        """Now and then this draws new weights."""
        uses = self.uses
        for production in chosen:
            uses[production] += 1
        self._payoffs.credit(chosen, gain, cost)
        self._attempts += 1
        if self._attempts % _SWARM_LENGTH == 0:
            while self._drawn:
                self._drawn.pop().clear()

    def _draw_swarm(self, rule: Rule) -> list[float]:
        draw, bias = self.rng.random, self._payoffs.bias
        weights = [
            odds * _SWARM_FACTORS[floor(draw() * len(_SWARM_FACTORS))] * bias(production)
            for production, odds in self.odds.of_rule(rule).items()
        ]
        if not any(weights):
            weights[rule.index[rule.shortest]] = 1
        *sums, total = accumulate(weights, initial=0.0)
        cumulative: list[float] = self._swarms[rule][0]
        makers = self._swarms[rule][1]
        cumulative[:] = [part / total for part in sums]
        if len(makers) == 1:
            makers += [self._makers[production] for production in rule.productions]
        self._drawn.append(cumulative)
        return cumulative

    def _draw_and_make(self, limit: float, depth: int, rule: Rule) -> Any:
        return self._makers[self.choose(rule)](limit, depth, rule)

    def _expression(self, slot: Slot, number: int, constants: dict[str, Any], limit: str = "limit") -> str:
        """Code that makes a value for the slot."""
        name = f"s{number}"
        constants |= {name: slot, "draw": self.rng.random}
        if isinstance(slot, Repeat):
            constants[name] = self._fillers[slot]
            return f"{name}({limit}, depth)"
        if isinstance(slot, Terminal):
            constants |= {f"p{number}": self._pools[slot], "token": self.token, "floor": floor}
            return (
                f"p{number}[i] if (i := floor(draw() * {_TOKEN_DRAWS})) < len(p{number}) else token({name})"
            )
        if len(slot.productions) == 1:
            constants["makers"] = self._makers
            return f"makers[{name}.shortest]({limit}, depth, {name})"
        constants[f"o{number}"], constants[f"m{number}"] = self._swarms[slot]
        constants["bisect"] = bisect
        return f"m{number}[bisect(o{number}, draw())]({limit}, depth, {name})"

    def _maker(self, production: Production) -> _Maker:
        constants = {"new": object.__new__, "Node": Node, "production": production, "kind": production.kind}
        constants |= {"made": self.made, "self": self, "makers": self._makers}
        body = [
            f"if len(made) < limit and depth <= {_DEEPEST}: depth += 1",
            f"elif production is not rule.shortest and (depth > {_DEEPEST} or (",
            f"  depth > {_SHALLOW} or len(made) > self._ceiling",
            "  ) and production.min_size > rule.min_size + 1):",
            " return makers[rule.shortest](limit, depth, rule)",
            # Recursion that the budget no longer covers must die out quickly.
            "else: depth += 3",
            "made.append(production)",
        ]
        if production.defines:
            body.append("c0 = self.name(production)")
        else:
            body += [
                f"c{n} = {self._expression(slot, n, constants)}" for n, slot in enumerate(production.slots)
            ]
        maker: _Maker = specialised(
            "limit, depth, rule", body + returning_node(len(production.slots)), constants
        )
        return maker

    def _filler(self, slot: Slot) -> Any:
        constants: dict[str, Any] = {}
        if not isinstance(slot, Repeat):
            return specialised("limit, depth", [f"return {self._expression(slot, 0, constants)}"], constants)
        odds = self.odds.of_list[slot]
        constants |= {"low": slot.low, "high": slot.high, "made": self.made, "self": self}
        constants |= {"chance": odds / (1 + odds), "odds": odds}
        if odds > 1 and slot.high > slot.low + 1:
            # The same mean as below, but a list that is meant to be long is seldom empty.
            body = ["count = min(low + int(self.rng.gammavariate(odds**1.5, odds**-0.5) + 0.5), high)"]
        else:
            body = ["count = low", "while count < high and draw() < chance: count += 1"]
        item = self._expression(
            slot.item, 0, constants, "(spent + share * (limit - spent) if share < 1 else limit)"
        )
        body += [
            "items = []",
            "while count:",
            " spent = len(made)",
            f" if spent >= (self._ceiling if depth < {_SHALLOW} else limit) and len(items) >= low:",
            # The root's own lists keep their odds of a first item, however much came before them.
            f"  if items or depth >= {_ROOT}: break",
            " share = (1 + draw()) / count if count > 1 else 1",
            f" items.append({item})",
            " count -= 1",
            "return items",
        ]
        return specialised("limit, depth", body, constants)
