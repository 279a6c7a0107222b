"""What the user's options ask of generated programs."""

from dataclasses import dataclass
from itertools import count, cycle

from covfuzz.grammar import Grammar, Node
from covfuzz.targets.shuffle.repair import INPUT_KINDS, Wish, repair_types


@dataclass(frozen=True)
class Limits:
    cpus: tuple[str, ...]
    may_optimize: bool = True
    pinned: Wish = Wish()  # noqa: RUF009 (it is immutable)
    fewest_inputs: int = 1
    most_inputs: int | None = None

    def impose(self, grammar: Grammar, program: Node) -> None:
        """Bring a program with bound names within the limits, and repair its types."""
        cpu, _, optimizer = program.children[0].children
        if cpu.kind not in self.cpus:
            cpu.become(grammar.node(self.cpus[-1]))
        if not self.may_optimize:
            optimizer.become(grammar.node("llc"))
        if self.fewest_inputs > 1 or self.most_inputs:
            inputs = [node for node in program.walk() if node.kind in INPUT_KINDS]
            if len(inputs) < self.fewest_inputs:
                _add_inputs(grammar, program, inputs, self.fewest_inputs - len(inputs))
            elif self.most_inputs and len(inputs) > self.most_inputs:
                _share_first_input(grammar, program, inputs[0], inputs[self.most_inputs :])
            for definition in program.children[1]:
                _restore_definition(grammar, definition)
        repair_types(grammar, program, self.pinned)


def _add_inputs(grammar: Grammar, program: Node, inputs: list[Node], missing: int) -> None:
    """Each input in turn becomes a shuffle of two, with a mask that the program has elsewhere."""
    masks = [node.children[3:] for node in program.walk() if node.kind == "shuffle"]
    for position, (pattern, edits) in zip(range(missing), cycle(masks or [[grammar.node("unpack_low"), []]])):
        source = inputs[position]
        pair = [source.copy(), source.copy()]
        source.become(grammar.node("shuffle", *pair, grammar.node("same"), pattern, edits).copy())
        inputs += source.children[:2]


def _share_first_input(grammar: Grammar, program: Node, first: Node, surplus: list[Node]) -> None:
    definitions = program.children[1]
    taken = {definition.children[0].children[0] for definition in definitions}
    name = next(name for number in count() if (name := f"%a{number}") not in taken)
    definitions.insert(0, grammar.node("named_input", grammar.node("def_value", name), first.copy()))
    shared = grammar.node("name", grammar.node("reference", grammar.node("use_value", name)))
    for node in (first, *surplus):
        node.become(shared.copy())


def _restore_definition(grammar: Grammar, definition: Node) -> None:
    """After its input became something else. The language has no second names, so it copies by a shuffle."""
    name, value = definition.children
    if value.kind == "name":
        mask = grammar.node("same"), grammar.node("identity")
        value = grammar.node("shuffle", value, grammar.node("poison"), *mask, [])
    if value.kind not in INPUT_KINDS:
        definition.become(grammar.node("named_operation", name, value))
