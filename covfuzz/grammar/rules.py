"""The engine's model of a grammar. It keeps EBNF, so that a list in the text is a list in the tree."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from covfuzz.errors import UsageError
from covfuzz.grammar.terminal import Terminal

NEWLINE, INDENT, DEDENT = "\0newline", "\0indent", "\0dedent"
"""The literals that stand for an indenter's tokens."""
_DEEPEST_COMPLETION = 100
_LARGEST_COMPLETION = 200_000


@dataclass(eq=False, repr=False)
class Rule:
    name: str
    alternatives: list[Production | Rule] = field(default_factory=list)
    productions: list[Production] = field(default_factory=list)
    """All that can stand here: an alternative that is just another rule is replaced by that rule's own."""
    index: dict[Production, int] = field(default_factory=dict)
    min_size: float = math.inf
    shortest: Production = field(init=False)


@dataclass(eq=False)
class Repeat:
    """`x?`, `x*`, `x+`, `x~n..m`, or `x ("," x)*`."""

    item: Rule | Terminal
    low: int
    high: float
    separator: str = ""

    @property
    def min_size(self) -> float:
        return self.low * self.item.min_size if self.low else 0


Slot = Rule | Terminal | Repeat


@dataclass(eq=False, repr=False)
class Production:
    rule: str
    kind: str
    items: list[Slot | str]
    """A string is a literal."""
    min_size: float = math.inf

    def __post_init__(self) -> None:
        self.slots: list[Slot] = [item for item in self.items if not isinstance(item, str)]
        self.is_leaf = not any(isinstance(item_of(slot), Rule) for slot in self.slots)
        role, _, rest = self.rule.partition("_")
        is_name = len(self.slots) == 1 and isinstance(self.slots[0], Terminal)
        space = rest.partition("_")[0] if is_name else ""
        self.defines = space if role == "def" else ""
        self.uses = space if role == "use" else ""
        self.names: Sequence[str] = ()
        """For a definition, the names to give out first."""
        self.opens_scope = self.rule.endswith("_scope")
        self.closes_scope = self.rule.endswith("_closed_scope")

    def __repr__(self) -> str:
        return f"{self.rule}.{self.kind}"


def complete(rules: Iterable[Rule]) -> None:
    """Flatten each rule's alternatives, and find its shortest completion."""
    rules = list(rules)
    for rule in rules:
        rule.productions = _flattened(rule)
        rule.index = {production: number for number, production in enumerate(rule.productions)}
    changed = True
    while changed:
        changed = False
        for rule in reversed(rules):
            for production in rule.productions:
                production.min_size = 1 + sum(slot.min_size for slot in production.slots)
                if production.min_size < rule.min_size:
                    rule.min_size, changed = production.min_size, True
    if endless := [rule for rule in rules if rule.min_size == math.inf]:
        raise UsageError(
            f"the rule {_culprit(endless[0])} never ends: give it an alternative that does not recurse"
        )
    depths: dict[Rule | Terminal, int] = {}
    for rule in sorted(rules, key=lambda rule: rule.min_size):
        rule.shortest = min(rule.productions, key=lambda production: production.min_size)
        needed = (item_of(slot) for slot in rule.shortest.slots if slot.min_size)
        depths[rule] = 1 + max((depths[item] for item in needed), default=0)
        if depths[rule] > _DEEPEST_COMPLETION or rule.min_size > _LARGEST_COMPLETION:
            raise UsageError(
                f"the shortest text of the rule {rule.name} nests more than {_DEEPEST_COMPLETION} rules deep "
                f"or has more than {_LARGEST_COMPLETION:,} parts: give it a simpler alternative"
            )


def item_of(slot: Slot) -> Rule | Terminal:
    return slot.item if isinstance(slot, Repeat) else slot


def written_name(rule: str) -> str:
    """For a group, the rule that it stands in."""
    return rule.lstrip("(").partition(" ")[0]


def _flattened(rule: Rule) -> list[Production]:
    productions, visited = [], set()
    pending: list[Production | Rule] = [rule]
    while pending:
        alternative = pending.pop()
        if isinstance(alternative, Production):
            productions.append(alternative)
        elif alternative not in visited:
            visited.add(alternative)
            pending += alternative.alternatives[::-1]
    return productions


def _culprit(rule: Rule) -> str:
    """Of the rules that never end, one that is itself recursive."""
    path = []
    while rule not in path:
        path.append(rule)
        first = rule.alternatives[0]
        parts = [first] if isinstance(first, Rule) else [s for s in first.slots if s.min_size == math.inf]
        rule = next(item for item in map(item_of, parts) if isinstance(item, Rule))
    return next(rule.name for rule in path[path.index(rule) :] if not rule.name.startswith("("))
