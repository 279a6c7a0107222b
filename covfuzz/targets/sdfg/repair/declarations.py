"""Repairs declarations, and tells the context what they declare."""

from covfuzz.grammar import Node
from covfuzz.targets.sdfg.language.affine import Affine
from covfuzz.targets.sdfg.language.containers import BANKS, SIZE_SPREAD, Container, Dimension, declared
from covfuzz.targets.sdfg.language.effects import pointed_at
from covfuzz.targets.sdfg.language.syntax import GRAMMAR, inner, name_of
from covfuzz.targets.sdfg.repair import hazards, indices
from covfuzz.targets.sdfg.repair.accesses import MOST_RANK, Need, fit, is_small
from covfuzz.targets.sdfg.repair.context import Context, Data, Symbol

_SIZES = range(2, 10)
_LONGEST_TABLE = 8
_FOR_TRANSIENTS = {"register", "thread_local", "gpu_shared", "fpga_local", "zeroed", "aligned"}
_FOR_ARRAYS = {"column_major", "padded", "spaced", "offset", "aligned", "may_alias", "zeroed", *BANKS}


def repair_declarations(context: Context, declarations: list[Node]) -> None:
    declarations[:] = [node for node in list(declarations) if _declare(context, node)]


def _declare(context: Context, node: Node) -> bool:
    kind, children = node.kind, node.children
    if not context.is_free(name_of(node)):
        return False
    if kind in ("symbol", "constant"):
        if int(children[-1]) not in _SIZES:
            children[-1] = str(_SIZES[int(children[-1]) % 4 + 2])
        value, is_argument = int(children[-1]), kind == "symbol"
        high = Affine(value + SIZE_SPREAD * is_argument)
        context.symbols[name_of(node)] = Symbol("fixed", Affine(value), high, is_argument=is_argument)
        return True
    if kind in ("view", "reference"):
        return _declare_alias(context, node)
    if kind == "structure":
        context.structures.add(name_of(node))
        members = {name_of(member): member for member in children[2] if context.is_free(name_of(member))}
        if not members or (context.is_nested and not children[1]):
            return False
        children[2][:] = members.values()
        for member in children[2]:
            _repair_shape(context, inner(member.children[2], []))
    elif kind == "table":
        children[2][:] = [str(int(text) % 20) for text in children[2][:_LONGEST_TABLE]]
        children[1].become(GRAMMAR.node("dtype.f64") if children[1].kind in ("f16", "c128") else children[1])
    elif kind in ("array", "temp"):
        extents = children[2].children[0] if kind == "array" else inner(children[2], [])
        _repair_attributes(context, node, _repair_shape(context, extents))
    for container in declared(node, context.containers):
        is_writable = kind not in ("scalar", "table")
        is_initialized = not container.is_transient or kind == "stream"
        context.add(
            Data(container, len(context.parallels), frozenset([container.name]), is_writable, is_initialized),
        )
    return True


def _repair_shape(context: Context, extents: list[Node]) -> list[Affine]:
    shape = []
    for extent in extents[:MOST_RANK]:
        indices.repair_index(context, extent)
        size = Affine.of(extent)
        shape.append(size if indices.is_size(context, size) else indices.default_size(context))
    while not is_small(context, shape):
        shape.pop()
    extents[:] = [size.node() for size in shape]
    return shape


def _repair_attributes(context: Context, node: Node, shape: list[Affine]) -> None:
    """Keep one of each group, of those that make sense here."""
    is_temp, is_local = node.kind == "temp", bool(context.parallels) or context.is_concurrent
    kept: dict[str, Node] = {}
    for attribute in node.children[3]:
        name, group = attribute.kind, attribute.production.rule.removeprefix("device_")
        names = {earlier.kind for earlier in kept.values()} | {name}
        is_banked = len(shape) > 1 and not shape[0].terms
        if (
            (is_temp or (name not in _FOR_TRANSIENTS and group != "lifetime"))
            and (shape or name not in _FOR_ARRAYS)
            # All iterations would share a transient that outlives its scope.
            and not (group == "lifetime" and (is_local or context.is_nested))
            and not (name == "thread_local" and (not context.parallels or any(size.terms for size in shape)))
            and not (name == "may_alias" and is_temp)
            and not (name == "hbm_banks" and not is_banked)
            and not {"persistent", "register"} <= names
            and not {"hbm_banks", "offset"} <= names
        ):
            kept.setdefault(name if group == "attribute" else group, attribute)
    node.children[3][:] = kept.values()


def _declare_alias(context: Context, node: Node) -> bool:
    is_view = node.kind == "view"

    def suits(data: Data) -> bool:
        return can_alias(data.container) and (is_view or data.container.kind == "array")

    def accepts(data: Data, window: list[Dimension]) -> bool:
        return all(context.is_fixed(axis.length) for axis in window)

    fitted = fit(context, node.children[1], Need(suits=suits, accepts=accepts, is_alias=True))
    if not fitted:
        return False
    source, window = fitted
    if is_view:
        is_dense = window == source.container.whole and source.container.is_row_major and len(window) > 1
        elements = Container("", "", "", source.container.shape).layout[1]
        if not is_dense or not elements.is_linear:
            node.children[2].clear()
    container = next(declared(node, context.containers))
    roots = source.roots if is_view else source.roots | pointed_at(context.graph, container.name)
    alias = Data(container, source.depth, roots, source.is_writable, source.is_initialized)
    # A view that moves with a map's parameter gives each iteration memory of its own, or is only read.
    moving = {
        name for axis in window for name in axis.start.names if context.symbols[name].role == "parameter"
    }
    alias.separated = source.separated | moving
    alias.is_writable &= moving.isdisjoint(hazards.missing_parameters(context, source, window))
    context.add(alias)
    return True


def can_alias(container: Container) -> bool:
    is_plain = container.kind in ("array", "temp", "view", "data_argument") and not container.is_scalar
    return is_plain and container.attributes <= {"column_major", "padded", "spaced", "heap", "flat"}
