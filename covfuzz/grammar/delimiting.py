"""Finds out, once for a grammar such as JSON, that its tokens cannot run together."""

import re
from collections.abc import Callable
from functools import cache

from covfuzz.grammar.lexer import Lexer
from covfuzz.grammar.terminal import Terminal

_SAMPLES = 12


def is_self_delimiting(lexer: Lexer, terminal_of: Callable[[str], Terminal], ignored: list[Terminal]) -> bool:
    """Under LALR: a token's first character tells its terminal, and nothing that may follow can extend it."""
    assert lexer.table
    first = cache(lambda name: terminal_of(name).expression.whole.first)
    gaps = frozenset().union(*(terminal.expression.whole.first for terminal in ignored))
    actions = lexer.table.actions
    for state, row in actions.items():
        names = lexer.scanners[state].names
        if sum(len(first(name)) for name in names) > len(frozenset().union(*map(first, names))):
            return False
        for name in names:
            if type(row.get(name)) is int:
                followers = gaps.union(*map(first, lexer.scanners[row[name]].names))
                if not _stops_before(terminal_of(name), followers):
                    return False
    return all(terminal.expression.whole.anywhere <= gaps for terminal in ignored)


def _stops_before(terminal: Terminal, followers: frozenset[str]) -> bool:
    expression = terminal.expression
    if expression.ends_with_literal and not expression.after and _is_closed(terminal):
        return True
    return not expression.looks_around and followers.isdisjoint(expression.whole.anywhere)


def _is_closed(terminal: Terminal) -> bool:
    """Like a keyword or a quoted string, it ends at its last character even if more of its kind follow."""
    texts = terminal.simplest[:: len(terminal.simplest) // _SAMPLES + 1]
    matches: list[tuple[str, re.Match[str] | None]] = [
        (text, terminal.match(text + between + other))
        for text in texts
        for other in texts
        for between in ("", ", ", other[-1])
    ]
    return all(found and found[0] == text for text, found in matches)
