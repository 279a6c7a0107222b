"""Trees to tokens, and to text that is laid out for people."""

import re
from collections.abc import Callable
from itertools import pairwise
from typing import Any

from covfuzz.grammar.rules import Production, Repeat, Rule, item_of
from covfuzz.grammar.specialising import Lazy, specialised, unpacking
from covfuzz.grammar.tree import Node

_WIDEST_ONE_LINER = 60
_GLUED_TO_NEXT = frozenset("([.:@")
_GLUED_TO_PREVIOUS = frozenset(",;)].:@")
_CALLABLE = re.compile(r"[\w\]]").match
_OWN_NEWLINE = "\ud800"
"""Hides a newline inside a token from the layout. No text holds a lone surrogate."""


def token_lister(literal_names: dict[str, str] | None = None) -> Callable[[Node], list[str]]:
    """A function that gives a tree's tokens: their texts, or with `literal_names` their terminals' names."""

    def lister(production: Production) -> Any:
        constants: dict[str, Any] = {"listers": listers}
        body, slots = unpacking(len(production.slots)), iter(range(len(production.slots)))

        def constant(text: str) -> str:
            constants[name := f"t{len(constants)}"] = text
            return name

        def literal(text: str) -> str:
            return f"tokens.append({constant(literal_names[text] if literal_names is not None else text)})"

        for item in production.items:
            if isinstance(item, str):
                body.append(literal(item))
                continue
            child, inner = f"c{next(slots)}", item_of(item)
            value = "item" if isinstance(item, Repeat) else child
            if isinstance(inner, Rule):
                line = f"listers[{value}.production]({value}.children, tokens)"
            else:
                line = f"tokens.append({value if literal_names is None else constant(inner.name)})"
            if not isinstance(item, Repeat):
                body.append(line)
            elif item.separator:
                body += [f"for item in {child}:", f" {line}", f" {literal(item.separator)}"]
                body.append(f"if {child}: tokens.pop()")
            else:
                body.append(f"for item in {child}: {line}")
        return specialised("children, tokens", body, constants)

    def listed(node: Node) -> list[str]:
        tokens: list[str] = []
        listers[node.production](node.children, tokens)
        return tokens

    listers = Lazy(lister)
    return listed


tokens_of = token_lister()


def print_packed(node: Node, space: str) -> str:
    """The tokens, joined by `space`."""
    return space.join(tokens_of(node)) if space else _joiners[node.production](node.children)


def _joiner(production: Production) -> Any:
    """With nothing between tokens, one f-string makes a node's text."""
    constants: dict[str, Any] = {"joiners": _joiners}
    body, slots, text = unpacking(len(production.slots)), iter(range(len(production.slots))), ""
    for number, item in enumerate(production.items):
        if isinstance(item, str):
            constants[part := f"t{number}"] = item
        elif isinstance(item, Repeat):
            constants[f"t{number}"], part = item.separator.join, f"c{next(slots)}"
            items = f"[joiners[x.production](x.children) for x in {part}]"
            joined = f"t{number}({items if isinstance(item.item, Rule) else part})"
            body.append(f"{part} = {joined} if {part} else ''")
        else:
            part = f"c{next(slots)}"
            part = f"joiners[{part}.production]({part}.children)" if isinstance(item, Rule) else part
        text += f"{{{part}}}"
    return specialised("children", [*body, f"return f'{text}'"], constants)


_joiners = Lazy(_joiner)


def print_laid_out(node: Node, is_root: bool) -> str:
    """For a grammar that ignores white space: lists at the top and between braces get a line an item."""
    return _laid_out(node, is_root).replace(_OWN_NEWLINE, "\n")


def _laid_out(node: Node, is_root: bool) -> str:
    children = iter(node.children)
    text = ""
    in_braces = after_keyword = False
    for item in node.production.items:
        if isinstance(item, str):
            in_braces = item == "{" or (in_braces and item != "}")
            text = _close(text) if item == "}" else _join(text, _print(item))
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
                parts = [part for part in (text, *elements) if part]
                text = "".join([*parts[:1], *(_gap(left, right) + right for left, right in pairwise(parts))])
        after_keyword = isinstance(item, str)
    return text.lstrip("\n")


def _print(value: Any) -> str:
    return _laid_out(value, False) if type(value) is Node else str(value).replace("\n", _OWN_NEWLINE)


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
