"""Repairs index expressions, and brings indices, slices and ranges within bounds."""

from collections.abc import Callable

from covfuzz.grammar import Node
from covfuzz.grammar.tree import nodes_of
from covfuzz.targets.sdfg.language.affine import ONE, ZERO, Affine
from covfuzz.targets.sdfg.language.containers import Dimension, dimension
from covfuzz.targets.sdfg.language.syntax import GRAMMAR, Range, number, operation, use
from covfuzz.targets.sdfg.repair.context import Context, Symbol

MOST_EXTENT = 16
_LARGEST_NUMBER = 500
_LARGEST_STEP = 4
_MOST_RANGE_GROWTH = 8
_MOST_ITERATIONS = 400

FixLoad = Callable[[Node], bool] | None
"""Repairs a read of data inside an index, and says whether it could. None forbids such reads."""


def repair_index(context: Context, node: Node, fix_load: FixLoad = None) -> None:
    kind, children = node.kind, node.children
    if kind == "number":
        if int(children[0]) > _LARGEST_NUMBER:
            children[0] = str(int(children[0]) % 4 + 1)
    elif kind == "use_symbol":
        if children[0] not in context.symbols:
            node.become(use(next(reversed(context.symbols))) if context.symbols else number(0))
    elif kind == "load":
        if not (fix_load and fix_load(node)):
            node.become(number(1))
    else:
        for child in children:
            repair_index(context, child, fix_load)
        if kind in ("multiply", "floor_divide", "modulo"):
            pin(context, node)
            left, right = (context.lowest(Affine.of(child)) for child in children)
            if left < 0:
                children[0].become(number(1))
            if right < (0 if kind == "multiply" else 1):
                children[1].become(number(2))
        elif kind == "group" and children[0].production.rule not in ("index", "index_term"):
            node.become(children[0])


def pin(context: Context, node: Node) -> None:
    """Something now relies on the bounds of the symbols in `node`."""
    for part in nodes_of(node):
        if part.kind == "use_symbol":
            context.symbols[part.children[0]].adjustable_range = None


def repair_step(step: list[Node]) -> None:
    if step and not 1 < int(step[0].children[0]) <= _LARGEST_STEP:
        step[0].children[0] = str(int(step[0].children[0]) % 2 + 2)


def default_size(context: Context) -> Affine:
    """An extent that is in use already, since shapes that agree make the richer programs."""
    shapes = (extent for container in reversed(context.containers.values()) for extent in container.shape)
    symbols = (Affine.symbol(name) for name in reversed(context.symbols))
    usable = (size for size in (*shapes, *symbols) if is_size(context, size) and context.lowest(size) > 1)
    return next(usable, Affine(4))


def is_size(context: Context, extent: Affine) -> bool:
    return context.is_fixed(extent) and context.lowest(extent) > 0 and context.highest(extent) <= MOST_EXTENT


def open_range(context: Context, node: Node, role: str, least_length: int) -> None:
    """Make a range with sound bounds short, and at least `least_length` long. Define its iterator."""
    repair_step(node.children[4])
    bounds = Range.of(node)
    start, stop = Affine.of(bounds.start), Affine.of(bounds.stop)

    def is_sound(start: Affine, stop: Affine) -> bool:
        length = context.highest(stop - start)
        is_short = 0 < length <= MOST_EXTENT and context.iterations * length <= _MOST_ITERATIONS
        return is_short and context.lowest(start) >= 0 and context.lowest(stop - start) >= least_length

    if not is_sound(start, stop):
        size = default_size(context)
        options = [(ZERO, stop), (ZERO, size), (ZERO, Affine(2)), (ZERO, ONE)]
        if not context.is_fixed(stop) and context.lowest(stop) >= 0 and (start != ZERO or not stop.is_linear):
            options[1:1] = (
                (ZERO, stop + 1),
                (ZERO, Affine.of(operation("modulo", stop.node(), size.node())) + 1),
            )
        start, stop = next((option for option in options if is_sound(*option)), options[-1])
        node.children[2:4] = start.node(), stop.node()
    pin(context, node.children[2])
    pin(context, node.children[3])
    context.iterations *= context.highest(stop - start)
    context.symbols[bounds.name] = Symbol(role, start, stop - 1, bounds.step, node)


