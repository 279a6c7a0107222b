"""Makes an access sound: on the container that it names, else on another, else on a new one."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from covfuzz.grammar import Node
from covfuzz.targets.sdfg.language.affine import ONE, ZERO, Affine
from covfuzz.targets.sdfg.language.containers import Container, Dimension, declared, dimensions, long_extents
from covfuzz.targets.sdfg.language.syntax import ELEMENTS, GRAMMAR, name_of, number, use
from covfuzz.targets.sdfg.repair import hazards, indices
from covfuzz.targets.sdfg.repair.context import Context, Data

_MOST_CANDIDATES = 5
_MOST_CONTAINERS = 14
_MOST_ELEMENTS = 500
MOST_RANK = 3
UNNAMED = "?"


@dataclass
class Need:
    """What a statement asks of one of its accesses."""

    update: str | None = None
    """None to read, else to write with this write-conflict resolution."""
    suits: Callable[[Data], bool] = lambda data: data.container.kind != "stream"
    accepts: Callable[[Data, list[Dimension]], bool] = lambda data, window: True
    extents: list[Affine] | None = None
    """The extents that it must have, those of one element aside."""
    dtype: str = "f64"
    """Of a new container."""
    is_copy: bool = False
    is_local: bool = False
    """A new container belongs to the scope around the access."""
    is_alias: bool = False
    """It only names memory, which need not be initialized."""
    fix_load: indices.FixLoad = None


Fitted = tuple[Data, list[Dimension]]


def fit(context: Context, node: Node, need: Need) -> Fitted | None:
    """Change `node` into a sound access. It gives None if there is none."""
    if node.kind in ELEMENTS:
        for index in node.children[1][:MOST_RANK]:
            indices.repair_index(context, index, need.fix_load)
    ends_nested = context.is_nested and context.is_last_statement
    if name_of(node) == UNNAMED and need.update == "" and not ends_nested:
        # Inside a map, only the last statement's result need leave it.
        is_local = not context.is_last_statement and not any(scope.is_consume for scope in context.parallels)
        if fitted := _declare(context, node, replace(need, is_local=need.is_local or is_local), True):
            return fitted
    for data in _candidates(context, name_of(node), need):
        if fitted := _fit_to(context, node, data, need):
            return fitted
    return None


def fit_or_declare(context: Context, node: Node, need: Need) -> Fitted | None:
    """Where no container will do, declare one of the shape that it needs."""
    return fit(context, node, need) or _declare(context, node, need, False)


def _declare(context: Context, node: Node, need: Need, is_transient: bool) -> Fitted | None:
    is_local = need.is_local and bool(context.parallels)
    is_transient |= is_local or context.is_nested
    scopes = [] if is_local or need.update else context.parallels
    parameters = [name for scope in scopes for name in scope.parameters]
    sizes = [_size_for(context, Affine.symbol(name) + 1) for name in parameters]
    shape = [*sizes, *(_size_for(context, extent) for extent in need.extents or ())]
    is_scalar = is_transient and not shape and node.kind in ELEMENTS
    shape = shape or [ONE if is_local else indices.default_size(context)]
    is_sized = all(indices.is_size(context, extent) for extent in shape) and is_small(context, shape)
    if not is_sized or len(context.data) >= _MOST_CONTAINERS or (is_transient and need.update != ""):
        return None
    extents = GRAMMAR.node("shape", [extent.node() for extent in shape])
    name, dtype = context.fresh_definition("def_data"), GRAMMAR.node(f"dtype.{need.dtype}")
    declaration = GRAMMAR.node(
        *(
            ("temp", name, dtype, [] if is_scalar else [extents])
            if is_transient
            else ("array", name, dtype, extents)
        ),
        [],
    )
    container = next(declared(declaration, {}))
    data = Data(
        container, len(context.parallels) * is_local, frozenset([container.name]), True, not is_transient
    )
    pieces = [Dimension(Affine.symbol(name), ONE, 1, True) for name in parameters]
    pieces += [Dimension(ZERO, extent) for extent in need.extents or ()]
    trial = node.copy()
    trial.children[0] = use(container.name, "data")
    if node.kind in ELEMENTS:
        trial.children[1] = [piece.start.node() for piece in pieces] or [number(0)]
    elif pieces:
        trial = GRAMMAR.node("part", trial.children[0], [indices.span(piece) for piece in pieces])
    context.add(data)
    if need.suits(data) and (fitted := _fit_to(context, trial, data, need)):
        (context.parallels[-1].declarations if is_local else context.declarations).append(declaration)
        node.become(trial)
        return fitted
    del context.data[container.name], context.containers[container.name]
    return None


def is_small(context: Context, shape: list[Affine]) -> bool:
    return len(shape) <= MOST_RANK and math.prod(map(context.highest, shape)) <= _MOST_ELEMENTS


def _size_for(context: Context, extent: Affine) -> Affine:
    """A fixed size that is at least `extent`."""
    for name in reversed(context.symbols):
        if extent.terms.get(name, 0) > 0 and context.symbols[name].role != "fixed":
            extent = extent.substituted(name, context.symbols[name].high)
    return extent if context.is_fixed(extent) else Affine(context.highest(extent))


def _candidates(context: Context, name: str, need: Need) -> list[Data]:
    """The one named. Then, for a read, the latest results, so that they flow on."""
    written = context.results[::-1] if need.update != "" else []
    names = dict.fromkeys([name, *written, *reversed(context.data)])
    suitable = (context.data[name] for name in names if name in context.data)
    return [data for data in suitable if need.suits(data)][:_MOST_CANDIDATES]


def _fit_to(context: Context, node: Node, data: Data, need: Need) -> Fitted | None:
    container = data.container
    if not (hazards.may_read(context, data) if need.update is None else data.is_writable):
        return None
    trial = node.copy()
    trial.children[0] = use(container.name, "data")
    if name_of(node) == UNNAMED and trial.kind in ELEMENTS:
        _follow_parameters(context, trial, container)
    if trial.kind in ELEMENTS:
        _fit_element(context, trial, container)
    elif not _fit_part(context, trial, container, need):
        return None
    if need.update == "" and hazards.is_shared(context, data):
        _spread_over_parameters(context, trial, data)
    window = dimensions(trial, container)
    if need.update is not None and not hazards.may_write(context, data, window, need.update, need.is_copy):
        return None
    reads_old_value = need.update != "" and not need.is_alias
    if reads_old_value and not hazards.is_initialized(context, data, window):
        return None
    if not need.accepts(data, window):
        return None
    indices.pin(context, trial)
    node.become(trial)
    return data, window


def _follow_parameters(context: Context, element: Node, container: Container) -> None:
    """Element by element, over what was written if the ranges are not yet in use."""
    parameters = [name for scope in context.parallels for name in scope.parameters]
    if len(parameters) >= len(container.shape) and container.shape != [ONE]:
        element.children[1] = [use(name) for name in parameters[-len(container.shape) :]]
        boxes = [box for name, box in context.written if name == container.name]
        box = boxes[-1] if boxes else [(ZERO, size - 1) for size in container.shape]
        for index, (first, last) in zip(element.children[1], box, strict=True):
            if context.is_fixed(first) and context.is_fixed(last):
                indices.adjust_range(context, name_of(index), first, last + 1)


def _fit_element(context: Context, element: Node, container: Container) -> None:
    positions = element.children[1]
    del positions[len(container.shape) :]
    used = set().union(*(Affine.of(index).names for index in positions))
    spare = [
        name for name, s in context.symbols.items() if s.role in ("counter", "parameter") and name not in used
    ]
    while len(positions) < len(container.shape):
        positions.append(use(spare.pop()) if spare else number(0))
    for index, size in zip(positions, container.shape, strict=True):
        value = Affine.of(index)
        if spare and context.is_fixed(value) and not context.is_within(value, value, size):
            index.become(use(spare.pop()))
        indices.fit_point(context, index, size)
        indices.pin(context, index)
    if element.kind == "subscript" and (ONE in container.shape or "hbm_banks" in container.attributes):
        # DaCe drops dimensions of one element from a connector's subscripts.
        element.become(GRAMMAR.node("element.load", *element.children))


def _fit_part(context: Context, access: Node, container: Container, need: Need) -> bool:
    if access.kind == "whole":
        is_spread = need.update != "" or not context.parallels
        if is_spread and need.extents in (None, long_extents(container.whole)):
            return True
        pieces = [indices.span(axis) for axis in container.whole]
    else:
        pieces = access.children[1][: len(container.shape)]
        pieces += [indices.span(axis) for axis in container.whole[len(pieces) :]]
        for piece, size in zip(pieces, container.shape, strict=True):
            indices.fit_slice(context, piece, size)
            indices.pin(context, piece)
    access.become(GRAMMAR.node("part", access.children[0], pieces))
    if need.extents in (None, long_extents(dimensions(access, container))):
        return True
    return indices.fit_extents(context, pieces, container.shape, need.extents or [])


def _spread_over_parameters(context: Context, access: Node, data: Data) -> None:
    """Give each map parameter a dimension of its own, so that no two iterations write one element."""
    container = data.container
    window = dimensions(access, container)
    missing = hazards.missing_parameters(context, data, window)
    for position, axis in enumerate(window):
        others = [*window[:position], *window[position + 1 :]]
        is_spare = len(hazards.missing_parameters(context, data, others)) == len(missing)
        if missing and is_spare and axis.length == ONE:
            start = Affine.symbol(missing[0])
            if indices.try_within(context, start, ONE, container.shape[position]):
                window[position] = Dimension(start, ONE, 1, True)
                is_element = access.kind in ELEMENTS
                access.children[1][position] = start.node() if is_element else indices.span(window[position])
                missing.pop(0)
