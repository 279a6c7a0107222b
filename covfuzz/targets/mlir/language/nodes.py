"""The parts of statements, in the tree."""

from covfuzz.grammar import Node


def name_of(node: Node) -> str:
    """Of a definition or a use."""
    return str(node.children[0])


def uses_in(node: Node) -> list[str]:
    return [name_of(part) for part in node.walk() if part.production.uses]


def results_of(statement: Node) -> list[str]:
    first = statement.children[0]
    return [
        name_of(node) for node in (first if statement.kind == "let" else [first]) if node.production.defines
    ]


def blocks_of(statement: Node) -> list[Node]:
    parts = statement.children[1].children if statement.kind == "let" else []
    return [part for part in parts if isinstance(part, Node) and part.kind == "block"]


def header_of(statement: Node) -> list[Node]:
    """Nodes whose first children are a name that the blocks see, and the operand that it starts as."""
    compound = statement.children[1]
    if compound.kind == "update":
        return [compound]
    return next((part for part in compound.children if type(part) is list), [])


def yields_of(block: Node) -> list[Node]:
    uses: list[Node] = block.children[1][0].children[0]
    return uses
