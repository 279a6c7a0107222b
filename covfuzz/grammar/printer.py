"""Trees to tokens, and to text with nothing between the tokens."""

from collections.abc import Callable
from functools import partial
from typing import Any

from covfuzz.grammar.rules import Production, Repeat, Rule, item_of
from covfuzz.grammar.specialising import Lazy, specialised, unpacking
from covfuzz.grammar.tree import Node

Known = dict[int, str]
"""The texts of nodes by their `id`. With those of its parent, a mutant prints only what has changed."""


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
    return space.join(tokens_of(node)) if space else _joiners[node.production](node.children, None)


def print_joined(node: Node, known: Known) -> str:
    """The tokens, with nothing between them."""
    text: str = _reusing_joiners[node.production](node.children, known.get)
    return text


def _joiner(reuses: bool, production: Production) -> Any:
    """With nothing between tokens, one f-string makes a node's text."""
    constants: dict[str, Any] = {"joiners": _reusing_joiners if reuses else _joiners}
    printed = "known(id({0})) or " * reuses + "joiners[{0}.production]({0}.children, known)"
    body, slots, text = unpacking(len(production.slots)), iter(range(len(production.slots))), ""
    for number, item in enumerate(production.items):
        if isinstance(item, str):
            constants[part := f"t{number}"] = item
        elif isinstance(item, Repeat):
            constants[f"t{number}"], part = item.separator.join, f"c{next(slots)}"
            items = f"[{printed.format('x')} for x in {part}]"
            joined = f"t{number}({items if isinstance(item.item, Rule) else part})"
            body.append(f"{part} = {joined} if {part} else ''")
        else:
            part = f"c{next(slots)}"
            part = printed.format(part) if isinstance(item, Rule) else part
        text += f"{{{part}}}"
    return specialised("children, known", [*body, f"return f'{text}'"], constants)


_joiners, _reusing_joiners = Lazy(partial(_joiner, False)), Lazy(partial(_joiner, True))
