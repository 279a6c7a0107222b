"""The places of a tree, indexed once so that each of its many mutants costs only the path to one of them."""

from collections import defaultdict
from collections.abc import Callable
from math import floor
from typing import Any

from covfuzz.grammar.rules import Production, Repeat, Rule, Slot
from covfuzz.grammar.terminal import Terminal
from covfuzz.grammar.tree import Node, Site

Place = tuple[Any, Production, int, int, int]
"""The place of the node that holds it, that node's production, the child, the item in it or -1, and how many
items or children are there."""


class Indexed:
    """A tree that nothing changes any more."""

    def __init__(self, tree: Node) -> None:
        self.tree = tree
        self.nodes: dict[Production, list[Node]] = defaultdict(list)
        by_slot: dict[Slot, list[Place]] = defaultdict(list)
        pending: list[tuple[Node, Place | None]] = [(tree, None)]
        for node, outer in pending:
            production = node.production
            self.nodes[production].append(node)
            for position, slot in enumerate(() if production.defines else production.slots):
                child = node.children[position]
                by_slot[slot].append(place := (outer, production, position, -1, _breadth(child)))
                if type(slot) is Rule:
                    pending.append((child, place))
                elif type(slot) is Repeat and child:
                    places = [
                        (outer, production, position, n, _breadth(item)) for n, item in enumerate(child)
                    ]
                    by_slot[slot.item] += places
                    pending += zip(child, places, strict=True) if type(slot.item) is Rule else ()
        self.size = len(pending)
        self._by_kind: dict[type, list[list[Place]]] = {Rule: [], Repeat: [], Terminal: []}
        for slot, places in by_slot.items():
            self._by_kind[type(slot)].append(places)

    def pick(self, kind: type, draw: Callable[[], float]) -> Place | None:
        """Each slot is as likely as the next, so that leaves do not crowd out statements."""
        groups = self._by_kind[kind]
        if not groups:
            return None
        places = groups[floor(draw() * len(groups))]
        return places[floor(draw() * len(places))]


def _breadth(value: Any) -> int:
    return len(value.children if type(value) is Node else value)


def opened(root: Node, place: Place) -> Site | None:
    """Copy the nodes and lists on the way from `root`, which is a copy already, so that the site can change.

    None if an earlier change has removed the place.
    """
    outer, production, position, number, _ = place
    node = _copied(root, outer) if outer else root
    if node is None or node.production is not production:
        return None
    children = node.children
    slot: Any = production.slots[position]
    if type(slot) is not Repeat:
        return Site(children, position, slot, production)
    items = children[position] = children[position][:]
    if number < 0:
        return Site(children, position, slot, production)
    return Site(items, number, slot.item, production) if number < len(items) else None


def _copied(root: Node, place: Place) -> Node | None:
    outer, production, position, number, _ = place
    node = _copied(root, outer) if outer else root
    if node is None or node.production is not production:
        return None
    holder = node.children
    if number >= 0:
        holder[position] = holder[position][:]
        holder, position = holder[position], number
        if number >= len(holder):
            return None
    old = holder[position]
    node = holder[position] = Node(old.production, old.children[:])
    return node
