"""Reduction by the flow of values, in turns with the grammar's reducer.

That one deletes a statement and lets its uses fall on any name. An aliasing bug needs them to fall on the
right one. Constructs also give way to plainer ones here, so that those that remain tell the bug.
"""

from collections.abc import Callable, Iterator
from itertools import count, islice
from string import ascii_lowercase

from covfuzz.grammar import Grammar, Node, reduce
from covfuzz.target import Target
from covfuzz.targets.mlir.language.builder import build, resolve
from covfuzz.targets.mlir.rewrites import REWRITES
from covfuzz.targets.mlir.traits import traits

_MOST_ROUNDS = 4

Test = Callable[[list[Node]], list[bool]]


def reduce_program(target: Target, tree: Node, test: Test) -> Iterator[Node]:
    width, verdicts = 8 if target.check_batch else 1, dict[str, bool]()

    def remembering(candidates: list[Node]) -> list[bool]:
        texts = [target.language.print(_renamed(candidate)) for candidate in candidates]
        new = {text: c for text, c in zip(texts, candidates, strict=True) if text not in verdicts}
        verdicts.update(zip(new, test(list(new.values())), strict=True))
        return [verdicts[text] for text in texts]

    tree = _renamed(tree)
    for _ in range(_MOST_ROUNDS):
        before = tree
        for tree in reduce(target.language, tree, remembering, target.make_valid, width):  # noqa: B020
            yield tree
        for tree in _rewrite(target, _renamed(tree), remembering, width):  # noqa: B020
            yield tree
        if tree == before:
            return


def _rewrite(target: Target, best: Node, test: Test, width: int) -> Iterator[Node]:
    yield best
    candidates = _candidates(target, best)
    while batch := list(islice(candidates, width)):
        verdicts = test(batch)
        if any(verdicts):
            best = batch[verdicts.index(True)]
            candidates = _candidates(target, best)
        yield best


def _candidates(target: Target, tree: Node) -> Iterator[Node]:
    bound = _cost(target.language, tree)
    for rewrite in REWRITES:
        for changed in rewrite(target.language, tree):
            candidate = _renamed(target.make_valid(changed))
            if _cost(target.language, candidate) < bound:
                yield candidate


def _cost(grammar: Grammar, tree: Node) -> tuple[int, int, int, int, str]:
    text = grammar.print(tree)
    return len(traits(tree)), build(tree).mlir.count("\n"), len(list(tree.walk())), len(text), text


def _renamed(tree: Node) -> Node:
    """Names then rise in the order of definition, so that an earlier value is also a smaller text."""
    names = (f"%{letter}{number or ''}" for number in count() for letter in ascii_lowercase)
    renamed = tree.copy()
    mentions = resolve(renamed)
    new = {value: next(names) for node, value in mentions if node.production.defines}
    for node, value in mentions:
        node.children[0] = new[value]
    return renamed
