"""From Lark's EBNF to the engine's rules."""

import math
import re
from typing import Any

import lark
from lark.grammar import NonTerminal

from covfuzz.errors import UsageError
from covfuzz.grammar import from_lark
from covfuzz.grammar.regexes import Unsupported
from covfuzz.grammar.rules import (
    DEDENT,
    INDENT,
    NEWLINE,
    Production,
    Repeat,
    Rule,
    Slot,
    complete,
    written_name,
)
from covfuzz.grammar.terminal import Terminal

_BOUNDS = {"?": (0, 1), "*": (0, math.inf), "+": (1, math.inf)}


class Reader:
    """Reads the rules that the start rule reaches. Groups in parentheses become rules too."""

    def __init__(self, parser: lark.Lark) -> None:
        self.rules: dict[str, Rule] = {}
        self.literal_names: dict[str, str] = {}
        """By a literal's text, Lark's name for it."""
        self.notices: list[str] = []
        self._parser = parser
        self._bodies = from_lark.Bodies(parser)
        self.terminals: dict[str, Terminal] = {}
        self._missing: dict[str, Rule] = {}
        self._unread: list[str] = []
        self._layout = _layout_tokens(parser.options.postlex)
        self._is_keyword = _keyword_test(parser)
        start = self._rule(parser.options.start[0])
        while self._unread:
            self._read(self._unread.pop())
        self._leave_out_missing(start)
        complete(self.rules.values())

    def terminal(self, name: str, rule: str = "") -> Terminal:
        """One that a rule needs must be possible to generate."""
        if name not in self.terminals:
            engine, flags = from_lark.regex_engine(self._parser)
            pattern = self._bodies.pattern(name)
            is_keyword = self._is_keyword if pattern.type == "re" else lambda text: False
            label = f"/{pattern.value}/" if name.startswith("__") else name
            failure = f"cannot generate the terminal {label} of the rule {written_name(rule) or '%ignore'}"
            try:
                self.terminals[name] = Terminal(name, pattern.to_regexp(), is_keyword, engine, flags)
            except Unsupported as error:
                raise UsageError(f"{failure} ({error}): write it in the syntax of Python's re") from None
            if rule and not self.terminals[name].simplest:
                raise UsageError(f"{failure}: no string that was tried matches it, so simplify its pattern")
        return self.terminals[name]

    def _rule(self, name: str) -> Rule:
        if name not in self.rules:
            self.rules[name] = Rule(name)
            self._unread.append(name)
        return self.rules[name]

    def _read(self, name: str) -> None:
        alternatives, is_inlined = self._bodies.of(name)
        rule = self._fill(name, alternatives)
        if is_inlined and not name.endswith("_scope"):
            rule.alternatives = [part for whole in rule.alternatives for part in _split(whole)]

    def _fill(self, name: str, alternatives: list[Any]) -> Rule:
        rule = self.rules.setdefault(name, Rule(name))
        for alternative in alternatives:
            if alternative.data == "expansions":
                # What %extend has added.
                self._fill(name, alternative.children)
                continue
            alias = None
            if alternative.data == "alias":
                alternative, alias = alternative.children[0], str(alternative.children[1].name)
            rule.alternatives.append(self._alternative(name, alias, self._items(name, alternative.children)))
        return rule

    def _alternative(self, rule: str, alias: str | None, items: list[Slot | str]) -> Production | Rule:
        if not alias and len(items) == 1 and isinstance(items[0], Rule) and not rule.endswith("_scope"):
            return items[0]
        literals = [item for item in items if isinstance(item, str)]
        keywords = " ".join(literals) if len(literals) == len(items) else ""
        return Production(rule, alias or keywords or rule, items)

    def _items(self, rule: str, parts: list[Any]) -> list[Slot | str]:
        items: list[Slot | str] = []
        for previous, part in zip([None, *parts], parts, strict=False):
            separator = self._separator(rule, previous, part)
            if separator:
                items[-1] = Repeat(self._repeatable(rule, items[-1]), 1, math.inf, separator)
            else:
                items.append(self._item(rule, part))
        return items

    def _separator(self, rule: str, previous: Any, part: Any) -> str:
        """The comma, if these two are `x ("," x)*`."""
        match part:
            case lark.Tree("expr", [lark.Tree("expansions", [lark.Tree("expansion", [first, second])]), "*"]):
                if second == previous and not isinstance(first, lark.Tree | NonTerminal):
                    literal = self._token(first.name, rule)
                    return literal if isinstance(literal, str) else ""
        return ""

    def _item(self, rule: str, part: Any) -> Slot | str:
        if not isinstance(part, lark.Tree):
            return self._token(str(part.name), rule) if part.is_term else self._rule(str(part.name))
        if part.data == "expansions":
            if len(part.children) == 1 and part.children[0].data == "expansion":
                items = self._items(rule, part.children[0].children)
                return items[0] if len(items) == 1 else self._group(rule, items)
            return self._fill(self._group_name(rule), part.children)
        operator: list[Any]
        body, *operator = part.children if part.data == "expr" else [part.children[0], "?"]
        low, high = _BOUNDS.get(operator[0]) or (int(operator[1]), int(operator[-1]))
        item = self._item(rule, body)
        if isinstance(item, Repeat) and item.separator and (low, high) == (0, 1):
            return Repeat(item.item, 0, item.high, item.separator)
        return Repeat(self._repeatable(rule, item), low, high)

    def _repeatable(self, rule: str, item: Slot | str) -> Rule | Terminal:
        return item if isinstance(item, Rule | Terminal) else self._group(rule, [item])

    def _group(self, rule: str, items: list[Slot | str]) -> Rule:
        name = self._group_name(rule)
        self.rules[name] = Rule(name, [self._alternative(name, None, items)])
        return self.rules[name]

    def _group_name(self, rule: str) -> str:
        return f"({written_name(rule)} {len(self.rules)})"

    def _token(self, name: str, rule: str) -> Slot | str:
        pattern = self._bodies.pattern(name)
        if name in self._layout:
            text = self._layout[name]
        elif pattern is None:
            return self._missing.setdefault(name, Rule(f"{name} of the rule {written_name(rule)}"))
        elif (
            pattern.type == "str"
            and not ("i" in pattern.flags and pattern.value.upper() != pattern.value.lower())
            and self.literal_names.get(pattern.value, name) == name
        ):
            text = str(pattern.value)
        else:
            return self.terminal(name, rule)
        self.literal_names[text] = name
        return text

    def _leave_out_missing(self, start: Rule) -> None:
        """A terminal that only a postlexer makes has no text. Do without all that needs one."""
        if not self._missing:
            return
        names = ", ".join(rule.name for rule in self._missing.values())
        problem = f"cannot generate the terminal {names}: it is only declared, so give it a pattern"
        usable: set[Any] = set()

        def is_usable(part: Any) -> bool:
            if isinstance(part, Production):
                return all(map(is_usable, part.slots))
            if isinstance(part, Repeat):
                return not part.low or is_usable(part.item)
            return isinstance(part, Terminal) or part in usable

        while more := {r for r in self.rules.values() if any(map(is_usable, r.alternatives))} - usable:
            usable |= more
        if start not in usable:
            raise UsageError(problem)
        self.notices.append(f"{problem}. What needs it is left out")
        self.rules = {name: rule for name, rule in self.rules.items() if rule in usable}
        for rule in self.rules.values():
            rule.alternatives = [
                part
                if isinstance(part, Rule)
                else Production(
                    part.rule,
                    part.kind,
                    [item for item in part.items if not isinstance(item, Repeat) or is_usable(item.item)],
                )
                for part in filter(is_usable, rule.alternatives)
            ]


