"""Trees to text."""

import re
from collections.abc import Iterator
from typing import Any

from covfuzz.grammar.rules import Repeat
from covfuzz.grammar.tree import Node

_WIDEST_ONE_LINER = 60
_GLUED_TO_NEXT = frozenset("([.:@")
_GLUED_TO_PREVIOUS = frozenset(",;)].:@")


def print_packed(node: Node, space: str) -> str:
    """The tokens, joined by `space`."""
    return space.join(_tokens(node))


def _tokens(value: Any) -> Iterator[str]:
    if type(value) is not Node:
        yield value
        return
    children = iter(value.children)
    for item in value.production.items:
        if type(item) is str:
            yield item
        elif type(item) is Repeat:
            for number, element in enumerate(next(children)):
                if number and item.separator:
                    yield item.separator
                yield from _tokens(element)
        else:
            yield from _tokens(next(children))


def print_laid_out(node: Node, is_root: bool) -> str:
    """For a grammar that ignores white space: lists at the top and between braces get a line an item."""
    children = iter(node.children)
    text = ""
    in_braces = after_keyword = False
    for item in node.production.items:
        if isinstance(item, str):
            in_braces = item == "{" or (in_braces and item != "}")
            text = _close(text) if item == "}" else _join(text, item)
        elif not isinstance(item, Repeat):
            child = _print(next(children))
            if is_root and "\n" in text + child:
                text += f"\n{child}"
            elif text == "-" and after_keyword and child[:1] != "-":
                text += child
            else:
                # `if (a)`, but `f(a)`.
                text = _join(text, child, may_call=not after_keyword)
        else:
            elements = [_print(element) for element in next(children)]
            if item.separator:
                text = _join(text, f"{item.separator} ".join(elements))
            elif is_root:
                text = "\n".join([text, *elements])
            elif in_braces:
                text += "".join(f"\n{element}".replace("\n", "\n  ") for element in elements)
            else:
                for element in elements:
                    text = _join(text, element)
        after_keyword = isinstance(item, str)
    return text.lstrip("\n")


def _print(value: Any) -> str:
    return print_laid_out(value, False) if type(value) is Node else str(value)


def _close(text: str) -> str:
    """A single short item stays on the line of its braces."""
    head, _, body = text.partition("\n")
    if "\n" not in body and len(text) < _WIDEST_ONE_LINER:
        return f"{head} {body.lstrip()}".rstrip() + " }"
    return text + "\n}"


def _join(left: str, right: str, may_call: bool = True) -> str:
    if not left or not right:
        return left + right
    calls = may_call and right[0] in "([" and re.match(r"[\w\]]", left[-1])
    glued = calls or left[-1] in _GLUED_TO_NEXT or right[0] in _GLUED_TO_PREVIOUS
    return left + right if glued else f"{left} {right}"
