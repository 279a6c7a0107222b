"""Shrinks a tree while a test holds. It accepts only what is smaller under one ordering, so it ends."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from covfuzz.grammar.codec import encode
from covfuzz.grammar.grammar import Grammar
from covfuzz.grammar.rules import Repeat, Rule
from covfuzz.grammar.terminal import Terminal
from covfuzz.grammar.text_reducer import reduce_text
from covfuzz.grammar.tree import Node, Site, fits, minimal, rebuilt, sites
from covfuzz.grammar.verbatim import EDITED, SAVED, is_verbatim, verbatim

_Pass = Callable[[Site], Iterator[Any]]
"""Proposes smaller values for one place, the boldest first."""


def reduce(
    grammar: Grammar,
    tree: Node,
    test: Callable[[list[Node]], list[bool]],
    make_valid: Callable[[Node], object] = lambda tree: None,
    width: int = 1,
) -> Iterator[Node]:
    """Yield the best tree so far after every call of `test`, so that the caller can stop at any time.

    `test` gets up to `width` candidates, each already through `make_valid`, and says which still fail.
    A verbatim program is reduced as a tree once it has one that fails too, and until then as a text.
    """

    def if_failing(parsed: Node | None) -> Node | None:
        return parsed if parsed and test([parsed])[0] else None

    if is_verbatim(tree):
        sentence = grammar.derivation(tree)
        parsed = if_failing(sentence)
        if not parsed:
            # What is cut out of a sentence is an edit, and is judged as one.
            origin = EDITED if sentence else SAVED
            for text in reduce_text(tree.children[0], lambda text: test([verbatim(text, origin)])[0]):
                if text != tree.children[0]:
                    tree = verbatim(text)
                yield tree
            parsed = if_failing(grammar.derivation(tree))
        if not parsed:
            return
        yield (tree := parsed)
    yield from _reduce_tree(grammar, tree, test, make_valid, width)


def _reduce_tree(
    grammar: Grammar,
    tree: Node,
    test: Callable[[list[Node]], list[bool]],
    make_valid: Callable[[Node], object],
    width: int,
) -> Iterator[Node]:
    tried: set[bytes] = set()

    def order(candidate: Node) -> tuple[int, list[int], int, bytes]:
        """Fewer nodes, then earlier alternatives, then shorter and smaller tokens."""
        choices = [s.slot.index[s.value.production] for s in sites(candidate) if isinstance(s.slot, Rule)]
        data = encode(grammar.start, candidate)
        return len(choices), choices, len(data), data

    def inlinings(site: Site) -> Iterator[Any]:
        """In place of a name, what stands beside its definition."""
        if isinstance(site.slot, Rule) and site.value.production.uses:
            for node in best.walk():
                parts = [part for part in node.children if isinstance(part, Node)]
                if any(part.production.defines and part.children == site.value.children for part in parts):
                    # A copy, since the name may stand inside it.
                    yield from (part.copy() for part in parts if fits(part, site.slot))

    def candidates(best: Node, propose: _Pass, first: int) -> Iterator[tuple[int, bytes, Node]]:
        bound, offered = order(best), set()
        places = sites(best)
        if propose in (_sweeps, _deletions):
            # The heaviest list first: what it loses need not be tried piece by piece.
            places = sorted((s for s in places if isinstance(s.slot, Repeat)), key=_weight, reverse=True)
        for number, site in enumerate(places[first:], first):
            original = site.value
            for value in propose(site):
                site.put(value)
                candidate = best.copy()
                site.put(original)
                try:
                    make_valid(candidate)
                    if propose in (_sweeps, inlinings):
                        make_valid(_without_unused(candidate))
                    key = order(candidate)
                except Exception:
                    # A defect in a language's repair costs one candidate, not the whole reduction.
                    continue
                if key < bound and key[-1] not in tried and key[-1] not in offered:
                    offered.add(key[-1])
                    yield number, key[-1], candidate

    best, previous = tree.copy(), None
    while best is not previous:
        passes = (_sweeps,) * (previous is None) + (_deletions, _hoists, _simplifications, inlinings)
        previous = best
        for propose in passes:
            stream = candidates(best, propose, 0)
            while batch := list(islice(stream, width)):
                verdicts = test([candidate for _, _, candidate in batch])
                tried.update(data for (_, data, _), fails in zip(batch, verdicts, strict=True) if not fails)
                if any(verdicts):
                    number, _, best = batch[verdicts.index(True)]
                    stream = candidates(best, propose, number)
                yield best


def _weight(site: Site) -> int:
    return sum(1 for item in site.value if isinstance(item, Node) for _ in item.walk())


def _sweeps(site: Site) -> Iterator[Any]:
    """Deletions that take along the definitions that they leave unused, which saves a test for each."""
    return _deletions(site)


def _deletions(site: Site) -> Iterator[Any]:
    assert isinstance(site.slot, Repeat)
    items = site.value
    length = len(items) - site.slot.low
    while length > 0:
        # From the end, since later items tend to depend on earlier ones.
        for stop in range(len(items), length - 1, -length):
            yield items[: stop - length] + items[stop:]
        length //= 2


def _without_unused(tree: Node) -> Node:
    """Only in the root's own lists: a definition in an inner one is more often there for its effect."""
    used = {node.children[0] for node in tree.walk() if node.production.uses}
    for slot, items in zip(tree.production.slots, tree.children, strict=True):
        if isinstance(slot, Repeat):
            needed = [item for item in items if not _defines_only_unused(item, used)]
            items[:] = needed if len(needed) >= slot.low else items
    return tree


def _defines_only_unused(item: Any, used: set[str]) -> bool:
    parts = item.children if isinstance(item, Node) else []
    names = {part.children[0] for part in parts if isinstance(part, Node) and part.production.defines}
    return bool(names) and names.isdisjoint(used)


def _hoists(site: Site) -> Iterator[Any]:
    """Replace a node by one inside it, or an item of a list by the items of a list inside it."""
    if isinstance(site.slot, Rule):
        yield from (inner.value for inner in sites(site.value) if fits(inner.value, site.slot))
    elif isinstance(site.slot, Repeat) and isinstance(site.slot.item, Rule):
        items = site.value
        for position, item in enumerate(items):
            for inner in sites(item):
                if isinstance(inner.slot, Repeat) and len(inner.value) > 1:
                    flattened = items[:position] + inner.value + items[position + 1 :]
                    if fits(flattened, site.slot):
                        yield flattened


def _simplifications(site: Site) -> Iterator[Any]:
    value = site.value
    if isinstance(site.slot, Rule) and not (site.slot.shortest.defines or site.slot.shortest.uses):
        yield minimal(site.slot)
        if value.production.uses and isinstance(
            token := next(iter(site.slot.shortest.slots), None), Terminal
        ):
            # A name often stands for a small number other than zero.
            yield from (rebuilt(site.slot.shortest, [text]) for text in token.simplest[1:3])
        earlier = site.slot.productions[: site.slot.index[value.production]]
        kin = (production for production in earlier if production.slots == value.production.slots)
        # Keywords are often levels in rising order, and the lowest that fails is worth knowing.
        for production in dict.fromkeys([*earlier[:1], *islice(kin, 2 if value.children else None)]):
            yield rebuilt(production, value.children)
    elif isinstance(site.slot, Terminal) and not (site.owner.defines or site.owner.uses):
        smaller = (
            [str(int(value) // 2), str(int(value) - 1)] if value.isdecimal() else [value[: len(value) // 2]]
        )
        yield from filter(site.slot.accepts, [*site.slot.simplest[:2], *smaller])