def _split(alternative: Production | Rule) -> list[Production | Rule]:
    """`?sum: term ("+" term)*` makes no node for a lone term, here as in Lark."""
    if isinstance(alternative, Production) and alternative.kind == alternative.rule:
        name = alternative.rule
        match alternative.items:
            case [Repeat(Rule() as only, 1, high, separator)] if high > 1:
                return [only, Production(name, name, [Repeat(only, 2, high, separator)])]
            case [Rule() as only, Repeat(item, 0, high, separator)] if high:
                return [only, Production(name, name, [only, Repeat(item, 1, high, separator)])]
            case [Repeat(item, 0, high, separator), Rule() as only] if high:
                return [only, Production(name, name, [Repeat(item, 1, high, separator), only])]
    return [alternative]


def _layout_tokens(postlexer: Any) -> dict[str, str]:
    if not hasattr(postlexer, "INDENT_type"):
        return {}
    return {postlexer.NL_type: NEWLINE, postlexer.INDENT_type: INDENT, postlexer.DEDENT_type: DEDENT}


def _keyword_test(parser: lark.Lark) -> Any:
    words = [
        t.pattern for t in parser.terminals if t.pattern.type == "str" and re.search(r"\w", t.pattern.value)
    ]
    is_caseless = parser.options.g_regex_flags & re.IGNORECASE
    exact = {word.value for word in words}
    folded = {word.value.lower() for word in words if is_caseless or "i" in word.flags}
    return lambda text: text in exact or (bool(folded) and text.lower() in folded)
