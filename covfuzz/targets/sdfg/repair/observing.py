"""Makes more of what a program computes show in its results."""

from covfuzz.grammar import Node
from covfuzz.targets.sdfg.language.effects import destination, effects
from covfuzz.targets.sdfg.language.syntax import ELEMENTS, GRAMMAR, Program, branches_of, name_of, number, use
from covfuzz.targets.sdfg.repair import repair
from covfuzz.targets.sdfg.repair.accesses import UNNAMED

_MOST_COPIES = 2


def observe_dead_values(tree: Node) -> None:
    before = tree.copy()
    _observe_control_flow(Program.of(tree).blocks)
    if tree != before:
        repair(tree)
    _copy_dead_transients(tree)


def _observe_control_flow(blocks: list[Node]) -> None:
    """Each variable and counter gets a use, and each body a write."""
    for position, block in reversed(list(enumerate(blocks))):
        if block.kind in ("let", "set"):
            _read(use(name_of(block)), blocks, position + 1)
        for body in _bodies(block):
            _observe_control_flow(body.children[0])
            if block.kind == "for":
                _read(use(name_of(block.children[2])), body.children[0], 0)
            if not effects(body).writes:
                body.children[0].append(_accumulation(number(1, "value_atom")))


def _read(symbol: Node, blocks: list[Node], start: int) -> None:
    """Unless one of the blocks from there on does."""
    later = [node for block in blocks[start:] if block.kind != "set" for node in _own(block)]
    if symbol in later:
        return
    if assignment := next((node for node in later if node.kind == "assignment"), None):
        assignment.children[2] = GRAMMAR.node("value.add", assignment.children[2], symbol)
    else:
        blocks.insert(start, _accumulation(symbol))


def _accumulation(value: Node) -> Node:
    """A state that shows how often it has run. Repair chooses the container."""
    element = GRAMMAR.node("element.load", GRAMMAR.node("unnamed", UNNAMED), [number(0)])
    return GRAMMAR.node(
        "state", [], [GRAMMAR.node("assignment", element, GRAMMAR.node("update.+="), value, [])]
    )


def _own(node: Node) -> list[Node]:
    """Without the inside of nested SDFGs, which have names of their own."""
    inside = {id(part) for graph in node.walk() if graph.kind == "graph" for part in graph.walk()}
    return [part for part in node.walk() if id(part) not in inside]


def _bodies(block: Node) -> list[Node]:
    if block.kind == "if":
        return [body for _, body in branches_of(block)]
    return block.children[-1:] if block.kind in ("for", "plain_region") else []


def _copy_dead_transients(tree: Node) -> None:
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
