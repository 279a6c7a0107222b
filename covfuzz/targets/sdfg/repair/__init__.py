"""Turns any sentence of the grammar into a well-formed program: in bounds, initialized and free of races."""

import difflib

from covfuzz.grammar import Node, bind
from covfuzz.target import HarnessError, Rejected
from covfuzz.targets.sdfg.language.syntax import GRAMMAR, Program
from covfuzz.targets.sdfg.repair.blocks import repair_graph
from covfuzz.targets.sdfg.repair.context import Context
from covfuzz.targets.sdfg.repair.providing import provide_for_updates

_MOST_PASSES = 12


def repair(tree: Node) -> None:
    """One change can call for another earlier in the text, so passes repeat until one changes nothing."""
    for _ in range(_MOST_PASSES):
        before = tree.copy()
        repair_once(tree)
        if tree == before:
            return
    raise HarnessError(f"repair does not settle:\n{GRAMMAR.print(tree)}")


def require_well_formed(tree: Node) -> None:
    """Only a program that repair leaves alone is known to be valid, and can show a fault of DaCe."""
    repaired = tree.copy()
    bind(GRAMMAR, repaired)
    repair_once(repaired)
    if repaired != tree:
        changes = difflib.unified_diff(
            GRAMMAR.print(tree).split("\n"), GRAMMAR.print(repaired).split("\n"), n=0
        )
        lines = [f"{line[0]} {line[1:].strip()}" for line in list(changes)[2:] if line[0] in "+-"]
        raise Rejected(f"not well formed; repair would change it: {'  '.join(lines[:4])}")


def repair_once(tree: Node) -> None:
    """Enough for all but a few programs in a thousand."""
    program = Program.of(tree)
    distinct = {"order" if s.kind == "order" else s.children[0].kind: s for s in program.settings}
    program.settings[:] = distinct.values()
    context = Context(program.declarations, tree, is_nested=False)
    provide_for_updates(context, program.blocks)
    repair_graph(context, program.blocks)
