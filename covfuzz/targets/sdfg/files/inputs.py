"""Values for the symbols, scalars and arrays of a graph that comes without any."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import dace
import numpy as np

from covfuzz.target import Rejected
from covfuzz.targets.sdfg import native
from covfuzz.targets.sdfg.files import hazards, probes
from covfuzz.targets.sdfg.files.case import Symbols

_SETS = 4
_MOST_BYTES = 128 << 20
_MOST_ELEMENTS_IF_LARGE = 100_000
# Sizes that differ tell the dimensions apart, and equal ones suit a graph that assumes so. Remainders show
# in odd ones, and the last tile of DaCe's default size in 131.
_SIZES = (
    (7, 5, 6, 9, 4),
    (8,),
    (5, 10, 3, 7, 6),
    (131,),
    (131, 3, 4, 3, 5),
    (32,),
    (64,),
    (4,),
    (3,),
    (2,),
    (1,),
)
_SMALL = (2, 1, 3, 0)
_MOST_LANDMARKS = 24
_NUMBER = re.compile(r"(?<![\w.])\d{1,9}(?:\.\d*)?(?:[eE][-+]?\d{1,2})?")


@dataclass(frozen=True)
class Inputs:
    """One call. Its arrays are small to write down, however large they are."""

    scalars: dict[str, Any]
    arrays: dict[str, tuple[str, int, list[Any], int]]
    """The arguments of `make_array`, after the name."""

    def arguments(self) -> native.Arguments:
        return {name: probes.make_array(name, *recipe) for name, recipe in self.arrays.items()} | self.scalars


class Interface:
    """What a graph takes."""

    def __init__(self, sdfg: dace.SDFG) -> None:
        self._sdfg = sdfg
        arguments = {name: data for name, data in sdfg.arrays.items() if not data.transient}
        self._arrays = {name: data for name, data in arguments.items() if isinstance(data, dace.data.Array)}
        self._sizes = {str(symbol) for data in sdfg.arrays.values() for symbol in data.free_symbols}
        # After a step, DaCe may ask for a symbol that it can no longer prove is assigned before its use.
        self.types = dict.fromkeys(self._sizes | hazards.assigned_names(sdfg), dace.int32) | dict(
            sdfg.symbols
        )
        self.types |= {name: data.dtype for name, data in arguments.items() if name not in self._arrays}
        for name in sdfg.constants:
            self.types.pop(name, None)
        self._constants = {name: value for name, value in sdfg.constants.items() if np.ndim(value) == 0}
        self._is_indirect = any(map(_indexes_by_data, sdfg.all_sdfgs_recursive()))
        self._landmarks = _landmarks(sdfg)

    def choose(self, given: Symbols, seed: int) -> list[Inputs]:
        """A few sets of inputs, the quickest first. Raises `Rejected`, with the cause, if none suits."""
        suitable: list[dict[str, Any]] = []
        causes = []
        for choices in self._candidates(seed):
            for scalars in (choice | self._known(given) for choice in choices):
                if scalars in suitable:
                    break
                causes.append(self._misfit(scalars, may_be_large=not suitable))
                if not causes[-1]:
                    suitable.append(scalars)
                    break
            if len(suitable) == _SETS:
                break
        if not suitable:
            hint = ". Give values with --symbol" if self.types.keys() - given.keys() else ""
            raise Rejected(f"{causes[0]}{hint}")
        return [self._inputs(suitable[number % len(suitable)], number, seed) for number in range(_SETS)]

    def _known(self, given: Symbols) -> dict[str, Any]:
        return {name: value for name, value in given.items() if name in self.types}

    def _candidates(self, seed: int) -> Iterator[list[dict[str, Any]]]:
        """Groups, of which the first that suits is taken. A number that sizes nothing may be an index."""
        for turn, sizes in enumerate(_SIZES):
            group: list[dict[str, Any]] = [{}, {}]
            names = sorted(self.types, key=lambda name: (name not in self._sizes, name))
            for position, name in enumerate(names):
                size = sizes[position % len(sizes)] + seed * (position + 1) % 13
                small = _SMALL[(turn + position + seed) % len(_SMALL)]
                kind = np.dtype(self.types[name].type or int).kind
                choices: tuple[Any, ...]
                if kind in "iu":
                    choices = (
                        (size, size)
                        if name in self._sizes
                        else (small, size)
                        if turn % 2 == 0
                        else (size, small)
                    )
                else:
                    choices = (small % 2 == 1,) * 2 if kind == "b" else (small * 0.5 + 0.25,) * 2
                group[0][name], group[1][name] = choices
            yield group

    def _misfit(self, scalars: dict[str, Any], may_be_large: bool) -> str:
        values = self._constants | scalars
        for name, data in self._arrays.items():
            size = hazards.value_of(data.total_size, values)
            if size is None or not size.is_Integer or size < 1:
                return f"the size of {name}, {data.total_size}, is no positive integer"
        known = ((hazards.value_of(data.total_size, values), data) for data in self._sdfg.arrays.values())
        sizes = [(size, data) for size, data in known if size is not None and size.is_Integer]
        if sum(size * getattr(data.dtype, "bytes", 1) for size, data in sizes) > _MOST_BYTES:
            return f"its arrays take more than {_MOST_BYTES >> 20} MiB"
        if not may_be_large and any(
            size > _MOST_ELEMENTS_IF_LARGE and data.free_symbols for size, data in sizes
        ):
            return "its arrays are large"
        return hazards.misfit(self._sdfg, values)

    def _inputs(self, scalars: dict[str, Any], number: int, seed: int) -> Inputs:
        values = self._constants | scalars
        extents = [
            hazards.value_of(size, values) for data in self._sdfg.arrays.values() for size in data.shape
        ]
        index_limit = min([int(size) for size in extents if size is not None and size > 1], default=1)
        arrays = {}
        for name, data in self._arrays.items():
            dtype = native.element_type(data)
            size = int(hazards.value_of(data.total_size, values)) * data.dtype.veclen
            arrays[name] = dtype, size, self._pool(np.dtype(dtype), number, index_limit), number + seed
        return Inputs(scalars, arrays)

    def _pool(self, dtype: np.dtype[Any], number: int, index_limit: int) -> list[Any]:
        """Short sums and products of these are exact. Every other set lies around the code's constants."""
        if dtype.kind == "b":
            return [False, True]
        if dtype.kind in "iu" and self._is_indirect:
            return list(range(min(index_limit, 16)))
        if dtype.kind in "iu":
            near = (
                {int(mark) + step for mark in self._landmarks for step in (-1, 0, 1)} if number % 2 else set()
            )
            return sorted(
                {n for n in near if 0 <= n <= np.iinfo(dtype).max} | set(range(0 if near else 1, 8))
            )
        if number % 2 and self._landmarks:
            marks = {mark + step for mark in self._landmarks for step in (-1, 0, 1)}
            return sorted(marks | {-mark for mark in marks if number > 1 and mark})
        return [n / 4 for n in range(-8 if number % 2 else 1, 13) if n]


