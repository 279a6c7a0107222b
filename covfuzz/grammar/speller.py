"""Trees to text that lexes back to the same tokens."""

from functools import cached_property

import lark

from covfuzz.errors import UsageError
from covfuzz.grammar import from_lark
from covfuzz.grammar.delimiting import is_self_delimiting
from covfuzz.grammar.from_lark import Scanner
from covfuzz.grammar.layout import laid_out, print_laid_out
from covfuzz.grammar.lexer import Lexer
from covfuzz.grammar.printer import Known, print_joined, print_packed, token_lister, tokens_of
from covfuzz.grammar.reading import Reader
from covfuzz.grammar.rules import DEDENT, INDENT, NEWLINE
from covfuzz.grammar.tree import Node, nodes_of

_NOTHING: Known = {}


class Speller:
    def __init__(self, parser: lark.Lark, reader: Reader) -> None:
        self._parser, self._reader = parser, reader
        self.ignored = [reader.terminal(name) for name in parser.lexer_conf.ignore]
        self._lexer = Lexer(parser, self.ignored, reader.terminals.values())
        self.tokens, self.names = tokens_of, token_lister(reader.literal_names)
        self.has_postlexer = parser.options.postlex is not None
        self._newline = reader.literal_names.get(NEWLINE, "")
        takes_spaces = not self._newline or reader.terminal(self._newline).matches("\n    ")
        self._indentation = "    " if takes_spaces else "\t"
        self._is_packed = not (self._lexer.gaps or self._newline)
        self._lays_out = {" ", "\n"} <= set(self._lexer.gaps) and not self._newline

    @cached_property
    def needs_no_check(self) -> bool:
        """Whether every tree is known to lex and parse back."""
        if not self._lexer.table or self.has_postlexer or self._parser.options.lexer_callbacks:
            return False
        try:
            is_delimited = is_self_delimiting(self._lexer, self._reader.terminal, self.ignored)
        except UsageError:
            return False
        return is_delimited and not from_lark.has_conflicts(self._parser)

    def part(self, node: Node) -> str:
        """For people: less than a program has no place in which to check it."""
        if self._lays_out:
            return print_laid_out(node, False, _NOTHING)
        return self._lexer.space.join(
            _indented(self.tokens(node), self._indentation)[0] if self._newline else self.tokens(node)
        )

    def program(self, tree: Node, known: Known = _NOTHING) -> str:
        if self._is_packed:
            return print_joined(tree, known) if known else print_packed(tree, "")
        if self.needs_no_check:
            return self._laid_out(tree, known) if self._lays_out else print_packed(tree, self._lexer.space)
        return self._spell(tree, known, checks=False)[0]

    def checked(self, tree: Node, known: Known = _NOTHING) -> tuple[str, int | None]:
        """The text, and the number of a token near which the grammar's own parser would go astray."""
        if self.needs_no_check:
            return self.program(tree, known), None
        return self._spell(tree, known, checks=True)

    def texts_of_parts(self, tree: Node) -> Known:
        """Good for as long as the tree lives and does not change."""
        known: Known = {}
        if self._lays_out or (self._is_packed and self.needs_no_check):
            for node in nodes_of(tree)[:0:-1]:
                known[id(node)] = (
                    laid_out(node, False, known) if self._lays_out else print_joined(node, known)
                )
        return known

    def _laid_out(self, tree: Node, known: Known) -> str:
        return print_laid_out(tree, True, known) + "\n"

    def _spell(self, tree: Node, known: Known, checks: bool) -> tuple[str, int | None]:
        lexer, tokens, meant = self._lexer, self.tokens(tree), self.names(tree)
        names, kept = meant, None
        places, is_accepted = lexer.places(meant)
        misread = None if is_accepted else len(places) - 1
        if self._newline:
            tokens, kept = _indented(tokens, self._indentation)
            names, places = [meant[n] for n in kept], [places[n] for n in kept if n < len(places)]
        text = self._laid_out(tree, known) if self._lays_out else ""
        if not text or lexer.first_misread(text, tokens, names, places) is not None:
            text = self._joined(tokens, names, places)
            if checks and (number := lexer.first_misread(text, tokens, names, places)) is not None:
                misread = kept[number] if kept else number
        if checks and misread is None and self.has_postlexer:
            misread = lexer.first_undelivered(text, meant, self._newline)
        return text, misread

    def _joined(self, tokens: list[str], names: list[str], places: list[Scanner]) -> str:
        if not self._lexer.gaps:
            return "".join(tokens)
        return "".join(map(str.__add__, self._lexer.separated(tokens, names, places), tokens))


def _indented(tokens: list[str], indentation: str) -> tuple[list[str], list[int]]:
    """Turn an indenter's tokens into white space. Also gives the numbers of the tokens that are left."""
    texts: list[str] = []
    kept: list[int] = []
    level, is_line_start = 0, False
    for number, token in enumerate(tokens):
        if token not in (NEWLINE, INDENT, DEDENT):
            texts.append(token)
            kept.append(number)
            is_line_start = False
            continue
        level += (token == INDENT) - (token == DEDENT)
        if token == NEWLINE and not is_line_start:
            texts.append("")
            kept.append(number)
            is_line_start = True
        if is_line_start:
            texts[-1] = "\n" + indentation * level
    return texts, kept
