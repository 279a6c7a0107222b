"""Trees to text that is laid out for people."""

import re
from itertools import pairwise
from typing import Any

from covfuzz.grammar.printer import Known
from covfuzz.grammar.rules import Repeat
from covfuzz.grammar.tree import Node

_WIDEST_ONE_LINER = 60
_GLUED_TO_NEXT = frozenset("([.:@")
_GLUED_TO_PREVIOUS = frozenset(",;)].:@")
_CALLABLE = re.compile(r"[\w\]]").match
_OWN_NEWLINE = "\ud800"
"""Hides a newline inside a token from the layout. No text holds a lone surrogate."""


def print_laid_out(node: Node, is_root: bool, known: Known) -> str:
    """For a grammar that ignores white space: lists at the top and between braces get a line an item."""
    return laid_out(node, is_root, known).replace(_OWN_NEWLINE, "\n")


def laid_out(node: Node, is_root: bool, known: Known) -> str:
    """With the newlines inside tokens still hidden."""
    children = iter(node.children)
    text = ""
    in_braces = after_keyword = False
    for item in node.production.items:
        if isinstance(item, str):
            in_braces = item == "{" or (in_braces and item != "}")
            text = _close(text) if item == "}" else _join(text, _print(item, known))
        elif not isinstance(item, Repeat):
            child = _print(next(children), known)
            if is_root and "\n" in text + child:
                text += f"\n{child}"
            elif text == "-" and after_keyword and child[:1] != "-":
                text += child
            else:
                # `if (a)`, but `f(a)`.
                text = _join(text, child, may_call=not after_keyword)
        else:
            elements = [_print(element, known) for element in next(children)]
            if item.separator:
                text = _join(text, f"{item.separator} ".join(elements))
            elif is_root:
                text = "\n".join([text, *elements])
            elif in_braces:
                text += "".join(f"\n{element}".replace("\n", "\n  ") for element in elements)
            else:
                parts = [part for part in (text, *elements) if part]
                text = "".join([*parts[:1], *(_gap(left, right) + right for left, right in pairwise(parts))])
        after_keyword = isinstance(item, str)
    return text.lstrip("\n")


def _print(value: Any, known: Known) -> str:
    if type(value) is Node:
        return known.get(id(value)) or laid_out(value, False, known)
    return str(value).replace("\n", _OWN_NEWLINE)


def _close(text: str) -> str:
    """A single short item stays on the line of its braces."""
    head, _, body = text.partition("\n")
    if "\n" not in body and len(text) < _WIDEST_ONE_LINER:
        return f"{head} {body.lstrip()}".rstrip() + " }"
    return text + "\n}"


def _join(left: str, right: str, may_call: bool = True) -> str:
    return left + _gap(left, right, may_call) + right if left and right else left + right


def _gap(left: str, right: str, may_call: bool = True) -> str:
    calls = may_call and right[0] in "([" and _CALLABLE(left[-1])
    return "" if calls or left[-1] in _GLUED_TO_NEXT or right[0] in _GLUED_TO_PREVIOUS else " "
