"""Once a pass is blamed, a program can name it in place of its pipeline. That is smaller and much quicker."""

from collections.abc import Iterator

from covfuzz.grammar import Node
from covfuzz.target import Finding
from covfuzz.targets.sdfg.language.syntax import GRAMMAR, Program

PIPELINES = ("simplify", "auto_optimize")


def shortcuts(tree: Node, finding: Finding) -> Iterator[Node]:
    """With the culprit alone, then with just the stages that led to it."""
    names = [name for name, _ in finding.context.get("stages", ())]
    written = Program.of(tree).steps
    for chosen in dict.fromkeys([tuple(names[-1:]), tuple(names)]):
        spare = [statement for statement in written if statement.children[0] in chosen]
        statements = []
        for name in chosen:
            own = next((statement for statement in spare if statement.children[0] == name), None)
            spare = [statement for statement in spare if statement is not own]
            statements.append(own or GRAMMAR.node("apply", name, [], []))
        if statements != written:
            short = tree.copy()
            Program.of(short).steps[:] = [statement.copy() for statement in statements]
            yield short
