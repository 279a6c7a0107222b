"""Terminals: tokens whose text varies."""

import random
import re
from collections.abc import Callable
from functools import cached_property
from typing import Any

from covfuzz.grammar.regexes import Choose, Draw, Expression

_SYSTEMATIC = 200
_RANDOM = 5000
_ATTEMPTS = 6


class Terminal:
    min_size: float = 0

    def __init__(
        self,
        name: str,
        pattern: str,
        is_keyword: Callable[[str], object] = lambda text: False,
        engine: Any = re,
        flags: int = 0,
    ) -> None:
        """`engine` is `re` or `regex`."""
        self.name = name
        self.expression = Expression(pattern, flags)
        compiled = engine.compile(pattern, flags)
        self.match, self._fullmatch, self._is_keyword = compiled.match, compiled.fullmatch, is_keyword
        draws = [Draw(_digits_of(number), bool, {}) for number in range(4)]
        before, after = (
            dict.fromkeys(["", *(piece.sample(draw) for piece in pieces for draw in draws)])
            for pieces in (self.expression.before, self.expression.after)
        )
        self._contexts = [(left, right) for left in before for right in after]
        """Surroundings that its lookarounds may need."""

    def matches(self, text: str) -> bool:
        """Whether a lexer could have given this text, if only in some places."""
        return self._fullmatch(text) is not None or self._is_token(text)

    def accepts(self, text: str) -> bool:
        """Whether the text is one whole token, and no keyword."""
        return self._is_token(text) and not self._is_keyword(text)

    def _is_token(self, text: str) -> bool:
        for left, right in self._contexts:
            found = self.match(left + text + right, len(left))
            if found and found.end() == len(left) + len(text):
                return bool(text)
        return False

    def sample(self, choose: Choose, goes_on: Callable[[], bool] | None = None) -> str:
        """`goes_on` says whether a repeat gets one more item."""
        for _ in range(_ATTEMPTS):
            text = self._draw(choose, goes_on)
            if self.accepts(text):
                return text
        return self.simplest[len(text) % len(self.simplest)]

    def _draw(self, choose: Choose, goes_on: Callable[[], bool] | None = None) -> str:
        return self.expression.whole.sample(Draw(choose, goes_on or (lambda: choose(3) == 2), {}))

    @cached_property
    def simplest(self) -> list[str]:
        """A few of its strings, the simplest first. Empty if none could be found."""
        texts = [self._draw(_digits_of(number)) for number in range(_SYSTEMATIC)]
        if not any(map(self.accepts, texts)):
            rng = random.Random(0)
            texts += [self._draw(rng.randrange, lambda: rng.random() < 0.75) for _ in range(_RANDOM)]
        if not any(map(self.accepts, texts)):
            # All its strings are keywords elsewhere in the grammar.
            self._is_keyword = lambda text: False
        return sorted(dict.fromkeys(filter(self.accepts, texts)), key=len)[:_SYSTEMATIC]


def _digits_of(number: int) -> Choose:
    def choose(bound: int) -> int:
        nonlocal number
        number, digit = divmod(number, bound)
        return digit

    return choose
