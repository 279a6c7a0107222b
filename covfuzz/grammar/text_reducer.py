"""Shrinks a text that is no sentence of the grammar: by lines, then tokens, then characters."""

import re
from collections.abc import Callable, Iterator

_UNITS = [re.compile(unit, re.DOTALL) for unit in (r"[^\n]*\n|[^\n]+", r"\w+|\s+|.", ".")]
_SHORT = 48
"""In a text of up to this many tokens, any two are also tried together, as brackets and quotes need."""


def reduce_text(text: str, fails: Callable[[str], bool]) -> Iterator[str]:
    """Yield the best text so far after every call of `fails`."""
    tried = set()

    def attempt(candidate: str) -> Iterator[str]:
        nonlocal text
        if hash(candidate) not in tried:
            tried.add(hash(candidate))
            if fails(candidate):
                text = candidate
            yield text

    previous = None
    while text != previous:
        previous = text
        for unit in _UNITS:
            pieces = unit.findall(text)
            length = len(pieces)
            while length:
                stop = len(pieces)
                while stop > 0:
                    start = max(stop - length, 0)
                    yield from attempt(candidate := "".join(pieces[:start] + pieces[stop:]))
                    if text is candidate:
                        del pieces[start:stop]
                    stop = start
                length //= 2
        if text == previous:
            for candidate in _last_resorts(_UNITS[1].findall(text)):
                yield from attempt(candidate)
                if text != previous:
                    break


def _last_resorts(tokens: list[str]) -> Iterator[str]:
    for first in range(len(tokens) if len(tokens) <= _SHORT else 0):
        for last in range(len(tokens) - 1, first, -1):
            yield "".join(tokens[:first] + tokens[last + 1 :])
            yield "".join(tokens[:first] + tokens[first + 1 : last] + tokens[last + 1 :])
