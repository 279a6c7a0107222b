"""Between JSON values and trees of the grammar of DaCe's serialized form.

The tree is read off the values by following the grammar's productions. That is many times quicker than
parsing the text, and it takes the members of an object in any order.
"""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from covfuzz.grammar import Grammar, Node, encode
from covfuzz.grammar.codec import TooDeep
from covfuzz.grammar.printer import print_packed
from covfuzz.grammar.rules import Production, Repeat, Rule
from covfuzz.targets import GRAMMARS
from covfuzz.targets.sdfg.files import graphs, reading
from covfuzz.targets.sdfg.files.graphs import Part

_Items = Sequence[Any]
_Children = list[Any] | None
"""None if the value does not have that form."""


@cache
def grammar() -> Grammar:
    return Grammar.load(GRAMMARS / "sdfg_json.lark")


def read(path: Path) -> Node:
    graph = reading.read_graph(path)
    graph.pop("covfuzz", None)
    try:
        tree = tree_of(graph)
        encode(grammar().start, tree)
    except (TooDeep, RecursionError):
        raise reading.too_deep(path) from None
    return tree


def write(tree: Node, path: Path) -> bytes:
    return reading.file_content(graphs.text_of(graph_of(tree)), path)


def graph_of(tree: Node) -> Part:
    graph: Part = json.loads(compact_text(tree))
    return graph


def compact_text(tree: Node) -> str:
    return print_packed(tree, "")


def tree_of(graph: Part) -> Node:
    tree = _node(grammar().start, graph)
    assert tree
    return tree


def _node(rule: Rule, value: Any) -> Node | None:
    for production in rule.productions:
        if (children := _children(production.items, value)) is not None:
            return Node(production, children)
    return None


def _children(items: _Items, value: Any) -> _Children:
    first = items[0]
    if first == "{":
        return _object(items, value) if type(value) is dict else None
    if first == "[":
        return _array(items, value) if type(value) is list else None
    if type(first) is str:
        return [] if (value is None or type(value) is bool) and json.dumps(value) == first else None
    child = _child(first, value)
    return None if child is None else [child]


def _child(slot: Any, value: Any) -> Node | str | None:
    if type(slot) is Rule:
        return _node(slot, value)
    if type(value) not in (str, int, float):
        return None
    text = json.dumps(value)
    return text if slot.accepts(text) else None


def _array(items: _Items, values: list[Any]) -> _Children:
    if type(items[1]) is Repeat:
        elements = [_child(items[1].item, value) for value in values]
        return None if any(element is None for element in elements) else [elements]
    slots = items[1::2]
    elements = list(map(_child, slots, values))
    return elements if len(slots) == len(values) and all(elements) else None


def _object(items: _Items, value: Part) -> _Children:
    """`{ members }`, or `{ type, members }`."""
    head: list[Any] = []
    if len(items) > 3:
        literal = f'"type": {json.dumps(value.get("type"))}' if type(value.get("type")) is str else ""
        if type(items[1]) is Rule and literal in _by_key(items[1]):
            head = [Node(_by_key(items[1])[literal], [])]
        elif items[1] != literal:
            return None
        value = {key: item for key, item in value.items() if key != "type"}
    members = [_member(items[-2].item, json.dumps(key), item) for key, item in value.items()]
    return [*head, members] if all(members) and len(members) >= items[-2].low else None


def _member(rule: Rule, key: str, value: Any) -> Node | None:
    productions = _by_key(rule)
    if (known := productions.get(f"{key}:")) and (children := _children(known.items[1:], value)) is not None:
        return Node(known, children)
    children = _children(productions[""].items[2:], value)
    return None if children is None else Node(productions[""], [key, *children])


@cache
def _by_key(rule: Rule) -> dict[str, Production]:
    """By the literal that each starts with. The one that takes any key has none."""
    return {p.items[0] if isinstance(p.items[0], str) else "": p for p in rule.productions}
