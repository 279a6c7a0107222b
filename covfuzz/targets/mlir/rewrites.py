"""Changes that may make a program simpler. Each gives copies of a tree in which no name is defined twice."""

from collections.abc import Iterator, Mapping
from itertools import product

from covfuzz.grammar import Grammar, Node
from covfuzz.targets.mlir.language.builder import resolve
from covfuzz.targets.mlir.language.nodes import blocks_of, header_of, name_of, results_of, uses_in, yields_of

_SHAPES = (["1"], ["2"], ["4"], ["2", "2"])


def _bypasses(grammar: Grammar, tree: Node) -> Iterator[Node]:
    """A statement goes, and one of its operands stands for its results."""
    for number, statement in enumerate(_statements(tree)):
        for operand in dict.fromkeys(uses_in(statement)):
            yield _replaced(tree, number, [], dict.fromkeys(results_of(statement), operand))


def _inlinings(grammar: Grammar, tree: Node) -> Iterator[Node]:
    """A block runs once, in the place of the statement that held it."""
    for number, statement in enumerate(_statements(tree)):
        for block in blocks_of(statement):
            bound = {name_of(pair.children[0]): name_of(pair.children[1]) for pair in header_of(statement)}
            yields = [bound.get(name_of(use), name_of(use)) for use in yields_of(block)]
            results = dict(
                zip(results_of(statement), yields + list(bound.values())[len(yields) :], strict=False)
            )
            yield _replaced(tree, number, block.children[0], bound | results)


def _narrowings(grammar: Grammar, tree: Node) -> Iterator[Node]:
    """One of several results goes, with all that stands at its position."""
    for number, statement in enumerate(_statements(tree)):
        blocks = blocks_of(statement)
        for position in range(max((len(yields_of(block)) for block in blocks), default=0)):
            narrow = statement.copy()
            lists = [narrow.children[0], *map(yields_of, blocks_of(narrow))]
            renames = {}
            if narrow.children[1].kind in ("for", "while", "forall") and len(header_of(narrow)) > 1:
                name, use = header_of(narrow).pop(position).children
                gone = [name_of(name), *results_of(narrow)[position : position + 1]]
                renames = dict.fromkeys(gone, name_of(use))
            for items in lists:
                del items[position : position + (len(items) > 1)]
            yield _replaced(tree, number, [narrow], renames)


def _plain_operations(grammar: Grammar, tree: Node) -> Iterator[Node]:
    """A statement becomes the plainest write to an operand, or a new buffer, or a new argument."""
    node, values = grammar.node, resolve(tree)
    for number, statement in enumerate(_statements(tree)):
        for result in results_of(statement):
            sizes = [str(size) for size in next(v.type.shape for n, v in values if name_of(n) == result)]
            definition, seven = node("def_tensor", result), node("number", "7")
            uses = [node("use_tensor", name) for name in dict.fromkeys(uses_in(statement))]
            operations = [node("insert", seven, use, node("place", [])) for use in uses]
            operations += [node("fill", seven, use) for use in uses]
            if all(size in "123456" and len(size) == 1 for size in sizes):
                argument = _replaced(tree, number, [], {})
                argument.children[1].append(node("argument", definition.copy(), node("type", sizes), []))
                yield argument
                operations += [node("splat", node("type", sizes), seven)]
                operations += [node("constant", node("type", sizes), "1")]
            for operation in operations:
                yield _replaced(tree, number, [node("assign", definition, operation)], {})


def _plain_loops(grammar: Grammar, tree: Node) -> Iterator[Node]:
    for number, statement in enumerate(_statements(tree)):
        if statement.kind == "let" and statement.children[1].kind in ("while", "forall"):
            for block, trips in product(blocks_of(statement), "120"):
                loop = grammar.node("for", trips, header_of(statement), block)
                yield _replaced(tree, number, [grammar.node("let", statement.children[0], loop)], {})


def _plain_shapes(grammar: Grammar, tree: Node) -> Iterator[Node]:
    """All at once, since most shapes must agree with another."""
    for shape in _SHAPES:
        changed = tree.copy()
        for part in changed.walk():
            if part.kind == "type":
                part.children[0] = list(shape)
        yield changed


def _plain_observations(grammar: Grammar, tree: Node) -> Iterator[Node]:
    """What is printed is returned, or only one element of it is printed."""
    for number, statement in enumerate(_statements(tree)):
        if statement.kind in ("print_tensor", "print_element"):
            for name in (name_of(node) for node in tree.walk() if node.production.defines):
                changed = _replaced(tree, number, [], {})
                changed.children[3] = grammar.node("results", [grammar.node("use_tensor", name)])
                yield changed
            element = grammar.node("print_element", statement.children[0], grammar.node("place", []))
            yield _replaced(tree, number, [element], {})


def _earlier_operands(grammar: Grammar, tree: Node) -> Iterator[Node]:
    names = [name_of(node) for node, _ in resolve(tree) if node.production.defines]
    for number, name in enumerate(uses_in(tree)):
        for earlier in names[: names.index(name)]:
            changed = tree.copy()
            [node for node in changed.walk() if node.production.uses][number].children[0] = earlier
            yield changed


REWRITES = (
    _bypasses,
    _inlinings,
    _narrowings,
    _plain_shapes,
    _plain_loops,
    _plain_operations,
    _plain_observations,
    _earlier_operands,
)


def _replaced(tree: Node, number: int, statements: list[Node], renames: Mapping[str, str]) -> Node:
    """A copy with those in the place of the statement of that number, and with uses renamed."""
    changed = tree.copy()
    old = _statements(changed)[number]
    for items in [
        changed.children[2],
        *(node.children[0] for node in changed.walk() if node.kind == "block"),
    ]:
        items[:] = [new for item in items for new in (map(Node.copy, statements) if item is old else [item])]
    for node in changed.walk():
        if node.production.uses:
            node.children[0] = renames.get(name_of(node), name_of(node))
    return changed


def _statements(tree: Node) -> list[Node]:
    return [node for node in tree.walk() if node.production.rule == "statement"]
