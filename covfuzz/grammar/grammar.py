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
from covfuzz.grammar.loading import inferred, own_copy
from covfuzz.grammar.parser import Parser
from covfuzz.grammar.printer import print_laid_out, print_packed
from covfuzz.grammar.rules import Production
from covfuzz.grammar.terminal import Terminal
from covfuzz.grammar.tree import Node
from covfuzz.grammar.verbatim import is_verbatim

MAX_FILE_BYTES = 1 << 20


class Grammar:
    def __init__(
        self,
        source: str | lark.Lark,
        names: Mapping[str, Sequence[str]] | None = None,
        path: str = "",
        start: str | None = None,
    ) -> None:
        """From a grammar's text, or from a parser with its own start rule, postlexer and options.

        `names` has, by `def_` rule, the names to give out first.
        """
        try:
            parser = inferred(source, path, start) if isinstance(source, str) else own_copy(source, start)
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
        self.has_names = any(production.defines or production.uses for production in self.productions)
        items = (getattr(item, "item", item) for production in self.productions for item in production.items)
        self.vocabulary = [item for item in dict.fromkeys(items) if isinstance(item, str | Terminal)] or [""]
        self._parser = Parser(parser, self.rules)
        ignored = [t.pattern.to_regexp() for t in parser.terminals if t.name in parser.ignore_tokens]
        self._ignored = {space for space in " \n" if any(re.fullmatch(p, space) for p in ignored)}

    @classmethod
    def load(
        cls, path: Path, names: Mapping[str, Sequence[str]] | None = None, start: str | None = None
    ) -> Grammar:
        return cls(read_text(path), names, str(path), start)

    def node(self, kind: str, *children: Any) -> Node:
        """A new node. Where several rules have that kind, name one as `rule.kind`."""
        return Node(self._by_kind[kind], list(children))

    def parse(self, text: str, source: str = "<text>") -> Node:
        return self._parser.parse(text, source)

    def parse_saved(self, text: str, source: str = "<text>") -> Node:
        """Parse a file's text, whose byte order mark and line ends the grammar need not allow."""
        text = text.removeprefix("\ufeff")
        try:
            return self.parse(text, source)
        except UsageError:
            if "\r\n" not in text:
                raise
            return self.parse(text.replace("\r\n", "\n"), source)

    def derivation(self, program: Node) -> Node | None:
        """The tree of a program that may be verbatim, if it has one."""
        if not is_verbatim(program):
            return program
        try:
            return self.parse_saved(program.children[0])
        except UsageError:
            return None

    def print(self, node: Node) -> str:
        if is_verbatim(node):
            return str(node.children[0])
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


def read_text(path: Path, exactly: bool = False) -> str:
    """Without its byte order mark and with plain line ends, unless `exactly`."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UsageError(f"{path}: larger than {MAX_FILE_BYTES >> 20} MiB: split it up")
        return path.read_bytes().decode() if exactly else path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise UsageError(f"{path}:{line}: not UTF-8 text: save it as UTF-8") from None
