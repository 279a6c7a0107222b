"""Edits of symbols, shapes and ranges."""

import math
from collections.abc import Callable, Iterator
from functools import partial

from covfuzz.targets.sdfg.files import graphs
from covfuzz.targets.sdfg.files.graphs import Part, attributes
from covfuzz.targets.sdfg.files.reduction.dataflow import nodes_of
from covfuzz.targets.sdfg.files.reduction.declarations import assigned_names
from covfuzz.targets.sdfg.files.reduction.editing import Edit, Edits, Scope, substitute

_HALO = 2
"""A range that ends this close to the end of its array moves with that."""


def fix_symbols(scope: Scope) -> Iterator[Edit]:
    """A number takes the place of a symbol."""
    symbols = attributes(scope.sdfg).get("symbols", {})
    mapping = attributes(scope.node or {}).get("symbol_mapping") or {}

    def fix(name: str, value: str) -> None:
        substitute(scope.sdfg, name, value)
        del symbols[name]
        mapping.pop(name, None)

    for name in sorted(symbols.keys() - assigned_names(scope.sdfg)):
        if (value := str(mapping.get(name, 4))).isdecimal():
            yield partial(fix, name, value)


def shorten_ranges(scope: Scope) -> Iterator[Edit]:
    for _, entry in nodes_of(scope, "MapEntry"):
        for bounds in attributes(entry)["range"]["ranges"]:
            yield partial(bounds.update, step="1")
            if _is_number(bounds["start"]) and _is_number(bounds["end"]):
                yield partial(bounds.update, end=str((int(bounds["start"]) + int(bounds["end"])) // 2))
            yield partial(bounds.update, end=bounds["start"])


def _shrinking(smaller: Callable[[int], int]) -> Edits:
    def shrink_dimensions(scope: Scope) -> Iterator[Edit]:
        """All dimensions of one size at a time, in the nested SDFGs too."""
        shapes = (own.get("shape") or () for own in _descriptors(scope.sdfg)) if not scope.depth else ()
        for size in sorted({int(size) for shape in shapes for size in shape if _is_number(size)}):
            if 1 < smaller(size) < size:
                yield partial(_resize, scope.sdfg, size, smaller(size))

    return shrink_dimensions


SHRINKINGS = [_shrinking(smaller) for smaller in (lambda size: 2, lambda size: 5, lambda size: size // 2)]


def _resize(graph: Part, old: int, new: int) -> None:
    for own in _descriptors(graph):
        was_dense = own.get("strides") == _dense_strides(own["shape"])
        own["shape"] = [str(new) if size == str(old) else size for size in own["shape"]]
        if was_dense and (strides := _dense_strides(own["shape"])):
            own.update(strides=strides, total_size=str(math.prod(map(int, own["shape"]))))
    for part in graphs.objects(graph):
        for key in ("start", "end", "volume"):
            if _is_number(part.get(key)) and max(new, old - 1 - _HALO) <= int(part[key]) <= old:
                part[key] = str(max(int(part[key]) - old + new, 0))


def _descriptors(graph: Part) -> list[Part]:
    owns = (attributes(array) for sdfg in graphs.sdfgs(graph) for array in graphs.arrays(sdfg).values())
    return [own for own in owns if own.get("shape")]


def _dense_strides(shape: list[str]) -> list[str] | None:
    if not all(map(_is_number, shape)):
        return None
    return [str(math.prod(map(int, shape[axis + 1 :]))) for axis in range(len(shape))]


def _is_number(text: object) -> bool:
    return isinstance(text, str) and text.isdecimal()
