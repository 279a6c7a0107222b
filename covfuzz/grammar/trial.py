"""Tells a grammar that was written for LALR from one that was written for Earley's parser.

Lark builds an LALR table for many of the second kind, by settling conflicts and by letting one terminal
hide another. What gives them away is productions that LALR can then never read.
"""

import random
from collections.abc import Mapping, Sequence
from pathlib import Path

from covfuzz.grammar.aiming import Aimer
from covfuzz.grammar.generator import Generator
from covfuzz.grammar.grammar import Grammar, read_text
from covfuzz.grammar.rules import Production, written_name
from covfuzz.grammar.sentences import Sentences
from covfuzz.grammar.tree import nodes_of

_TRIES = 10
_MENDS = 6
_TOLERATED = 0.05


def load_by_trial(
    path: Path, names: Mapping[str, Sequence[str]] | None = None, start: str | None = None
) -> Grammar:
    source = read_text(path)
    lalr = Grammar(source, names, str(path), start)
    if lalr.algorithm != "lalr" or lalr.speller.has_postlexer or lalr.speller.needs_no_check:
        return lalr
    unread = _unread(lalr)
    if not unread:
        return lalr
    earley = Grammar(source, names, str(path), start, "earley")
    if len(unread) - len(_unread(earley)) > _TOLERATED * len(lalr.productions):
        return earley
    lalr.notices.append(
        f"{path}: taken for an LALR grammar, though LALR may never read some of the rule "
        f"{written_name(unread[0].rule)}: if it is one for Earley, give a lark.Lark"
    )
    return lalr


def _unread(grammar: Grammar) -> list[Production]:
    generator = Generator(grammar, random.Random(0))
    aimer, sentences = Aimer(generator), Sentences(generator)
    read: set[Production] = set()
    for goal in reversed(aimer.goals):
        for variant in range(_TRIES):
            if goal not in read:
                tree = aimer.program(goal, variant, 1)
                if sentences.mended(tree, _MENDS) is not None:
                    read.update(node.production for node in nodes_of(tree))
    return [goal for goal in aimer.goals if goal not in read]
