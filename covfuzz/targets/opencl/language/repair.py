"""Makes the sizes fit each other, and writes out the casts that typing needs."""

import math

from covfuzz.grammar import Grammar, Node
from covfuzz.targets.opencl.language.builder import Builder, read_extent
from covfuzz.targets.opencl.language.data import MOST_ITEMS
from covfuzz.targets.opencl.types import Type


def repair(grammar: Grammar, program: Node) -> None:
    _fit_sizes(*program.children[2].children[:2])
    # A cast that shows in the tree counts in its size, so the reducer prefers types that need none.
    for node, type_, wanted in Builder(program).typed:
        if type_ != wanted:
            node.become(grammar.node("cast", type_node(grammar, type_), Node(node.production, node.children)))


def type_node(grammar: Grammar, type_: Type) -> Node:
    width = [grammar.node(f"x{type_.lanes}")] if type_.lanes > 1 else []
    return grammar.node("type", grammar.node(type_.element.name), width)


def _fit_sizes(whole: Node, part: Node) -> None:
    gsize, lsize = list(read_extent(whole)), list(read_extent(part))
    while True:
        lsize = [min(pair) for pair in zip(gsize, lsize, strict=True)]
        gsize = [size - size % step for size, step in zip(gsize, lsize, strict=True)]
        if math.prod(gsize) <= MOST_ITEMS:
            break
        gsize[gsize.index(max(gsize))] //= 2
    for node, extent in ((whole, gsize), (part, lsize)):
        node.children[:] = map(str, extent[: len(node.children)])
