"""Terminals: drawing strings from a regular expression."""

import re
import string
from collections.abc import Callable, Collection
from functools import cached_property
from re import _parser
from typing import Any

from covfuzz.errors import UsageError

Choose = Callable[[int], int]
"""Picks a number below its argument. Always picking 0 gives the simplest string."""
Sampler = Callable[[Choose], str]

_ALPHABET = string.ascii_letters + string.digits + string.punctuation + " \t\n"
_CATEGORIES = {
    "CATEGORY_DIGIT": r"\d",
    "CATEGORY_NOT_DIGIT": r"\D",
    "CATEGORY_SPACE": r"\s",
    "CATEGORY_NOT_SPACE": r"\S",
    "CATEGORY_WORD": r"\w",
    "CATEGORY_NOT_WORD": r"\W",
}
_WIDEST_RANGE = 256
_ATTEMPTS = 200


class Terminal:
    """A token whose text varies."""

    min_size = 0

    def __init__(self, name: str, pattern: str, keywords: Collection[str]) -> None:
        self.name = name
        self._fullmatch = re.compile(pattern).fullmatch
        self._keywords = keywords
        self._sampler = _sequence(name, _parser.parse(pattern))

    def accepts(self, text: str) -> bool:
        return self._fullmatch(text) is not None and text not in self._keywords

    def sample(self, choose: Choose) -> str:
        text = self._sampler(choose)
        return text if self.accepts(text) else self.simplest[0]

    @cached_property
    def simplest(self) -> list[str]:
        """A few of its strings, the simplest first."""
        texts = (self._sampler(_digits_of(number)) for number in range(_ATTEMPTS))
        accepted = sorted(dict.fromkeys(filter(self.accepts, texts)), key=len)
        if not accepted:
            raise UsageError(f"cannot generate the terminal {self.name}: simplify its regular expression")
        return accepted


def _digits_of(number: int) -> Choose:
    def choose(bound: int) -> int:
        nonlocal number
        number, digit = divmod(number, bound)
        return digit

    return choose


def _sequence(name: str, items: Any) -> Sampler:
    parts = [_item(name, str(operator), argument) for operator, argument in items]
    return parts[0] if len(parts) == 1 else lambda choose: "".join([part(choose) for part in parts])


def _item(name: str, operator: str, argument: Any) -> Sampler:
    match operator:
        case "LITERAL":
            return lambda choose: chr(argument)
        case "IN" | "ANY" | "NOT_LITERAL":
            characters = _characters(operator, argument)
            return lambda choose: characters[choose(len(characters))]
        case "BRANCH":
            branches = [_sequence(name, branch) for branch in argument[1]]
            return lambda choose: branches[choose(len(branches))](choose)
        case "SUBPATTERN":
            return _sequence(name, argument[3])
        case "MAX_REPEAT" | "MIN_REPEAT":
            return _repeat(argument[0], argument[1], _sequence(name, argument[2]))
        case "AT" | "ASSERT" | "ASSERT_NOT":
            # These consume nothing, and `accepts` checks them.
            return lambda choose: ""
    raise UsageError(f"cannot generate the terminal {name}: rewrite it without {operator.lower()}")


def _repeat(low: int, high: int, part: Sampler) -> Sampler:
    def sample(choose: Choose) -> str:
        parts = [part(choose) for _ in range(low)]
        while len(parts) < high and choose(3) == 2:
            parts.append(part(choose))
        return "".join(parts)

    return sample


def _characters(operator: str, argument: Any) -> str:
    if operator == "ANY":
        return _ALPHABET.replace("\n", "")
    if operator == "NOT_LITERAL":
        return _ALPHABET.replace(chr(argument), "")
    listed = ""
    for kind, value in argument:
        match str(kind):
            case "LITERAL":
                listed += chr(value)
            case "RANGE":
                listed += "".join(map(chr, range(value[0], min(value[1] + 1, value[0] + _WIDEST_RANGE))))
            case "CATEGORY":
                listed += "".join(re.findall(_CATEGORIES[str(value)], _ALPHABET))
    if str(argument[0][0]) == "NEGATE":
        return "".join(character for character in _ALPHABET if character not in listed)
    return listed
