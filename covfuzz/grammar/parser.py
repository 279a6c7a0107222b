"""Text to trees, or to a message that says where and why not."""

import re
import time
from typing import Any

import lark

from covfuzz.errors import UsageError
from covfuzz.grammar.fitting import Fitter
from covfuzz.grammar.from_lark import build_with, watch_earley
from covfuzz.grammar.rules import Rule
from covfuzz.grammar.tree import Node

_MOST_EXPECTED = 14
_LONGEST_EARLEY_SECONDS = 10


class Parser:
    def __init__(self, parser: lark.Lark, rules: dict[str, Rule], literal_names: dict[str, str]) -> None:
        self._lark, self._deadline = parser, 0.0
        fitter = Fitter(literal_names)
        build_with(parser, lambda name, alias: fitter.builder(rules.get(name, Rule(name)), alias))
        if parser.options.parser == "earley":
            watch_earley(parser, self._check_time)

    def _check_time(self) -> None:
        if time.process_time() > self._deadline:
            raise UsageError(f" Earley's parser needs over {_LONGEST_EARLEY_SECONDS} s for it: split it up")

    def parse(self, text: str, source: str) -> Node:
        self._deadline = time.process_time() + _LONGEST_EARLEY_SECONDS
        try:
            parsed: Any = self._lark.parse(text)
        except lark.UnexpectedInput as error:
            raise UsageError(f"{source}:{self._explain(error, text)}") from None
        except UsageError as error:
            raise UsageError(f"{source}:{error}") from None
        except Exception as error:
            # Postlexers raise what they like.
            raise UsageError(f"{source}: {type(error).__name__}: {error}") from None
        tree: Node = parsed.node
        return tree

    def _explain(self, error: Any, text: str) -> str:
        line, column = error.line, error.column
        if isinstance(error, lark.UnexpectedCharacters):
            found, names = ascii(error.char), error.allowed
        else:
            found, names = ascii(str(error.token)[:40]), _accepted(error)
            if error.token.type in ("$END", "<EOF>"):
                lines = text.rstrip().split("\n")
                found, line, column = "the end of the file", len(lines), len(lines[-1]) + 1
        literals = {t.name: repr(t.pattern.value) for t in self._lark.terminals if t.pattern.type == "str"}
        literals["$END"] = "the end of the file"
        expected = sorted({literals.get(name, name) for name in names or ()}, key=_words_first)
        more = " ..." if len(expected) > _MOST_EXPECTED else ""
        return f"{line}:{column}: found {found}, expected {' or '.join(expected[:_MOST_EXPECTED])}{more}"


def _accepted(error: Any) -> Any:
    """Lark finds `accepts` by feeding the parser empty tokens, which a builder may refuse."""
    try:
        return getattr(error, "accepts", None) or error.expected
    except UsageError:
        return error.expected


def _words_first(text: str) -> tuple[bool, str]:
    return not re.search(r"\w", text), text
