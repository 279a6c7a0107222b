"""Lark finds each rule's children, and this module fits them to the rule's EBNF."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import lark

from covfuzz.errors import UsageError
from covfuzz.grammar.rules import Production, Repeat, Rule, Slot
from covfuzz.grammar.terminal import Terminal
from covfuzz.grammar.tree import MAX_DEPTH, Node

_Matches = Iterator[tuple[Any, int]]
"""Each way to match from a position: the value, and where it ends."""


class _Parsed(NamedTuple):
    rule: Rule
    node: Node
    height: int


class Fitter:
    def __init__(self, literal_names: dict[str, str]) -> None:
        self._literal_names = literal_names

    def builder(self, rule: Rule, alias: str | None) -> Callable[[list[Any]], _Parsed]:
        alternatives = [a for a in rule.alternatives if not alias or getattr(a, "kind", None) == alias]

        def build(children: list[Any]) -> _Parsed:
            if len(children) == 1 and type(only := children[0]) is _Parsed and only.rule in alternatives:
                return _Parsed(rule, only.node, only.height)
            matches = (m for a in alternatives for m in self._alternative(a, children, 0))
            node = next((node for node, end in matches if end == len(children)), None)
            if node is None:
                raise UsageError(
                    f"{_line(children)}: this {rule.name} needs a terminal that is only declared"
                )
            heights = {id(child.node): child.height for child in children if type(child) is _Parsed}
            height = _height(node, heights)
            if height > MAX_DEPTH:
                raise UsageError(f"{_line(children)}: nested more than {MAX_DEPTH} levels deep: split it up")
            return _Parsed(rule, node, height)

        return build

    def _alternative(self, alternative: Production | Rule, children: list[Any], start: int) -> _Matches:
        if isinstance(alternative, Rule):
            return self._item(alternative, children, start)
        matches = self._items(alternative.items, children, start)
        return ((Node(alternative, values), end) for values, end in matches)

    def _items(self, items: list[Slot | str], children: list[Any], start: int) -> _Matches:
        if not items:
            yield [], start
            return
        for value, middle in self._item(items[0], children, start):
            for rest, end in self._items(items[1:], children, middle):
                yield (rest if isinstance(items[0], str) else [value, *rest]), end

    def _item(self, item: Slot | str, children: list[Any], start: int) -> _Matches:
        child: Any = children[start] if start < len(children) else None
        if isinstance(item, Repeat):
            yield from self._repeat(item, children, start)
        elif isinstance(item, Rule):
            if item.name.startswith("("):
                for alternative in item.alternatives:
                    yield from self._alternative(alternative, children, start)
            elif type(child) is _Parsed and child.rule is item:
                yield child.node, start + 1
        elif isinstance(child, lark.Token) and child.type == (
            item.name if isinstance(item, Terminal) else self._literal_names[item]
        ):
            yield child, start + 1

    def _repeat(self, repeat: Repeat, children: list[Any], start: int) -> _Matches:
        """Longest first, and with a stack of its own, since a list may be longer than Python's."""
        values: list[Any] = []
        visited = set()

        def following(position: int) -> _Matches:
            if len(values) >= repeat.high:
                return iter(())
            items: list[Slot | str] = [repeat.separator] if values and repeat.separator else []
            matches = self._items([*items, repeat.item], children, position)
            return ((found[0], end) for found, end in matches if end > position or len(values) < repeat.low)

        stack = [(following(start), start)]
        while stack:
            options, position = stack[-1]
            step = next(options, None)
            if not step:
                if len(values) >= repeat.low:
                    yield list(values), position
                stack.pop()
                del values[-1:]
                continue
            # Another way to the same position would fail as the first did, and there may be very many.
            state = step[1], len(values) if len(values) < repeat.low or repeat.high < len(children) else -1
            if state not in visited:
                visited.add(state)
                values.append(step[0])
                stack.append((following(step[1]), step[1]))


def _height(value: Any, known: dict[int, int]) -> int:
    """Groups make nodes that Lark knows nothing of."""
    if type(value) is Node:
        return known.get(id(value)) or 1 + _height(value.children, known)
    return max([_height(part, known) for part in value], default=0) if type(value) is list else 0


def _line(children: list[Any]) -> int:
    pending = children[::-1]
    while pending:
        value = pending.pop()
        if isinstance(value, lark.Token):
            return value.line or 1
        if not isinstance(value, str):
            pending += [value.node] if type(value) is _Parsed else getattr(value, "children", value)[::-1]
    return 1
