"""A grammar, ready to use."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

import lark

from covfuzz.errors import UsageError
from covfuzz.grammar.loading import explained, inferred, own_copy
from covfuzz.grammar.parser import Parser
from covfuzz.grammar.reading import Reader
from covfuzz.grammar.rules import DEDENT, INDENT, NEWLINE, Production
from covfuzz.grammar.speller import Speller
from covfuzz.grammar.terminal import Terminal
from covfuzz.grammar.tree import Node
from covfuzz.grammar.verbatim import is_verbatim

MAX_FILE_BYTES = 1 << 20
_SHORT = 4000


class Grammar:
    def __init__(
        self,
        source: str | lark.Lark,
        names: Mapping[str, Sequence[str]] | None = None,
        path: str = "",
        start: str | None = None,
        algorithm: str = "lalr",
    ) -> None:
        """From a grammar's text, or from a parser with its own start rule, postlexer and options.

        `names` has, by `def_` rule, the names to give out first. `algorithm` is the one to try first.
        """
        is_text = isinstance(source, str)
        with explained(path or "grammar", str(source)):
            parser = inferred(str(source), path, start, algorithm) if is_text else own_copy(source, start)
            reader = Reader(parser)
            self.speller = Speller(parser, reader)
        self.algorithm: str = parser.options.parser
        self.rules = reader.rules
        self.notices = [f"{path or 'grammar'}: {notice}" for notice in reader.notices]
        self.start = self.rules[parser.options.start[0]]
        self.productions = list(dict.fromkeys(p for rule in self.rules.values() for p in rule.productions))
        self._by_kind = {production.kind: production for production in reversed(self.productions)}
        self._by_kind |= {repr(production): production for production in self.productions}
        for production in self.productions:
            if production.defines and isinstance(terminal := production.slots[0], Terminal):
                production.names = (names or {}).get(production.rule, terminal.simplest)
        self.has_names = any(production.defines or production.uses for production in self.productions)
        self._parser = Parser(parser, self.rules, reader.literal_names)
        self._literal_names = reader.literal_names
        is_a_guess = is_text and self.algorithm == "lalr" and not self.speller.has_postlexer
        self._guessed = parser if is_a_guess else None

    @classmethod
    def load(
        cls, path: Path, names: Mapping[str, Sequence[str]] | None = None, start: str | None = None
    ) -> Grammar:
        return cls(read_text(path), names, str(path), start)

    @cached_property
    def vocabulary(self) -> list[str | Terminal]:
        """Its literals and terminals, the ignored ones too."""
        items = [item for production in self.productions for item in production.items]
        items += [getattr(item, name, "") for item in items for name in ("item", "separator")]
        layout = {NEWLINE: "\n", INDENT: "\n ", DEDENT: "\t"}
        tokens = (item for item in dict.fromkeys(items) if isinstance(item, str | Terminal))
        ignored = (terminal for terminal in self.speller.ignored if terminal.simplest)
        return [*(layout.get(t, t) if isinstance(t, str) else t for t in tokens), *ignored] or [""]

    def node(self, kind: str, *children: Any) -> Node:
        """A new node. Where several rules have that kind, name one as `rule.kind`."""
        return Node(self._by_kind[kind], list(children))

    def parse(self, text: str, source: str = "<text>") -> Node:
        return self._parser.parse(text, source)

    def parse_saved(self, text: str, source: str = "<text>") -> Node:
        """Parse a file's text, whose byte order mark and line ends the grammar need not allow."""
        text = text.removeprefix("\ufeff")
        errors = []
        for is_second_opinion in (False, True)[: 2 if self._guessed and len(text) <= _SHORT else 1]:
            for variant in dict.fromkeys([text, text.replace("\r\n", "\n")]):
                try:
                    return (self._earley if is_second_opinion else self._parser).parse(variant, source)
                except UsageError as error:
                    errors += [error] * (not is_second_opinion)
        raise errors[-1]

    @cached_property
    def _earley(self) -> Parser:
        """For a grammar that was only taken for LALR."""
        return Parser(own_copy(self._guessed, None, "earley"), self.rules, self._literal_names)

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
        return self.speller.program(node) if node.production in self.start.index else self.speller.part(node)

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


def position(path: Path, token: object) -> str:
    """`file:line:column`. A token that was not parsed from the file stands at its start."""
    return f"{path}:{getattr(token, 'line', 1)}:{getattr(token, 'column', 1)}"
