"""Stored programs, prepared for mutation once and kept ready."""

from contextlib import suppress
from functools import cached_property

from covfuzz.grammar.codec import TooDeep, decode, encode
from covfuzz.grammar.grammar import Grammar
from covfuzz.grammar.places import Indexed
from covfuzz.grammar.printer import Known
from covfuzz.grammar.tree import Node
from covfuzz.grammar.verbatim import SAVED, is_verbatim

_MOST_READY_BYTES = 300_000
"""A prepared program takes a few hundred times its bytes."""
_FEWEST_READY = 4
_MOST_PARSED = 100_000

_Parsed = dict[int, bytes | None]
"""By the hash of a text, the bytes of its tree, which decode many times faster than the text parses."""


class Parent:
    def __init__(self, grammar: Grammar, data: bytes, parsed: _Parsed) -> None:
        self._grammar, self._parsed = grammar, parsed
        self.program: Node = decode(grammar.start, data)

    @cached_property
    def text(self) -> str:
        return self._grammar.print(self.program)

    @cached_property
    def indexed(self) -> Indexed | None:
        """None for a program that has no tree."""
        if self.program.production is not SAVED:
            return None if is_verbatim(self.program) else Indexed(self.program)
        grammar, key = self._grammar, hash(self.text)
        if key not in self._parsed:
            tree = grammar.derivation(self.program)
            self._parsed[key] = encode(grammar.start, tree) if tree else None
        data = self._parsed[key]
        return None if data is None else Indexed(decode(grammar.start, data))

    @cached_property
    def known(self) -> Known:
        return self._grammar.speller.texts_of_parts(self.indexed.tree) if self.indexed else {}

    @cached_property
    def reads_back(self) -> bool:
        return bool(self.indexed and self._grammar.speller.checked(self.indexed.tree, self.known)[1] is None)


class ParentCache:
    def __init__(self, grammar: Grammar) -> None:
        self._grammar = grammar
        self._ready: dict[bytes, Parent] = {}
        self._ready_bytes = 0
        self._parsed: _Parsed = {}

    def get(self, data: bytes) -> Parent:
        parent = self._ready.pop(data, None)
        if parent is None:
            parent = Parent(self._grammar, data, self._parsed)
            self._ready_bytes += len(data)
            while self._ready_bytes > _MOST_READY_BYTES and len(self._ready) >= _FEWEST_READY:
                del self._ready[oldest := next(iter(self._ready))]
                self._ready_bytes -= len(oldest)
            if len(self._parsed) > _MOST_PARSED:
                self._parsed.clear()
        self._ready[data] = parent
        return parent

    def note_tree(self, text: str, tree: Node) -> None:
        """So that the text need not be parsed."""
        with suppress(TooDeep):
            self._parsed[hash(text)] = encode(self._grammar.start, tree)
