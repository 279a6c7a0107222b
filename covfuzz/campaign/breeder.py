"""Makes the next program: a new one, a mutant, a cross or an edit, in the shares that have lately paid."""

import math
import random
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from covfuzz.grammar import Generator, Grammar, Mutator, Node, decode, encode
from covfuzz.grammar.editor import Editor
from covfuzz.grammar.mutator import Choices
from covfuzz.grammar.places import Indexed
from covfuzz.grammar.printer import Known
from covfuzz.grammar.sentences import Sentences
from covfuzz.grammar.tree import nodes_of
from covfuzz.grammar.verbatim import EDITED, is_verbatim, verbatim
from covfuzz.target import Target

_SHARES = {"generate": 0.2, "mutate": 0.6, "cross": 0.2}
_EDITS = 0.25
_MEMORY = 0.999
_MOST_GROWTH = 2
"""A mutant has at most this many times the nodes of a typical new program, unless its parent had more."""
_ATTEMPTS = 4
_MOST_CACHED_BYTES = 400_000
_FEWEST_CACHED = 4
_SHORT_FOR_EARLEY = 200


class Recipe(NamedTuple):
    """How a program was made."""

    way: str
    choices: Choices
    sent: tuple[str, Node] | None = None
    """The text that went in place of a tree, and that tree."""


class _Parent:
    def __init__(self, grammar: Grammar, data: bytes) -> None:
        self._grammar = grammar
        self.program: Node = decode(grammar.start, data)

    @cached_property
    def text(self) -> str:
        return self._grammar.print(self.program)

    @cached_property
    def indexed(self) -> Indexed | None:
        tree = None if self.program.production is EDITED else self._grammar.derivation(self.program)
        return Indexed(tree) if tree else None

    @cached_property
    def known(self) -> Known:
        return self._grammar.speller.texts_of_parts(self.indexed.tree) if self.indexed else {}

    @cached_property
    def reads_back(self) -> bool:
        return bool(self.indexed and self._grammar.speller.checked(self.indexed.tree)[1] is None)


