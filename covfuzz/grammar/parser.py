"""Text to trees. Lark finds each rule's children, and this module fits them to the rule's EBNF."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import lark

from covfuzz.errors import UsageError
from covfuzz.grammar.from_lark import build_with
from covfuzz.grammar.rules import Production, Repeat, Rule, Slot
from covfuzz.grammar.terminal import Terminal
from covfuzz.grammar.tree import MAX_DEPTH, Node

_MOST_EXPECTED = 14


class _Parsed(NamedTuple):
    rule: Rule
    node: Node
    height: int


class Parser:
    def __init__(self, parser: lark.Lark, rules: dict[str, Rule]) -> None:
        self._lark = parser
        build_with(parser, lambda name, alias: _builder(rules[name], alias))

    def parse(self, text: str, source: str) -> Node:
        try:
            parsed: Any = self._lark.parse(text)
        except lark.UnexpectedInput as error:
            raise UsageError(f"{source}:{self._explain(error, text)}") from None
        except UsageError as error:
            raise UsageError(f"{source}:{error}") from None
        tree: Node = parsed.node
        return tree

    def _explain(self, error: Any, text: str) -> str:
        line, column = error.line, error.column
        if isinstance(error, lark.UnexpectedCharacters):
            found, names = ascii(error.char), error.allowed
        else:
            found, names = ascii(str(error.token)[:40]), getattr(error, "accepts", None) or error.expected
            if error.token.type in ("$END", "<EOF>"):
                lines = text.rstrip().split("\n")
                found, line, column = "the end of the file", len(lines), len(lines[-1]) + 1
        literals = {t.name: repr(t.pattern.value) for t in self._lark.terminals if t.pattern.type == "str"}
        literals["$END"] = "the end of the file"
        expected = sorted({literals.get(name, name) for name in names or ()}, key=_words_first)
        more = " ..." if len(expected) > _MOST_EXPECTED else ""
        return f"{line}:{column}: found {found}, expected {' or '.join(expected[:_MOST_EXPECTED])}{more}"


def _words_first(text: str) -> tuple[bool, str]:
    return not re.search(r"\w", text), text


def _builder(rule: Rule, alias: str | None) -> Callable[[list[Any]], _Parsed]:
    alternatives = [a for a in rule.alternatives if not alias or getattr(a, "kind", None) == alias]

    def build(children: list[Any]) -> _Parsed:
        node = next(
            node
            for alternative in alternatives
            for node, end in _match_alternative(alternative, children, 0)
            if end == len(children)
        )
        below = [child for child in children if type(child) is _Parsed]
        height = max((child.height + (child.node is not node) for child in below), default=1)
        if height > MAX_DEPTH:
            tokens = (c for n in node.walk() for c in n.children if isinstance(c, lark.Token))
            line = next((token.line for token in tokens), 1)
            raise UsageError(f"{line}: nested more than {MAX_DEPTH} levels deep: split it up")
        return _Parsed(rule, node, height)

    return build


_Matches = Iterator[tuple[Any, int]]
"""Each way to match from a position: the value, and where it ends."""


def _match_alternative(alternative: Production | Rule, children: list[Any], start: int) -> _Matches:
    if isinstance(alternative, Rule):
        return _match(alternative, children, start)
    matches = _match_items(alternative.items, children, start)
    return ((Node(alternative, values), end) for values, end in matches)


def _match_items(items: list[Slot | str], children: list[Any], start: int) -> _Matches:
    if not items:
        yield [], start
        return
    for value, middle in _match(items[0], children, start):
        for rest, end in _match_items(items[1:], children, middle):
            yield (rest if isinstance(items[0], str) else [value, *rest]), end


def _match(item: Slot | str, children: list[Any], start: int) -> _Matches:
    child: Any = children[start] if start < len(children) else None
    if isinstance(item, Repeat):
        yield from _match_repeat(item, children, start)
    elif isinstance(item, Rule):
        if item.name.startswith("("):
            for alternative in item.alternatives:
                yield from _match_alternative(alternative, children, start)
        elif type(child) is _Parsed and child.rule is item:
            yield child.node, start + 1
    elif isinstance(child, lark.Token) and (
        child.type == item.name if isinstance(item, Terminal) else child.lower() == item.lower()
    ):
        yield child, start + 1


def _match_repeat(repeat: Repeat, children: list[Any], start: int) -> _Matches:
    """Longest first, and with a stack of its own, since a list may be longer than Python's."""
    values: list[Any] = []

    def following(position: int) -> _Matches:
        if len(values) >= repeat.high:
            return iter(())
        items: list[Slot | str] = [repeat.separator] if values and repeat.separator else []
        matches = _match_items([*items, repeat.item], children, position)
        return ((found[0], end) for found, end in matches if end > position or len(values) < repeat.low)

    stack = [(following(start), start)]
    while stack:
        options, position = stack[-1]
        step = next(options, None)
        if step:
            values.append(step[0])
            stack.append((following(step[1]), step[1]))
        else:
            if len(values) >= repeat.low:
                yield list(values), position
            stack.pop()
            del values[-1:]
