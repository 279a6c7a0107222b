"""Makes more of what a program computes show in its results."""

from covfuzz.grammar import Node
from covfuzz.targets.sdfg.language.effects import destination, effects
from covfuzz.targets.sdfg.language.syntax import ELEMENTS, GRAMMAR, Program, name_of, number, use
from covfuzz.targets.sdfg.repair import repair

_MOST_COPIES = 2


def observe_dead_transients(tree: Node) -> None:
    """Copy transients that are written and never read to new arrays, at the end."""
    program = Program.of(tree)
    used = effects(GRAMMAR.node("body", program.blocks))
    dead = [
        node
        for node in program.declarations
        if node.kind == "temp" and name_of(node) in used.writes - used.reads
    ]
    taken = {node.children[0] for node in tree.walk() if node.production.defines}
    fresh = (name for name in GRAMMAR.names(GRAMMAR.node("def_data").production) if name not in taken)
    copies = []
    for temp, name in zip(dead[:_MOST_COPIES], fresh, strict=False):
        shape = temp.children[2][0].copy() if temp.children[2] else GRAMMAR.node("shape", [number(1)])
        definition = GRAMMAR.node("def_data", name)
        program.declarations.append(GRAMMAR.node("array", definition, temp.children[1].copy(), shape, []))
        source = _written_part(program, name_of(temp))
        copies.append(GRAMMAR.node("copy", source, GRAMMAR.node("whole", use(name, "data")), []))
    if copies:
        program.blocks.append(GRAMMAR.node("state", [], copies))
        repair(tree)


def _written_part(program: Program, name: str) -> Node:
    """The last fixed part that a statement writes, else all. Repair sees to it that it is initialized."""
    states = (block for block in reversed(program.blocks) if block.kind == "state")
    for statement in (statement for state in states for statement in reversed(state.children[1])):
        target = destination(statement)
        if target and name_of(target) == name:
            if target.kind not in ELEMENTS:
                return target.copy()
            points = [GRAMMAR.node("at", index.copy()) for index in target.children[1]]
            return GRAMMAR.node("part", use(name, "data"), points)
    return GRAMMAR.node("whole", use(name, "data"))
