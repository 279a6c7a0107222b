"""A grammar, ready to use."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import lark

from covfuzz.errors import UsageError
from covfuzz.grammar.from_lark import read_rules
from covfuzz.grammar.parser import Parser
from covfuzz.grammar.printer import print_laid_out, print_packed
from covfuzz.grammar.rules import Production
from covfuzz.grammar.terminal import Terminal
from covfuzz.grammar.tree import Node

MAX_FILE_BYTES = 1 << 20


class Grammar:
    def __init__(self, source: str, names: Mapping[str, Sequence[str]] | None = None, path: str = "") -> None:
        """`names` has, by `def_` rule, the names to give out first."""
        try:
            parser = lark.Lark(source, parser="lalr", source_path=path or None)
            self.rules = read_rules(parser)
        except (lark.LarkError, UsageError) as error:
            raise UsageError(f"{path or 'grammar'}: {str(error).strip().splitlines()[0]}") from None
        self.start = self.rules[parser.options.start[0]]
        self.productions = list(dict.fromkeys(p for rule in self.rules.values() for p in rule.productions))
        self._by_kind = {production.kind: production for production in reversed(self.productions)}
        self._by_kind |= {repr(production): production for production in self.productions}
        for production in self.productions:
            if production.defines and isinstance(terminal := production.slots[0], Terminal):
                production.names = (names or {}).get(production.rule, terminal.simplest)
        self._parser = Parser(parser, self.rules)
        ignored = [t.pattern.to_regexp() for t in parser.terminals if t.name in parser.ignore_tokens]
        self._ignored = {space for space in " \n" if any(re.fullmatch(p, space) for p in ignored)}

    @classmethod
    def load(cls, path: Path, names: Mapping[str, Sequence[str]] | None = None) -> Grammar:
        return cls(read_text(path), names, str(path))

    def node(self, kind: str, *children: Any) -> Node:
        """A new node. Where several rules have that kind, name one as `rule.kind`."""
        return Node(self._by_kind[kind], list(children))

    def parse(self, text: str, source: str = "<text>") -> Node:
        return self._parser.parse(text, source)

    def print(self, node: Node) -> str:
        if len(self._ignored) < 2:
            return print_packed(node, " " if " " in self._ignored else "")
        is_root = node.production in self.start.index
        return print_laid_out(node, is_root) + "\n" * is_root

    def names(self, definition: Production) -> Iterator[str]:
        """The names that a `def_` production gives out, in order."""
        terminal = definition.slots[0]
        assert isinstance(terminal, Terminal)
        first = definition.names
        yield from first
        if terminal.accepts(f"{first[0]}1"):
            yield from filter(terminal.accepts, (f"{first[0]}{number}" for number in count(1)))


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UsageError(f"{path}: larger than {MAX_FILE_BYTES >> 20} MiB: split it up")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise UsageError(f"{path}:{line}: not UTF-8 text: save it as UTF-8") from None
