"""Programs that are a text and no derivation: a file as it was saved, or a sentence after an edit."""

from covfuzz.grammar.rules import Production
from covfuzz.grammar.terminal import Terminal
from covfuzz.grammar.tree import Node

_TEXT = Terminal("text", "(?s:.*)")
SAVED = Production("saved", "verbatim", [_TEXT])
"""A file's text, which may well parse."""
EDITED = Production("edited", "verbatim", [_TEXT])
"""A text that is not worth parsing."""


def verbatim(text: str, origin: Production = SAVED) -> Node:
    return Node(origin, [text])


def is_verbatim(program: Node) -> bool:
    return program.production is SAVED or program.production is EDITED
