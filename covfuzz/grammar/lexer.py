"""Keeps printed tokens apart, and checks that a text lexes back to the tokens that were meant."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, repeat
from operator import call, itemgetter, methodcaller
from typing import Any

import lark

from covfuzz.grammar import from_lark
from covfuzz.grammar.from_lark import Scanner
from covfuzz.grammar.specialising import Lazy
from covfuzz.grammar.terminal import Terminal

_WINDOW = 120
"""How far a token's pattern is taken to look past its end, when the gap after it is chosen."""


class Lexer:
    """Uses Lark's own patterns, and under LALR its table, since there the parser's state picks the lexer."""

    def __init__(self, parser: lark.Lark, ignored: Sequence[Terminal], terminals: Iterable[Terminal]) -> None:
        self._parser, self._ignored = parser, ignored
        self._ignored_names = {terminal.name for terminal in ignored}
        self._looking_behind = {terminal.name for terminal in terminals if terminal.expression.before}
        self.table = from_lark.lalr_table(parser) if parser.options.parser == "lalr" else None
        self.is_dynamic = parser.options.lexer in ("dynamic", "dynamic_complete")
        self.scanners = Lazy(self._own_scanner) if self.is_dynamic else from_lark.scanners(parser)
        spaces = [space for space in " \n\t" if any(terminal.matches(space) for terminal in ignored)]
        self.gaps = spaces or [terminal.simplest[0] for terminal in ignored if terminal.simplest][:2]
        """What may stand between two tokens."""
        self.space = " " * (" " in spaces)

    def separated(self, tokens: list[str], names: list[str], places: list[Scanner]) -> list[str]:
        """The gap before each token. From the end, since where a token ends depends on what follows it."""
        gaps = [""] * len(tokens)
        rest = tokens[-1][:_WINDOW] if tokens else ""
        for number in range(len(tokens) - 1, 0, -1):
            token = tokens[number - 1]
            is_glued = token[-1].isspace() or rest[0] in "\r\n" or names[number] in self._looking_behind
            usual = "" if is_glued else self.space
            gaps[number] = usual
            for gap in (usual, "", *self.gaps) if number < len(places) else ():
                text = token + gap + rest
                if self._reads(places[number - 1], names[number - 1], token, text, 0) and (
                    not gap or self._skips(places[number], text, len(token), len(token) + len(gap))
                ):
                    gaps[number] = gap
                    break
            rest = (token + gaps[number] + rest)[:_WINDOW]
        return gaps

    def first_misread(
        self, text: str, tokens: list[str], names: list[str], places: list[Scanner]
    ) -> int | None:
        """The number of the first token that the lexer would not give back."""
        if self.is_dynamic and not self.gaps:
            # Each token must end where the next starts. This takes no step in Python for each.
            ends = list(accumulate(map(len, tokens)))
            matches = list(map(call, map(itemgetter(0), places), repeat(text), [0, *ends]))
            if all(matches) and list(map(methodcaller("end"), matches)) == ends:
                return None
        position = 0
        for number, (token, name, place) in enumerate(zip(tokens, names, places, strict=False)):
            found = place.match(text, position)
            if found and found[0] == token and (self.is_dynamic or self._name(place, found) == name):
                position += len(token)
                continue
            # A token may itself begin with white space, and so seem to start inside the gap.
            start = text.find(token, position + 1)
            if start < 0 or not self._skips(place, text, position, start):
                return number
            if not self._reads(place, name, token, text, start):
                return number
            position = start + len(token)
        return None

    def places(self, names: list[str]) -> tuple[list[Scanner], bool]:
        """The lexer that is in force at each token, as far as the parser gets, and whether it accepts."""
        scanners = self.scanners
        if not self.table:
            return list(
                map(scanners.__getitem__, names) if self.is_dynamic else repeat(scanners[0], len(names))
            ), True
        actions, state, end = self.table
        stack, places = [state], []
        for name in [*names, "$END"]:
            places.append(scanners[state])
            action = actions[state].get(name)
            while type(action) is tuple:
                if action[0]:
                    del stack[-action[0] :]
                stack.append(state := actions[stack[-1]][action[1]])
                if state == end and name == "$END":
                    return places, True
                action = actions[state].get(name)
            if action is None:
                break
            stack.append(state := action)
        return places, False

    def first_undelivered(self, text: str, names: list[str], may_add: str) -> int | None:
        """The same through the postlexer, which may add tokens of one name."""
        delivered: list[lark.Token] = []
        is_accepted = True
        try:
            from_lark.delivered_tokens(self._parser, text, delivered)
        except Exception:
            # Postlexers raise what they like.
            is_accepted = False
        number = 0
        for token in delivered:
            if number < len(names) and token.type == names[number]:
                number += 1
            elif token.type != may_add:
                return number
        return None if is_accepted and number == len(names) else max(number - 1, 0)

    def _own_scanner(self, name: str) -> Scanner:
        """Earley's dynamic lexer tries each terminal by itself."""
        engine, flags = from_lark.regex_engine(self._parser)
        pattern = self._parser.get_terminal(name).pattern.to_regexp()
        return Scanner(engine.compile(pattern, flags).match, {}, [name])

    def _name(self, place: Scanner, found: Any) -> str:
        name: str = found.lastgroup
        return place.retype[name](lark.Token(name, found[0])).type if name in place.retype else name

    def _reads(self, place: Scanner, name: str, token: str, text: str, start: int) -> bool:
        found = place.match(text, start)
        if not found or found.end() != start + len(token):
            return False
        return self.is_dynamic or self._name(place, found) == name

    def _skips(self, place: Scanner, text: str, start: int, stop: int) -> bool:
        while start < stop:
            if self.is_dynamic:
                matches = (terminal.match(text, start) for terminal in self._ignored)
                ends = [found.end() for found in matches if found and found.end() <= stop]
            else:
                found = place.match(text, start)
                ends = [found.end()] if found and found.lastgroup in self._ignored_names else []
            if not ends:
                return False
            start = max(ends)
        return start == stop
