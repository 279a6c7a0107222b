"""Makes the next program: a new one, a mutant, a cross or an edit, in the shares that have lately paid."""

import math
import random
from collections.abc import Callable
from typing import NamedTuple

from covfuzz.campaign.bandit import Bandit
from covfuzz.grammar import Generator, Mutator, Node
from covfuzz.grammar.editor import Editor
from covfuzz.grammar.mutator import Choices
from covfuzz.grammar.parents import Parent, ParentCache
from covfuzz.grammar.sentences import Sentences
from covfuzz.grammar.tree import nodes_of
from covfuzz.grammar.verbatim import EDITED, is_verbatim, verbatim
from covfuzz.target import Target

_SHARES = {"generate": 0.4, "mutate": 0.4, "cross": 0.2}
_SCALES = {0.3: 0.1, 1.0: 0.6, 3.0: 0.22, 8.0: 0.08}
"""Of the target's size, with their shares of the time."""
_EDITS = 0.25
_WORTH_OF_MORE = 0.3
"""Ten new features at once are worth two single ones: how many come together is mostly luck."""
_MOST_GROWTH = 2
"""A mutant has at most this many times the nodes of a typical new program, unless its parent had more."""
_ATTEMPTS = 4
_SHORT_FOR_EARLEY = 200


class Recipe(NamedTuple):
    """How a program was made."""

    way: str
    scale: float
    choices: Choices
    sent: tuple[str, Node] | None = None
    """The text that went in place of a tree, and that tree."""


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
        shares = {way: share for way, share in _SHARES.items() if target.generates or way != "generate"}
        self._ways = Bandit(shares, self._draw)
        self._scales = Bandit({1.0: 1.0} if blind else _SCALES, self._draw)
        self._parents = ParentCache(self._grammar)
        self._latest: Parent | None = None
        """The latest parent that had a tree. It stands in for one that has none."""

    def breed(self, parent: bytes, donor: bytes) -> tuple[Node, Recipe]:
        """A program that has yet to be repaired. No bytes mean no parent, or no donor."""
        if self._blind and self._target.generates:
            parent = donor = b""
        scale = self._generator.scale = self._scales.choose()
        source = self._parents.get(parent) if parent else self._latest
        other = self._parents.get(donor) if donor else source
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
            return verbatim(text), Recipe(way, scale, self._mutator.take_choices(), (text, program))
        return program, Recipe(way, scale, self._mutator.take_choices())

    def learn(self, recipe: Recipe, new_features: int, seconds: float, is_rare: bool = False) -> None:
        """Say how much a program reached first, and at what cost. A blind campaign learns nothing."""
        gain = 0.0 if self._blind else new_features**_WORTH_OF_MORE
        if recipe.way != "edit":
            self._ways.credit(recipe.way, gain, seconds)
            self._scales.credit(recipe.scale, gain, seconds)
        self._mutator.credit(recipe.choices, gain or (is_rare and not self._blind), seconds)
        if gain and recipe.sent:
            self._parents.note_tree(*recipe.sent)

    def _tree(self, donor: Parent | None) -> tuple[str, Node, str | None]:
        """The way, the tree, and its final text if the check has given that."""
        parent = self._latest
        way = self._ways.choose() if parent else "generate"
        made = None
        if parent and way != "generate":
            made = self._mutant(parent, (donor or parent) if way == "cross" else None)
        if made is None:
            made = self._sentences.spelled() if self._checks else (self._generator.program(), None)
        elif self._is_changed_later:
            # It shares nodes with its parent.
            made = made[0].copy(), None
        return way, made[0], None if self._is_changed_later else made[1]

    def _mutant(self, parent: Parent, donor: Parent | None) -> tuple[Node, str | None] | None:
        target, mutator, indexed = self._target, self._mutator, parent.indexed
        assert indexed
        usual = target.size * _MOST_GROWTH * self._generator.scale
        # A large seed may grow a little. What repair has made large must not grow again and again.
        is_seed = not target.generates or (not target.repair and indexed.size > 2 * usual)
        limit = max(indexed.size + target.size * is_seed, usual)
        for _ in range(_ATTEMPTS):
            tree = mutator.crossed(indexed, donor.indexed or indexed) if donor else mutator.mutant(indexed)
            if indexed.size + mutator.growth > limit and len(nodes_of(tree)) > limit:
                continue
            if not (self._checks and parent.reads_back):
                return tree, None
            text, misread = self._grammar.speller.checked(tree, parent.known)
            if misread is None:
                return tree, text
        return None if target.generates else (indexed.tree, None)

    def _repaired_text(self, tree: Node) -> str | None:
        try:
            return self._grammar.print(
                self._target.make_valid(tree.copy() if self._is_changed_later else tree)
            )
        except Exception:
            # The caller's own repair of the unedited tree reports this.
            return None