class Breeder:
    def __init__(
        self, target: Target, rng: random.Random, mutate_bytes: Callable[[bytes], bytes], blind: bool
    ) -> None:
        self._target, self._draw, self._grammar = target, rng.random, target.language
        self._blind = blind
        self._generator = Generator(self._grammar, rng, target.weights, target.size)
        self._mutator = Mutator(self._generator, mutate_bytes)
        self._editor = Editor(self._grammar, rng, mutate_bytes)
        by_default = 0 if target.repair else _EDITS
        self._edits = 0 if target.takes_tree else by_default if target.edits is None else target.edits
        # A language that repairs or reads its own trees sees to it that they can be stored.
        self._checks = not (target.takes_tree and (target.repair or target.read))
        self._sentences = Sentences(self._generator)
        is_quick_to_parse = self._grammar.algorithm == "lalr"
        self._longest_sent = -1 if target.takes_tree else math.inf if is_quick_to_parse else _SHORT_FOR_EARLEY
        """Sending the text saves encoding, decoding and printing again, but what is kept must be parsed."""
        self._is_changed_later = bool(target.repair or self._grammar.has_names)
        self._shares = {way: share for way, share in _SHARES.items() if target.generates or way != "generate"}
        self._uses = dict.fromkeys([*_SHARES, "edit"], 50.0)
        self._wins = dict.fromkeys(self._uses, 5.0)
        self._parents: dict[bytes, _Parent] = {}
        self._cached_bytes = 0
        self._latest: _Parent | None = None
        """The latest parent that had a tree. It stands in for one that has none."""

    def breed(self, parent: bytes, donor: bytes) -> tuple[Node, Recipe]:
        """A program that has yet to be repaired. No bytes mean no parent, or no donor."""
        if self._blind and self._target.generates:
            parent = donor = b""
        source = self._read(parent) if parent else self._latest
        other = self._read(donor) if donor else source
        is_text = source is not None and source.indexed is None
        self._latest = self._latest if is_text else source
        has_trees = bool(self._latest or self._target.generates)
        is_edited = self._edits > 0 and (not has_trees or self._draw() < max(self._edits, is_text / 2))
        text: str | None
        if source and (not has_trees or (is_edited and (is_text or self._draw() < 0.5))):
            way, program, text = "edit", source.program, source.text
        else:
            way, program, text = self._tree(other)
        if is_edited and (text := text or self._repaired_text(program)) is not None:
            way, program = "edit", verbatim(self._editor.edit(text, other.text if other else ""), EDITED)
        elif text is not None and len(text) <= self._longest_sent and not is_verbatim(program):
            return verbatim(text), Recipe(way, self._mutator.take_choices(), (text, program))
        return program, Recipe(way, self._mutator.take_choices())

    def learn(self, recipe: Recipe, paid: bool) -> None:
        """Say whether a program reached something new. A blind campaign learns nothing from it."""
        paid = paid and not self._blind
        self._uses[recipe.way] = self._uses[recipe.way] * _MEMORY + 1
        self._wins[recipe.way] = self._wins[recipe.way] * _MEMORY + paid
        self._mutator.credit(recipe.choices, paid)
        if paid and recipe.sent:
            text, tree = recipe.sent
            self._read(encode(self._grammar.start, verbatim(text))).indexed = Indexed(tree)

    def _read(self, data: bytes) -> _Parent:
        parent = self._parents.pop(data, None)
        if parent is None:
            parent = _Parent(self._grammar, data)
            self._cached_bytes += len(data)
            while self._cached_bytes > _MOST_CACHED_BYTES and len(self._parents) >= _FEWEST_CACHED:
                del self._parents[oldest := next(iter(self._parents))]
                self._cached_bytes -= len(oldest)
        self._parents[data] = parent
        return parent

    def _way(self) -> str:
        chosen, total = "", 0.0
        for way, share in self._shares.items():
            total += (odds := share * (self._wins[way] + 1) / self._uses[way])
            chosen = way if self._draw() * total <= odds else chosen
        return chosen

    def _tree(self, donor: _Parent | None) -> tuple[str, Node, str | None]:
        """The way, the tree, and its final text if the check has given that."""
        target, parent, way = self._target, self._latest, self._way() if self._latest else "generate"
        made = None
        if way != "generate" and parent:
            made = self._mutant(
                parent, (donor if donor and donor.indexed else parent) if way == "cross" else None
            )
        if made is None and parent and parent.indexed and not target.generates:
            made = parent.indexed.tree, None
        tree, text = made or (
            self._sentences.spelled() if self._checks else (self._generator.program(), None)
        )
        if self._is_changed_later:
            return way, tree.copy() if made else tree, None
        return way, tree, text

    def _mutant(self, parent: _Parent, donor: _Parent | None) -> tuple[Node, str | None] | None:
        target, mutator, indexed = self._target, self._mutator, parent.indexed
        assert indexed
        usual = target.size * _MOST_GROWTH
        # A large seed may grow a little. What repair has made large must not grow again and again.
        is_seed = not target.generates or (not target.repair and indexed.size > 2 * usual)
        limit = max(indexed.size + target.size * is_seed, usual)
        for _ in range(_ATTEMPTS):
            tree = (
                mutator.crossed(indexed, donor.indexed)
                if donor and donor.indexed
                else mutator.mutant(indexed)
            )
            if indexed.size + mutator.growth > limit and len(nodes_of(tree)) > limit:
                continue
            if not (self._checks and parent.reads_back):
                return tree, None
            text, misread = self._grammar.speller.checked(tree, parent.known)
            if misread is None:
                return tree, text
        return None

    def _repaired_text(self, tree: Node) -> str | None:
        try:
            return self._grammar.print(
                self._target.make_valid(tree.copy() if self._is_changed_later else tree)
            )
        except Exception:
            # The caller's own repair of the unedited tree reports this.
            return None
