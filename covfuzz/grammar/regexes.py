"""Reads a regular expression, to draw strings from it and to tell which characters it can match."""

import re
import string
from collections.abc import Callable
from re import _parser
from typing import Any, NamedTuple

import regex

Choose = Callable[[int], int]
"""Picks a number below its argument. Always picking 0 gives the simplest string."""

_USUAL = string.ascii_letters + string.digits + string.punctuation + " \t\n"
_CONTROLS = "".join(chr(code) for code in range(128) if chr(code) not in _USUAL)
_FOREIGN = "\xe9\xc9\xdf\xa0\xd7\u03bb\u0416\u05d0\u0301\u0663\u2003\u20ac\u3042\u4e2d\U0001d49c\U0001f600"
_CATEGORIES = {"DIGIT": r"\d", "SPACE": r"\s", "WORD": r"\w"}
_PROPERTY = re.compile(r"\\[pP](?:\{[^}]*\}|\w)|\[:\^?[a-z]+:\]|\(\?<(?=\w)|\\.", re.DOTALL)
_FIRST_STAND_IN = 0xF0000
_WIDEST_RANGE = 256
_RARITY = 24


class Unsupported(Exception):
    """The argument says what."""


class Draw(NamedTuple):
    """The state of one drawing."""

    choose: Choose
    goes_on: Callable[[], bool]
    groups: dict[int, str]


class Piece(NamedTuple):
    """A part of an expression. In `first` and `anywhere`, U+0080 stands for all that is not ASCII."""

    sample: Callable[[Draw], str]
    first: frozenset[str] = frozenset()
    anywhere: frozenset[str] = frozenset()
    may_be_empty: bool = True


class Expression:
    def __init__(self, pattern: str, flags: int = 0) -> None:
        self._properties: list[str] = []
        self.before: list[Piece] = []
        self.after: list[Piece] = []
        """What its lookbehinds and its lookaheads ask for."""
        self.looks_around = False
        try:
            parsed = _parser.parse(_PROPERTY.sub(self._standard_form, pattern), flags)
        except re.error as error:
            raise Unsupported(error.msg) from None
        self.whole = self._sequence(parsed, bool(parsed.state.flags & re.IGNORECASE))
        self.ends_with_literal = _ends_with_literal(parsed)

    def _standard_form(self, found: re.Match[str]) -> str:
        """`re` cannot read the `regex` module's classes, so a private character stands in for each."""
        text = found[0]
        if text == "(?<":
            return "(?P<"
        if len(text) == 2:
            return text
        self._properties.append(f"[{text}]")
        return chr(_FIRST_STAND_IN + len(self._properties) - 1)

    def _sequence(self, items: Any, any_case: bool) -> Piece:
        pieces = [self._item(str(operator), argument, any_case) for operator, argument in items]
        if len(pieces) == 1:
            return pieces[0]
        samplers = [piece.sample for piece in pieces]
        solid = next((n for n, piece in enumerate(pieces) if not piece.may_be_empty), len(pieces))
        return Piece(
            lambda draw: "".join([sample(draw) for sample in samplers]),
            frozenset().union(*(piece.first for piece in pieces[: solid + 1])),
            frozenset().union(*(piece.anywhere for piece in pieces)),
            solid == len(pieces),
        )

    def _item(self, operator: str, argument: Any, any_case: bool) -> Piece:
        match operator:
            case "LITERAL":
                return self._class([(operator, argument)], any_case)
            case "NOT_LITERAL":
                return self._class([("NEGATE", None), ("LITERAL", argument)], any_case)
            case "ANY":
                return self._item("NOT_LITERAL", ord("\n"), False)._replace(anywhere=_EVERYTHING)
            case "IN":
                return self._class([(str(kind), value) for kind, value in argument], any_case)
            case "BRANCH":
                return _either([self._sequence(branch, any_case) for branch in argument[1]])
            case "SUBPATTERN":
                group, added, removed, items = argument
                any_case = bool(any_case or added & re.IGNORECASE) and not removed & re.IGNORECASE
                piece = self._sequence(items, any_case)
                return _captured(piece, group) if group else piece
            case "ATOMIC_GROUP":
                return self._sequence(argument, any_case)
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                return _repeated(self._sequence(argument[2], any_case), argument[0], argument[1])
            case "GROUPREF":
                return Piece(lambda draw: draw.groups.get(argument, ""), _EVERYTHING, _EVERYTHING)
            case "GROUPREF_EXISTS":
                yes, no = (self._sequence(branch or [], any_case) for branch in argument[1:])
                return _either([yes, no])._replace(
                    sample=lambda draw: (yes if argument[0] in draw.groups else no).sample(draw)
                )
            case "AT" | "ASSERT" | "ASSERT_NOT" | "FAILURE":
                # These consume nothing. A drawn string is matched afterwards, which checks them.
                self.looks_around = True
                if operator == "ASSERT":
                    side = self.after if argument[0] > 0 else self.before
                    side.append(self._sequence(argument[1], any_case))
                return Piece(lambda draw: "")
        raise Unsupported(operator.lower())

    def _class(self, members: list[tuple[str, Any]], any_case: bool) -> Piece:
        usual = rare = ""
        for kind, value in members:
            if kind == "LITERAL" and 0 <= value - _FIRST_STAND_IN < len(self._properties):
                found = _having(self._properties[value - _FIRST_STAND_IN])
            elif kind == "CATEGORY":
                name = str(value).removeprefix("CATEGORY_")
                escape = _CATEGORIES[name.removeprefix("NOT_")]
                found = re.findall(
                    escape.upper() if "NOT_" in name else escape, _USUAL + _CONTROLS + _FOREIGN
                )
            else:
                usual += chr(value) if kind == "LITERAL" else _between(*value) if kind == "RANGE" else ""
                continue
            usual += "".join(character for character in found if character in _USUAL)
            rare += "".join(character for character in found if character not in _USUAL)
        if any_case:
            usual += "".join(c.swapcase() for c in usual if c.isascii() and c.swapcase() not in usual)
        if members[0][0] == "NEGATE":
            ranges = [range(value[0], value[1] + 1) for kind, value in members if kind == "RANGE"]
            listed = usual + rare
            usual, rare = (
                "".join(c for c in characters if c not in listed and not any(ord(c) in r for r in ranges))
                for characters in (_USUAL, _CONTROLS + _FOREIGN)
            )
        reach = frozenset(min(character, "\x80") for character in usual + rare)
        # Few who write \d mean the digits of other scripts.
        return Piece(_one_of(usual, "" if usual and rare.isdigit() else rare), reach, reach, False)


