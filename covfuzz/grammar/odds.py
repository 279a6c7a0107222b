"""How likely each alternative is, and how long each list."""

import math
from collections.abc import Iterator, Mapping

from covfuzz.grammar.grammar import Grammar
from covfuzz.grammar.rules import Production, Repeat, Rule, item_of
from covfuzz.grammar.specialising import Lazy

_TOP_LIST = 3.0
_LIST_SEPARATORS = (",", ";")


class Odds:
    """From a target's weights. With none, they are worked out from the grammar's shape.

    Even odds would then spend a whole program on the operators of its first expression, since each level
    of precedence would be as likely to add one as not.
    """

    def __init__(self, grammar: Grammar, weights: Mapping[str, float]) -> None:
        self._weights = weights
        self._heights: dict[Rule, int] = {}
        self._lists: dict[Repeat, float] = {}
        self._of_rule: dict[Rule, dict[Production, float]] = {}
        self._usual_list = 1.0
        self.of_list = Lazy(self._of_list)
        """The odds of one more item."""
        if not weights:
            self._balance(grammar)

    def lengthen_lists(self) -> None:
        self._usual_list += 0.5
        self.of_list.clear()

    def _of_list(self, repeat: Repeat) -> float:
        usual = self._usual_list if repeat.high == math.inf else 1.0
        return self._weights.get(repeat.item.name, self._lists.get(repeat, usual))

    def of_rule(self, rule: Rule) -> dict[Production, float]:
        if rule not in self._of_rule:
            self._of_rule[rule] = self._flattened(rule)
        return self._of_rule[rule]

    def reachable(self, start: Rule) -> set[Production]:
        """All that the weights let a program hold."""
        found: set[Production] = set()
        rules = [start]
        for rule in rules:
            for production in (p for p, odds in self.of_rule(rule).items() if odds and p not in found):
                found.add(production)
                slots = (s for s in production.slots if not isinstance(s, Repeat) or s.low or self.of_list[s])
                rules += [
                    item for item in map(item_of, slots) if isinstance(item, Rule) and item not in rules
                ]
        return found

    def _flattened(self, rule: Rule) -> dict[Production, float]:
        """A rule that stands as an alternative shares that alternative's odds among its own."""
        # Rules that name each other in a circle see nothing of one another.
        self._of_rule[rule] = {}
        odds = dict.fromkeys(rule.productions, 0.0)
        for alternative in rule.alternatives:
            if isinstance(alternative, Production):
                by_kind = self._weights.get(alternative.kind, 1.0) if alternative.kind != rule.name else 1.0
                weight = self._weights.get(repr(alternative), by_kind)
                odds[alternative] += weight * self._operator_odds(rule, alternative)
            else:
                inner = self.of_rule(alternative)
                scale = self._weights.get(alternative.name, 1.0) / (sum(inner.values()) or 1)
                for production, weight in inner.items():
                    odds[production] += weight * scale
        return odds

    def _operator_odds(self, rule: Rule, production: Production) -> float:
        if rule not in self._heights or not _is_operator(rule, production):
            return 1.0
        return _odds_at(self._heights[rule]) / sum(_is_operator(rule, other) for other in rule.alternatives)

    def _balance(self, grammar: Grammar) -> None:
        for rule in grammar.rules.values():
            self._height(rule)
        for rule in grammar.rules.values():
            for production in _own(rule):
                if (operand := _sole_operand(production)) and self._heights[operand]:
                    repeats = (slot for slot in production.slots if isinstance(slot, Repeat))
                    self._lists |= dict.fromkeys(repeats, _odds_at(self._heights[rule]))
        slots = [item_of(slot) for production in grammar.productions for slot in production.slots]
        nested = {p for rule in set(slots) if isinstance(rule, Rule) for p in rule.productions}
        top = [p for p in grammar.start.productions if p not in nested or len(grammar.start.productions) == 1]
        for production in top:
            match production.slots:
                case [Rule(productions=[only])] if only not in top:
                    top.append(only)
            for slot in production.slots:
                if isinstance(slot, Repeat) and slot.high == math.inf:
                    self._lists[slot] = _TOP_LIST

    def _height(self, rule: Rule) -> int:
        """The levels of precedence from this rule down."""
        if rule not in self._heights:
            self._heights[rule] = 0
            operands = [operand for production in _own(rule) if (operand := _sole_operand(production))]
            below = [*operands, *(part for part in rule.alternatives if isinstance(part, Rule))]
            is_level = any(_is_operator(rule, part) for part in rule.alternatives) or any(
                _sole_operand(part) and part.items != [_sole_operand(part)] for part in _own(rule)
            )
            self._heights[rule] = max(map(self._height, below), default=0) + is_level
        return self._heights[rule]


def _odds_at(height: int) -> float:
    return float(0.7 * max(height, 1) ** -1.4)


def _own(rule: Rule) -> Iterator[Production]:
    return (alternative for alternative in rule.alternatives if isinstance(alternative, Production))


def _is_operator(rule: Rule, alternative: Production | Rule) -> bool:
    """As in `sum: term | sum "+" term`: beside a lone rule, it starts or ends with that rule or this one."""
    lone = [other for other in rule.alternatives if isinstance(other, Rule)]
    if isinstance(alternative, Rule) or not lone or not alternative.items:
        return False
    ends = (alternative.items[0], alternative.items[-1])
    return any(getattr(end, "item", end) in (rule, *lone) for end in ends)


def _sole_operand(production: Production) -> Rule | None:
    """The `term` of `sum: term ("+" term)*`."""
    needed = [item for item in production.items if not isinstance(item, Repeat) or item.low]
    match needed:
        case [Rule() as operand]:
            return operand
        case [Repeat(Rule() as operand, 1, _, separator)] if separator and separator not in _LIST_SEPARATORS:
            return operand
    return None
