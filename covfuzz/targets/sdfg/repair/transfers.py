"""Repairs the statements that move whole subsets: copies and library nodes."""

from covfuzz.grammar import Node
from covfuzz.targets.sdfg.language.affine import Affine
from covfuzz.targets.sdfg.language.containers import Dimension, long_extents
from covfuzz.targets.sdfg.language.syntax import inner, name_of
from covfuzz.targets.sdfg.repair import hazards, indices
from covfuzz.targets.sdfg.repair.accesses import Fitted, Need, fit, fit_or_declare
from covfuzz.targets.sdfg.repair.context import Context, Data
from covfuzz.targets.sdfg.repair.values import device_of, is_reachable

_ARITHMETIC = ("f64", "f32", "i64", "i32", "i16", "u32", "u8")
_BLAS = ("f64", "f32")


def repair_transfer(context: Context, node: Node) -> bool:
    children = node.children
    match node.kind:
        case "copy":
            return _copy(context, children[0], children[1], children[2], True)
        case "fetch":
            return _copy(context, children[1], children[0], [], False)
        case "reduce":
            operand = _operand(context, children[1], _ARITHMETIC, (1, 2, 3))
            if not operand:
                return False
            extents, axis = long_extents(operand[1]), children[2]
            if len(extents) < 2:
                axis.clear()
            elif axis:
                axis[0].children[0] = str(inner(axis, 0, int) % len(extents))
                del extents[inner(axis, 0, int)]
            return _result(context, children[3], [operand], extents if axis else [])
        case "transpose":
            operand = _operand(context, children[0], _BLAS, (2,))
            return bool(
                operand and _result(context, children[1], [operand], long_extents(operand[1])[::-1], True)
            )
    return _matmul(context, *children)


def _copy(
    context: Context, source: Node, destination: Node, accumulation: list[Node], is_forward: bool
) -> bool:
    def is_movable(data: Data) -> bool:
        return data.container.kind != "stream" and (not context.parallels or is_reachable(context, data))

    origin = fit_or_declare(context, source, Need(suits=is_movable))
    if not origin:
        return False
    data, window = origin
    if data.container.dtype not in _ARITHMETIC:
        accumulation.clear()
    update = inner(accumulation, "", lambda operator: operator.kind)

    def suits(other: Data) -> bool:
        container = other.container
        # Inside a scope, one end must be an access node of that scope.
        has_node = not hazards.is_shared(context, data) or not hazards.is_shared(context, other)
        is_itself = (
            other is data and is_forward and not context.parallels and container.kind in ("array", "temp")
        )
        is_apart = is_itself or other.roots.isdisjoint(data.roots)
        return container.dtype == data.container.dtype and is_movable(other) and has_node and is_apart

    def accepts(other: Data, other_window: list[Dimension]) -> bool:
        return other is not data or any(
            context.lowest(one.start - two.last) > 0 or context.lowest(two.start - one.last) > 0
            for one, two in zip(window, other_window, strict=True)
        )

    extents = None if _is_reshape(context, origin, destination) else long_extents(window)
    need = Need(update, suits, accepts, extents, data.container.dtype, is_copy=True)
    need.is_local = hazards.is_shared(context, data) and not context.parallels[-1].is_consume
    target = fit_or_declare(context, destination, need)
    if not target or (extents is None and not _is_reshape(context, origin, destination)):
        return False
    hazards.note_read(context, *origin)
    hazards.note_write(context, *target, update, True)
    return True


def _is_reshape(context: Context, origin: Fitted, destination: Node) -> bool:
    """All of one dense container goes into all of another of the same size."""
    other = context.containers.get(name_of(destination))
    source = origin[0].container
    if not other or destination.kind != "whole" or origin[1] != source.whole or context.parallels:
        return False
    is_dense = all(c.is_row_major and not c.attributes and not c.source for c in (source, other))
    return is_dense and source.layout[1] == other.layout[1]


def _is_plain(data: Data) -> bool:
    container = data.container
    return (
        container.kind not in ("stream", "member")
        and "offset" not in container.attributes
        and not device_of(data)
    )


def _operand(
    context: Context,
    access: Node,
    dtypes: tuple[str, ...],
    ranks: tuple[int, ...],
    extents: list[Affine] | None = None,
) -> Fitted | None:
    def accepts(data: Data, window: list[Dimension]) -> bool:
        # BLAS takes neither steps nor extra dimensions of one element.
        is_simple = dtypes == _ARITHMETIC or _is_matrix(data, window)
        return len(long_extents(window)) in ranks and is_simple

    def suits(data: Data) -> bool:
        return data.container.dtype in dtypes and _is_plain(data)

    if fitted := fit(context, access, Need(suits=suits, accepts=accepts, extents=extents)):
        return fitted
    extents = extents or [indices.default_size(context)] * min(ranks[-1], 2)
    return fit_or_declare(context, access, Need(None, suits, accepts, extents, dtypes[0]))


def _is_matrix(data: Data, window: list[Dimension]) -> bool:
    is_dense = all(axis.step == 1 for axis in window) and len(long_extents(window)) in (0, len(window))
    return is_dense and data.container.is_row_major


def _result(
    context: Context, access: Node, operands: list[Fitted], extents: list[Affine], is_blas: bool = False
) -> bool:
    dtype = operands[0][0].container.dtype

    def suits(data: Data) -> bool:
        is_apart = all(data.roots.isdisjoint(operand.roots) for operand, _ in operands)
        return data.container.dtype == dtype and is_apart and _is_plain(data)

    def accepts(data: Data, window: list[Dimension]) -> bool:
        return not is_blas or _is_matrix(data, window)

    target = fit_or_declare(context, access, Need("", suits, accepts, extents, dtype, is_copy=True))
    if target:
        for operand in operands:
            hazards.note_read(context, *operand)
        hazards.note_write(context, *target, "", True)
    return target is not None


def _matmul(context: Context, left: Node, right: Node, result: Node) -> bool:
    """Matrix by matrix, matrix by vector, or vector by vector."""
    first = _operand(context, left, _BLAS, (1, 2))
    if not first:
        return False
    *rows, shared = long_extents(first[1])
    dtypes = (first[0].container.dtype,)
    second = _operand(context, right, dtypes, (1, 2) if rows else (1,))
    if not second:
        return False
    columns = long_extents(second[1])[1:]
    second = _operand(context, right, dtypes, (1 + len(columns),), [shared, *columns])
    return bool(second and _result(context, result, [first, second], [*rows, *columns], True))
