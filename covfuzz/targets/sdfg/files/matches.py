"""Applies a step at every match, in few copies of the graph: loading and building a large one is slow."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from covfuzz.targets.sdfg import steps
from covfuzz.targets.sdfg.building import Built, Stage
from covfuzz.targets.sdfg.choosing import matching, stage_of, step_for
from covfuzz.targets.sdfg.language.requests import Request

MOST_COPIES = 40


class Rounds:
    """The first copy takes the steps in turn. One application may use up another's match, so each later
    copy takes matches of one step that are still left."""

    def __init__(self, requests: list[Request], focus: Sequence[str]) -> None:
        self._requests, self._focus = requests, focus
        self._used: list[set[Hashable]] = [set() for _ in requests]
        self._is_first = True
        self._open = list(range(len(requests))) if all(request.site is None for request in requests) else []

    @property
    def is_done(self) -> bool:
        return not self._is_first and not self._open

    def stages(self, built: Built) -> Iterator[Stage]:
        """For an untouched copy. Each must be applied before the next is asked for."""
        parts = _parts(built)
        if self._is_first:
            self._is_first = False
            for number, request in enumerate(self._requests):
                if request.site is None:
                    yield from self._everywhere(built, number, parts)
                else:
                    yield stage_of(built, request, self._focus)
            # A pass takes the whole graph at once.
            if self._open and step_for(self._requests[0], self._focus).family in ("pass", "pipeline"):
                self._open.pop(0)
            return
        while self._open and not built.stages:
            yield from self._everywhere(built, self._open[0], parts)
            if not built.stages:
                self._open.pop(0)

    def _everywhere(
        self, built: Built, number: int, untouched: dict[int, tuple[int, Any]]
    ) -> Iterator[Stage]:
        """A match among nodes that the step made itself is left out, or tiling would never end."""
        request, used, present = self._requests[number], self._used[number], _parts(built)
        step = step_for(request, self._focus)

        def key(site: steps.Site) -> Hashable:
            return site.variant, *(untouched.get(id(part), (-1,))[0] for part in site.parts)

        for _ in range(len(present)):
            with matching(built, step, request):
                sites = step.matches(built.sdfg, request.options)
                old = (
                    site
                    for site in sites
                    if not site.parts or any(id(part) in present for part in site.parts)
                )
                site = next((site for site in old if key(site) not in used), None)
            if site is None:
                return
            used.add(key(site))
            yield Stage(step.name, site.source)


def _parts(built: Built) -> dict[int, tuple[int, Any]]:
    """By identity, the position of each node and block. Holding on to them keeps their identities apart."""
    parts = [built.sdfg, *(part for part, _ in built.sdfg.all_nodes_recursive())]
    return {id(part): (position, part) for position, part in enumerate(parts)}
