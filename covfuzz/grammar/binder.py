"""Makes every use of a name refer to a definition, by the names of the grammar's rules.

`def_<space>` defines a name, from the end of the production that holds it. `use_<space>` uses one. What
is defined inside a `*_scope` ends with it. The last child of a `*_closed_scope` sees only what the others
define.
"""

import math
import zlib
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from covfuzz.grammar.grammar import Grammar
from covfuzz.grammar.rules import Production, Repeat, Rule, Slot, item_of
from covfuzz.grammar.tree import Node, minimal, rebuilt

_Visible = dict[str, str]
"""Names, in the order of their definitions, with their spaces. No name is in two spaces."""


def bind(grammar: Grammar, tree: Node) -> None:
    """Rebind or declare unbound names and rename those defined twice, in place."""
    if grammar.has_names:
        _Binder(grammar, repairs=True).unit(tree, {})


def first_unbound(grammar: Grammar, tree: Node) -> tuple[str, str] | None:
    """The first name that `bind` would change, and why."""
    binder = _Binder(grammar, repairs=False)
    if grammar.has_names:
        binder.unit(tree, {})
    return binder.problems[0] if binder.problems else None


def is_in_language(grammar: Grammar, program: Node) -> bool:
    """Whether a program that may be verbatim parses, with all its names bound."""
    tree = grammar.derivation(program)
    return tree is not None and first_unbound(grammar, tree) is None


@dataclass
class _Unit:
    """The whole program, or the body of a closed scope."""

    taken: set[str]
    declared: _Visible = field(default_factory=dict)
    lists: list[tuple[Rule, list[Any]]] = field(default_factory=list)
    """The lists met so far that no inner scope hides: where a declaration can go."""
    insertions: list[tuple[list[Any], Node]] = field(default_factory=list)


class _Binder:
    def __init__(self, grammar: Grammar, repairs: bool) -> None:
        self._grammar = grammar
        self._repairs = repairs
        self._unit = _Unit(set())
        self.problems: list[tuple[str, str]] = []

    def unit(self, body: Node, visible: _Visible) -> None:
        outer, self._unit = self._unit, _Unit(set(visible))
        self._visit(body, visible, visible, True)
        for holder, declaration in self._unit.insertions:
            holder.insert(0, declaration)
        self._unit = outer

    def _visit(self, node: Node, visible: _Visible, defined: _Visible, is_top: bool = False) -> None:
        """Uses look in `visible`, and definitions go to `defined`. They differ in a closed scope's header."""
        production, children = node.production, node.children
        if production.closes_scope:
            header: _Visible = {}
            self._visit_children(Node(production, children[:-1]), visible, header, False)
            self.unit(children[-1], header)
        elif production.opens_scope and not is_top:
            inner = dict(visible)
            self._visit_children(node, inner, inner, False)
        else:
            self._visit_children(node, visible, defined, is_top)

    def _visit_children(self, node: Node, visible: _Visible, defined: _Visible, is_top: bool) -> None:
        pending = []
        for slot, child in zip(node.production.slots, node.children, strict=False):
            if type(slot) is Repeat:
                if type(slot.item) is not Rule:
                    continue
                if is_top and len(child) < slot.high:
                    self._unit.lists.append((slot.item, child))
            elif type(slot) is not Rule:
                continue
            for item in child if type(child) is list else (child,):
                production = item.production
                if production.uses:
                    self._use(item, visible)
                elif not production.defines:
                    if item.children:
                        self._visit(item, visible, defined, is_top and type(child) is not list)
                elif node.production.opens_scope:
                    self._define(item, defined)
                else:
                    pending.append(item)
        for definition in pending:
            self._define(definition, defined)

    def _define(self, node: Node, defined: _Visible) -> None:
        name, declared = node.children[0], self._unit.declared
        if name in defined or name in declared:
            self.problems.append((name, "is defined twice"))
            if self._repairs:
                fresh = (
                    n for n in self._grammar.names(node.production) if n not in defined and n not in declared
                )
                name = node.children[0] = next(fresh, name)
        defined[name] = node.production.defines
        self._unit.taken.add(name)

    def _use(self, node: Node, visible: _Visible) -> None:
        name, space, declared = node.children[0], node.production.uses, self._unit.declared
        if visible.get(name) == space or declared.get(name) == space:
            return
        self.problems.append((name, f"names no {space} here"))
        if not self._repairs:
            return
        candidates = [known for known, its_space in (declared | visible).items() if its_space == space]
        if candidates:
            # The name's hash stands in for chance, and favours the latest definitions.
            draw = zlib.crc32(name.encode())
            age = (draw & -draw).bit_length() - 1 if draw >> 31 else draw >> 8
            node.children[0] = candidates[-1 - age % len(candidates)]
        else:
            node.children[0] = self._declare(space) or name

    def _declare(self, space: str) -> str | None:
        unit = self._unit
        for rule, holder in unit.lists:
            if model := _declaration(self._grammar, rule, space):
                declaration = model.copy()
                definition = next(node for node in declaration.walk() if node.production.defines)
                name = next(
                    (n for n in self._grammar.names(definition.production) if n not in unit.taken), None
                )
                if name:
                    definition.children[0] = name
                    unit.taken.add(name)
                    unit.declared[name] = space
                    unit.insertions.append((holder, declaration))
                return name
        return None


@cache
def _declaration(grammar: Grammar, rule: Rule, space: str) -> Node | None:
    """From the first of the rule's productions that can define one name of the space and use none."""
    shortest = _shortest_without_uses(grammar)

    def completed(slot: Slot) -> Any:
        if isinstance(slot, Repeat):
            return [completed(slot.item) for _ in range(slot.low)]
        if isinstance(slot, Rule) and slot in shortest:
            return rebuilt(shortest[slot], list(shortest[slot].names[:1]), completed)
        return minimal(slot)

    for production in rule.productions:
        declaration = rebuilt(production, [], completed)
        parts = [node.production for node in declaration.walk()]
        defines = [part.defines for part in parts if part.defines]
        if defines == [space] and not any(part.uses or part.opens_scope for part in parts):
            return declaration
    return None


@cache
def _shortest_without_uses(grammar: Grammar) -> dict[Rule, Production]:
    sizes: dict[Slot, float] = dict.fromkeys(grammar.rules.values(), math.inf)

    def size(production: Production) -> float:
        needed = ((getattr(slot, "low", 1), item_of(slot)) for slot in production.slots)
        return math.inf if production.uses else 1 + sum(n * sizes.get(item, 0) for n, item in needed if n)

    while smaller := {
        rule: least
        for rule in grammar.rules.values()
        if (least := min(map(size, rule.productions))) < sizes[rule]
    }:
        sizes.update(smaller.items())
    return {
        rule: min(rule.productions, key=size) for rule in grammar.rules.values() if sizes[rule] < math.inf
    }
