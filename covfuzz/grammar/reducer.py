"""Shrinks a tree while a test holds. It accepts only what is smaller under one ordering, so it ends."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from covfuzz.grammar.codec import encode
from covfuzz.grammar.grammar import Grammar
from covfuzz.grammar.rules import Repeat, Rule
from covfuzz.grammar.terminal import Terminal
from covfuzz.grammar.tree import Node, Site, fits, minimal, rebuilt, sites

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
    """
    tried: set[bytes] = set()

    def order(candidate: Node) -> tuple[int, int, bytes]:
        data = encode(grammar.start, candidate)
        return sum(1 for _ in candidate.walk()), len(data), data

    def candidates(best: Node, propose: _Pass, first: int) -> Iterator[tuple[int, bytes, Node]]:
        bound, offered = order(best), set()
        for number, site in enumerate(sites(best)[first:], first):
            original = site.value
            for value in propose(site):
                site.put(value)
                candidate = best.copy()
                site.put(original)
                make_valid(candidate)
                key = order(candidate)
                if key < bound and key[2] not in tried and key[2] not in offered:
                    offered.add(key[2])
                    yield number, key[2], candidate

    best, previous = tree.copy(), None
    while best is not previous:
        previous = best
        for propose in (_deletions, _hoists, _simplifications):
            stream = candidates(best, propose, 0)
            while batch := list(islice(stream, width)):
                verdicts = test([candidate for _, _, candidate in batch])
                tried.update(data for (_, data, _), fails in zip(batch, verdicts, strict=True) if not fails)
                if any(verdicts):
                    number, _, best = batch[verdicts.index(True)]
                    stream = candidates(best, propose, number)
                yield best


def _deletions(site: Site) -> Iterator[Any]:
    if not isinstance(site.slot, Repeat):
        return
    items = site.value
    length = len(items) - site.slot.low
    while length > 0:
        # From the end, since later items tend to depend on earlier ones.
        for stop in range(len(items), length - 1, -length):
            yield items[: stop - length] + items[stop:]
        length //= 2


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
