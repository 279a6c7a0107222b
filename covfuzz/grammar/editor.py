"""Small edits of a printed program, which lead a parser to its error paths."""

import random
import re
from collections.abc import Callable

from covfuzz.grammar.grammar import Grammar

_TOKEN = re.compile(r"(?<!\w)\w+|\W|\Z")
# NEL, no-break space, letters whose case is odd, a combining accent, a digit that is not ASCII, the line
# separator, a byte order mark, and the ends of Unicode's planes.
_ODD = "\x85\xa0\xe9\xdf\u0130\u0301\u0663\u2028\u4e2d\ufeff\uffff\U0001f600\U0010ffff"
_CHARACTERS = "".join(map(chr, range(128))) + "\\\"'\n\r\t 09" * 4 + _ODD
_LONGEST_SPAN = 24


class Editor:
    def __init__(self, grammar: Grammar, rng: random.Random, mutate_bytes: Callable[[bytes], bytes]) -> None:
        self._grammar, self._rng, self._mutate_bytes = grammar, rng, mutate_bytes

    def edit(self, text: str, donor: str) -> str:
        """Replace a token, a character or a span, once or twice."""
        for _ in range(self._rng.choice((1, 1, 1, 2))):
            if self._rng.random() < 0.08:
                text = text[: self._place(text)]
            else:
                start, stop = self._span(text)
                text = text[:start] + self._replacement(text[start:stop], donor or text) + text[stop:]
        return text

    def _place(self, text: str) -> int:
        return int(self._rng.random() * (len(text) + 1))

    def _span(self, text: str) -> tuple[int, int]:
        start, draw = self._place(text), self._rng.random()
        if draw < 0.45:
            token = _TOKEN.search(text, start)
            assert token
            return token.span()
        return start, start + (1 if draw < 0.85 else self._rng.randrange(_LONGEST_SPAN))

    def _replacement(self, old: str, donor: str) -> str:
        rng = self._rng
        match rng.randrange(12):
            case 0 | 1:
                return ""
            case 2:
                return old * rng.choice((2, 2, 2, 3, 20))
            case 3:
                return rng.choice((old.swapcase(), old[::-1]))
            case 4:
                return self._mutate_bytes(old.encode()).decode(errors="ignore")
            case 5:
                new = donor[slice(*self._span(donor))]
            case 6 | 7 | 8:
                token = rng.choice(self._grammar.vocabulary)
                new = token if isinstance(token, str) else token.sample(rng.randrange)
            case _:
                new = rng.choice(_CHARACTERS)
        return rng.choice((new, new + old))
