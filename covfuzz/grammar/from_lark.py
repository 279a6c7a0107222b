"""Reads rules out of Lark. Every private name of Lark that covfuzz uses is in this module."""

import copy
import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import lark
import lark.load_grammar
from lark.grammar import NonTerminal, Symbol
from lark.lexer import PatternStr

from covfuzz.errors import UsageError
from covfuzz.grammar.rules import Production, Repeat, Rule, Slot, complete
from covfuzz.grammar.terminal import Terminal

_LOADER: Any = lark.load_grammar
_BOUNDS = {"?": (0, 1), "*": (0, math.inf), "+": (1, math.inf)}


def load(source: str, path: str, import_paths: Any) -> Any:
    """The grammar's definitions, with its imports, overrides and extensions applied."""
    return _LOADER.load_grammar(source, path, import_paths, False)[0]


def patterns(definitions: Any) -> list[str]:
    """Every regular expression that is written in the grammar."""
    trees = [tree for _, (tree, _) in definitions.term_defs if tree]
    trees += [tree for _, _, tree, _ in definitions.rule_defs]
    literals = (literal.children[0] for tree in trees for literal in tree.find_data("literal"))
    return [_LOADER._literal_to_pattern(literal).to_regexp() for literal in literals]


def declared(definitions: Any) -> list[str]:
    return [str(name) for name, (tree, _) in definitions.term_defs if tree is None]


def rule_uses(definitions: Any) -> dict[str, set[str]]:
    """For each rule that is no template, the rules that it names. What a template names counts as used."""
    uses = {
        str(name): {str(symbol.name) for symbol in tree.scan_values(lambda v: isinstance(v, NonTerminal))}
        for name, _, tree, _ in definitions.rule_defs
    }
    templates = {str(name) for name, parameters, _, _ in definitions.rule_defs if parameters}
    by_templates = {used for name in templates for used in uses.pop(name)}
    return {name: used | by_templates for name, used in uses.items()}


def newline_terminal(definitions: Any, indent: str) -> str | None:
    """The terminal that stands before `indent` in some rule, else one that is named like a newline."""
    for _, _, tree, _ in definitions.rule_defs:
        symbols = list(tree.scan_values(lambda value: isinstance(value, Symbol)))
        for previous, symbol in pairwise(symbols):
            if symbol.name == indent and previous.is_term:
                return str(previous.name)
    names = (str(name) for name, (tree, _) in definitions.term_defs if tree)
    return next((name for name in names if name.strip("_") in ("NL", "NEWLINE", "EOL")), None)


def read_rules(parser: lark.Lark) -> dict[str, Rule]:
    """The rules that the start rule reaches, by name. Groups in parentheses become rules too."""
    reader = _Reader(parser)
    reader.rule(parser.options.start[0])
    complete(reader.rules.values())
    return reader.rules


def build_with(parser: lark.Lark, builder: Callable[[str, str | None], Callable[[list[Any]], Any]]) -> None:
    """Replace Lark's tree building. `builder(rule, alias)` gives what to call with a match's children.

    The rules that Lark makes up for repeats are spliced into their parent.
    """
    for rule in parser.rules:
        name = str(rule.origin.name)
        build = None if name.startswith("__") else builder(name, rule.alias)
        parser._callbacks[rule] = _splicing(build)


def _splicing(build: Callable[[list[Any]], Any] | None) -> Callable[[list[Any]], Any]:
    def callback(children: list[Any]) -> Any:
        # Repeats recurse on the left: growing that list in place keeps a long one linear.
        flat = children[0] if children and type(children[0]) is list else []
        for child in children[1:] if flat else children:
            flat += child if type(child) is list else [child]
        return build(flat) if build else flat

    return callback


class _Reader:
    def __init__(self, parser: lark.Lark) -> None:
        self.rules: dict[str, Rule] = {}
        self._terminals: dict[str, Terminal] = {}
        self._patterns = list(parser.terminals)
        self._keywords = {t.pattern.value for t in self._patterns if isinstance(t.pattern, PatternStr)}
        self._definitions = copy.deepcopy(parser.grammar.rule_defs)
        load_grammar: Any = lark.load_grammar
        self._prepare = (
            load_grammar.PrepareLiterals()
            * load_grammar.ValidateSymbols()
            * load_grammar.PrepareAnonTerminals(self._patterns)
            * load_grammar.ApplyTemplates(self._definitions)
        )

    def rule(self, name: str) -> Rule:
        if name not in self.rules:
            body = next(body for defined, _, body, _ in self._definitions if defined == name)
            self._fill(name, self._prepare.transform(body).children)
        return self.rules[name]

    def _fill(self, name: str, alternatives: list[Any]) -> Rule:
        rule = self.rules[name] = Rule(name)
        for alternative in alternatives:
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
            separator = self._separator(previous, part)
            if separator:
                items[-1] = Repeat(self._repeatable(rule, items[-1]), 1, math.inf, separator)
            else:
                items.append(self._item(rule, part))
        return items

    def _separator(self, previous: Any, part: Any) -> str:
        """The comma, if these two are `x ("," x)*`."""
        match part:
            case lark.Tree("expr", [lark.Tree("expansions", [lark.Tree(_, [first, second])]), "*"]):
                if second == previous and not isinstance(first, lark.Tree | NonTerminal):
                    literal = self._terminal(first.name)
                    return literal if isinstance(literal, str) else ""
        return ""

    def _item(self, rule: str, part: Any) -> Slot | str:
        if not isinstance(part, lark.Tree):
            return self._terminal(part.name) if part.is_term else self.rule(str(part.name))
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
        return f"({rule} {len(self.rules)})"

    def _terminal(self, name: str) -> Terminal | str:
        pattern = next((terminal.pattern for terminal in self._patterns if terminal.name == name), None)
        if pattern is None:
            raise UsageError(f"cannot generate the terminal {name}: give it a pattern")
        if isinstance(pattern, PatternStr):
            return pattern.value
        if name not in self._terminals:
            self._terminals[name] = Terminal(name, pattern.to_regexp(), self._keywords)
        return self._terminals[name]