_EVERYTHING = frozenset(map(chr, range(0x81)))


def _having(members: str) -> list[str]:
    find = regex.compile(members).findall
    found: list[str] = find(_USUAL + _CONTROLS + _FOREIGN)
    return found if len(found) > 3 else found + find(_between(0x80, 0x1FFFF, every=True))[:_WIDEST_RANGE]


def _between(low: int, high: int, every: bool = False) -> str:
    """Of a wide range, its start, its end and some characters in between. Never a surrogate."""
    codes = list(range(low, high + 1)) if every or high - low < _WIDEST_RANGE else []
    if not codes:
        start = range(low, max(low + 32, 0x80))
        codes = [*start, *range(start.stop, high, (high - low) // (24 if low < 0x80 else 96)), high]
    return "".join(chr(code) for code in codes if not 0xD800 <= code <= 0xDFFF)


def _one_of(usual: str, rare: str) -> Callable[[Draw], str]:
    if usual.strip(_CONTROLS + "".join(c for c in usual if not c.isascii())):
        # Where a class has ASCII text, that stays the most of what it gives.
        rare += "".join(character for character in usual if character not in _USUAL)
        usual = "".join(character for character in usual if character in _USUAL)
    usual, rare = (usual, rare) if usual else (rare, "")
    if len(usual) <= 1 and not rare:
        return lambda draw: usual
    if not rare:
        return lambda draw: usual[draw.choose(len(usual))]

    def sample(draw: Draw) -> str:
        common = len(usual) * (_RARITY - 1)
        choice = draw.choose(common + len(usual))
        return usual[choice % len(usual)] if choice < common else rare[draw.choose(len(rare))]

    return sample


def _either(pieces: list[Piece]) -> Piece:
    return Piece(
        lambda draw: pieces[draw.choose(len(pieces))].sample(draw),
        frozenset().union(*(piece.first for piece in pieces)),
        frozenset().union(*(piece.anywhere for piece in pieces)),
        any(piece.may_be_empty for piece in pieces),
    )


def _captured(piece: Piece, group: int) -> Piece:
    def sample(draw: Draw) -> str:
        text = draw.groups[group] = piece.sample(draw)
        return text

    return piece._replace(sample=sample)


def _repeated(piece: Piece, low: int, high: int) -> Piece:
    part = piece.sample

    def sample(draw: Draw) -> str:
        text, count = "", 0
        while count < low or (count < high and draw.goes_on()):
            text += part(draw)
            count += 1
        return text

    return piece._replace(sample=sample, may_be_empty=piece.may_be_empty or not low)


def _ends_with_literal(items: Any) -> bool:
    if not len(items):
        return False
    operator, argument = items[-1]
    match str(operator):
        case "SUBPATTERN":
            return _ends_with_literal(argument[3])
        case "BRANCH":
            return all(map(_ends_with_literal, argument[1]))
    return str(operator) == "LITERAL" and argument < _FIRST_STAND_IN