def _indexes_by_data(sdfg: dace.SDFG) -> bool:
    """Whether an integer from an array may become an index."""
    for state in sdfg.states():
        for node in state.nodes():
            if isinstance(node, dace.nodes.Tasklet) and re.search(r"\[[^\]]*[A-Za-z_]", node.code.as_string):
                return True
            if isinstance(node, dace.nodes.MapEntry) and any(c[:3] != "IN_" for c in node.in_connectors):
                return True
    texts = (str(value) for edge in sdfg.all_interstate_edges() for value in edge.data.assignments.values())
    return any(not sdfg.arrays.keys().isdisjoint(re.findall(r"\w+", text)) for text in texts)


def _landmarks(sdfg: dace.SDFG) -> list[float]:
    """The numbers in code that compares."""
    codes = []
    for part, _ in sdfg.all_nodes_recursive():
        codes += [getattr(part, name, None) for name in ("code", "loop_condition")]
        codes += [condition for condition, _ in getattr(part, "branches", ())]
    codes += [getattr(edge.data, "condition", None) for edge, _ in sdfg.all_edges_recursive()]
    lines = (
        line
        for code in codes
        if isinstance(code, dace.properties.CodeBlock)
        for line in (code.as_string or "").splitlines()
    )
    comparing = (line for line in lines if re.search(r"[<>]|[=!]=|min|max", line))
    numbers = dict.fromkeys(float(number) for line in comparing for number in _NUMBER.findall(line))
    return [number for number in numbers if math.isfinite(number) and number < 1e9][:_MOST_LANDMARKS]
