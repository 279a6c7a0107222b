"""Derivation trees."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from covfuzz.grammar.rules import Production, Repeat, Rule, Slot
from covfuzz.grammar.terminal import Terminal

MAX_DEPTH = 150


class Node:
    """One use of a production. It has a child for each item that is no literal: a `Node` for a rule, a
    string for a terminal, and a list of those for a repeat."""

    __slots__ = ("children", "kind", "production")
    __match_args__ = ("kind", "children")

    def __init__(self, production: Production, children: list[Any]) -> None:
        self.production = production
        self.kind = production.kind
        self.children = children

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Node)
            and self.production is other.production
            and self.children == other.children
        )

    def __repr__(self) -> str:
        return f"{self.kind}{self.children}"

    def copy(self) -> Node:
        return Node(self.production, copy_of(self.children))

    def become(self, other: Node) -> None:
        self.production, self.kind, self.children = other.production, other.kind, other.children

    def walk(self) -> Iterator[Node]:
        """This node and all below it, in the order of the text."""
        pending: list[Any] = [self]
        while pending:
            value = pending.pop()
            if type(value) is Node:
                yield value
                pending += value.children[::-1]
            elif type(value) is list:
                pending += value[::-1]


def nodes_of(tree: Node) -> list[Node]:
    """The same as `walk`, but quicker and level by level."""
    nodes = [tree]
    for node in nodes:
        for child in node.children:
            if type(child) is Node:
                nodes.append(child)
            elif type(child) is list and child and type(child[0]) is Node:
                nodes += child
    return nodes


def copy_of(value: Any) -> Any:
    if type(value) is not list:
        return Node(value.production, copy_of(value.children)) if type(value) is Node else value
    items = []
    for item in value:
        if type(item) is Node:
            item = Node(item.production, copy_of(item.children))
        elif type(item) is list:
            item = copy_of(item)
        items.append(item)
    return items


def minimal(slot: Slot) -> Any:
    """The shortest completion."""
    if isinstance(slot, Rule):
        return rebuilt(slot.shortest, list(slot.shortest.names[:1]))
    if isinstance(slot, Terminal):
        return slot.simplest[0]
    return [minimal(slot.item) for _ in range(slot.low)]


def rebuilt(production: Production, spare: list[Any], fill: Any = minimal) -> Node:
    """A node of `production` made of the `spare` values that fit its slots, and of `fill(slot)` elsewhere."""
    spare = list(spare)
    children = []
    for slot in production.slots:
        for position, value in enumerate(spare):
            if fits(value, slot):
                children.append(spare.pop(position))
                break
        else:
            children.append(fill(slot))
    return Node(production, children)


def fits(value: Any, slot: Slot) -> bool:
    if isinstance(slot, Rule):
        return type(value) is Node and value.production in slot.index
    if isinstance(slot, Terminal):
        return isinstance(value, str) and slot.accepts(value)
    return (
        type(value) is list
        and slot.low <= len(value) <= slot.high
        and all(fits(item, slot.item) for item in value)
    )


class Site:
    """A place in a tree: `holder[position]` stands for `slot`."""

    __slots__ = ("holder", "owner", "position", "slot")

    def __init__(self, holder: list[Any], position: int, slot: Slot, owner: Production) -> None:
        self.holder = holder
        self.position = position
        self.slot = slot
        self.owner = owner

    @property
    def value(self) -> Any:
        return self.holder[self.position]

    def put(self, value: Any) -> None:
        self.holder[self.position] = value


def sites(node: Node, found: list[Site] | None = None) -> list[Site]:
    """Every place below `node`, in the order of the text."""
    found = [] if found is None else found
    owner, children = node.production, node.children
    for position, slot in enumerate(owner.slots):
        found.append(Site(children, position, slot, owner))
        child = children[position]
        if type(child) is Node:
            sites(child, found)
        elif type(slot) is Repeat:
            for number, item in enumerate(child):
                found.append(Site(child, number, slot.item, owner))
                if type(item) is Node:
                    sites(item, found)
    return found