def try_within(context: Context, start: Affine, length: Affine, size: Affine) -> bool:
    """Whether that many elements from `start` are within `size`, if need be by changing an unused range."""
    if context.is_within(start, start + length - 1, size):
        return True
    if len(start.terms) != 1 or length.terms:
        return False
    [(name, factor)] = start.terms.items()
    low, stop = Affine(max(-start.constant, 0)), size - max(start.constant + length.constant - 1, 0)
    return factor == 1 and adjust_range(context, name, low, stop)


def adjust_range(context: Context, iterator: str, start: Affine, stop: Affine) -> bool:
    symbol = context.symbols.get(iterator)
    if not symbol or not symbol.adjustable_range or context.lowest(stop - start) < 1:
        return False
    if context.highest(stop - start) > context.highest(symbol.high - symbol.low) + _MOST_RANGE_GROWTH:
        return False
    symbol.adjustable_range.children[2:4] = start.node(), stop.node()
    symbol.low, symbol.high, symbol.adjustable_range = start, stop - 1, None
    return True


def fit_point(context: Context, index: Node, size: Affine) -> None:
    value = Affine.of(index)
    if try_within(context, value, ONE, size):
        return
    varying = [
        name for name in context.symbols if name in value.names and context.symbols[name].role != "fixed"
    ]
    options = [value - 1, *(Affine.symbol(name) for name in varying[-1:])]
    fitting = next((option for option in options if try_within(context, option, ONE, size)), None)
    if fitting is not None:
        index.become(fitting.node())
    elif not context.is_fixed(value) and context.lowest(value) >= 0 and context.lowest(size) > 1:
        index.become(operation("modulo", index.copy(), size.node()))
    else:
        index.become(number(value.constant % context.lowest(size)))


def fit_slice(context: Context, piece: Node, size: Affine) -> None:
    for index in piece.children[:2]:
        repair_index(context, index)
    if piece.kind == "at":
        fit_point(context, piece.children[0], size)
        return
    start, stop, step = piece.children
    length = Affine.of(stop) - Affine.of(start)
    repair_step(step)
    if length.terms:
        step.clear()
    is_length = length.is_linear and context.lowest(length) > 0
    if is_length and try_within(context, Affine.of(start), length, size):
        return
    first = Affine.of(start)
    options = [(ZERO, length), (first, Affine(2)), (first, size - first)] if first.terms or is_length else []
    sound = (
        o for o in options if o[1].is_linear and context.lowest(o[1]) > 0 and try_within(context, *o, size)
    )
    piece.become(span(Dimension(*next(sound, (ZERO, size)))))


def span(axis: Dimension) -> Node:
    if axis.is_point:
        return GRAMMAR.node("at", axis.start.node())
    return GRAMMAR.node("span", axis.start.node(), (axis.start + axis.length).node(), [])


def fit_extents(context: Context, pieces: list[Node], shape: list[Affine], extents: list[Affine]) -> bool:
    """Give sound slices these extents, in order, and one element in every other dimension."""
    wanted = list(extents)
    for position in reversed(range(len(shape))):
        axis, size = dimension(pieces[position]), shape[position]
        if wanted and axis.length == wanted[-1]:
            wanted.pop()
        elif wanted and context.lowest(size - wanted[-1]) >= 0:
            length = wanted.pop()
            start = axis.start if context.is_within(axis.start, axis.start + length - 1, size) else ZERO
            pieces[position] = span(Dimension(start, length))
        elif axis.length != ONE:
            pieces[position] = span(axis._replace(is_point=True))
    return not wanted
