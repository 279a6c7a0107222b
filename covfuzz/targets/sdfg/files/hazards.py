"""What can be seen in a graph to leave its results undefined, though a run may not show it."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

import dace
import sympy

Values = Mapping[str, Any]


def value_of(expression: Any, values: Values) -> Any:
    """A SymPy number, or None if a symbol has no value."""
    expression = sympy.sympify(
        getattr(expression, "expr", expression) if _is_pair(expression) else expression
    )
    if expression.is_Number:
        return expression
    if any(symbol.name not in values for symbol in expression.free_symbols):
        return None
    return _substituted(
        expression, tuple((symbol, values[symbol.name]) for symbol in expression.free_symbols)
    )


def _is_pair(expression: Any) -> bool:
    return isinstance(expression, dace.symbolic.SymExpr)


@lru_cache(1 << 14)
def _substituted(expression: Any, pairs: tuple[tuple[Any, Any], ...]) -> Any:
    try:
        number = expression.subs(pairs)
    except (ZeroDivisionError, TypeError, ValueError):
        return sympy.nan
    return number if number.is_Number else sympy.nan if number is sympy.zoo else None


def assigned_names(sdfg: dace.SDFG) -> set[str]:
    """The symbols that change as it runs."""
    names = {name for edge in sdfg.all_interstate_edges() for name in edge.data.assignments}
    return names | {
        str(getattr(region, "loop_variable", "")) for region in sdfg.all_control_flow_regions()
    } - {""}


def misfit(sdfg: dace.SDFG, values: Values) -> str:
    """Why these values of symbols do not suit the graph, if they do not."""
    assigned = assigned_names(sdfg)
    values = {name: value for name, value in values.items() if name not in assigned}
    shapes = {name: [value_of(size, values) for size in array.shape] for name, array in sdfg.arrays.items()}
    for name, shape in shapes.items():
        is_sized = all(size is None or (size.is_Integer and size > 0) for size in shape)
        if not is_sized and not isinstance(sdfg.arrays[name], dace.data.Stream):
            return f"the shape of {name} is not of positive integers"
    for state in sdfg.states():
        for edge in state.edges():
            if _leaves_array(state, edge, shapes, values):
                return f"the memlet {edge.data} is out of bounds"
        for node in state.nodes():
            if isinstance(node, dace.nodes.NestedSDFG):
                inner = {name: value_of(outer, values) for name, outer in node.symbol_mapping.items()}
                if cause := misfit(node.sdfg, {name: n for name, n in inner.items() if n is not None}):
                    return cause
    return ""


def _leaves_array(state: Any, edge: Any, shapes: Mapping[str, list[Any]], values: Values) -> bool:
    """In the first or the last iteration. Only a memlet that is carried out as it stands can tell."""
    memlet, ends = edge.data, (edge.src, edge.dst)
    is_exact = any(isinstance(end, dace.nodes.Tasklet | dace.nodes.LibraryNode) for end in ends) or all(
        isinstance(end, dace.nodes.AccessNode) for end in ends
    )
    if not is_exact or memlet.data not in shapes or memlet.dynamic or memlet.allow_oob:
        return False
    subsets = [(memlet.data, memlet.subset)]
    subsets += [
        (end.data, memlet.other_subset) for end in ends if getattr(end, "data", memlet.data) != memlet.data
    ]
    inner = edge.dst if isinstance(edge.src, dace.nodes.EntryNode) else edge.src
    for corner in _corners(_maps_around(state, inner), values):
        for name, subset in subsets:
            array = state.sdfg.arrays.get(name)
            if isinstance(subset, dace.subsets.Range) and isinstance(array, dace.data.Array):
                for (begin, end, step), size, offset in zip(subset, shapes[name], array.offset, strict=False):
                    first, last = _span(begin + offset, end + offset, step, corner)
                    if None not in (first, last, size) and (first < 0 or last >= size):
                        return True
    return False


def _span(begin: Any, end: Any, step: Any, values: Values) -> tuple[Any, Any]:
    """The first and the last index. None and None if there is none, or they are not known."""
    first, last, stride = (value_of(part, values) for part in (begin, end, step))
    if (
        any(part is None or not part.is_Rational for part in (first, last, stride))
        or stride <= 0
        or last < first
    ):
        return None, None
    return first, last - (last - first) % stride


def _maps_around(state: Any, node: Any) -> list[Any]:
    """The outermost first."""
    entry = state.entry_node(node)
    if entry is None:
        return []
    return _maps_around(state, entry) + ([entry.map] if isinstance(entry, dace.nodes.MapEntry) else [])


def _corners(maps: list[Any], values: Values) -> Iterator[Values]:
    for side in (0, 1) if maps else (0,):
        corner = dict(values)
        for name, (begin, end, step) in (
            pair for each in maps for pair in zip(each.params, each.range, strict=False)
        ):
            corner[name] = _span(begin, end, step, corner)[side]
            if corner[name] is None:
                break
        else:
            yield corner


def racy_write(sdfg: dace.SDFG) -> str:
    """An array of which several iterations read and write one element, without conflict resolution."""
    for node, state in sdfg.all_nodes_recursive():
        if not isinstance(node, dace.nodes.Tasklet):
            continue
        reads = {(edge.data.data, str(edge.data.subset)) for edge in state.in_edges(node)}
        for edge in state.out_edges(node):
            memlet = edge.data
            if (
                memlet.data is None
                or memlet.wcr
                or memlet.dynamic
                or (memlet.data, str(memlet.subset)) not in reads
            ):
                continue
            left = [hop.dst.map for hop in state.memlet_path(edge) if isinstance(hop.dst, dace.nodes.MapExit)]
            # A tile's parameter reaches the memlet through the range of the map inside it.
            used = memlet.subset.free_symbols.union(*(each.range.free_symbols for each in left))
            ranges = (pair for each in left for pair in zip(each.params, each.range.size(), strict=False))
            if memlet.subset.num_elements() == 1 and any(
                name not in used and size != 1 for name, size in ranges
            ):
                return str(memlet.data)
    return ""


def counts_down(sdfg: dace.SDFG) -> bool:
    maps = (node.map for node, _ in sdfg.all_nodes_recursive() if isinstance(node, dace.nodes.MapEntry))
    return any(getattr(step, "is_negative", False) for each in maps for _, _, step in each.range)


def parameter_names(sdfg: dace.SDFG) -> set[str]:
    """The symbols that a scope defines for its inside."""
    entries = (
        node for state in sdfg.states() for node in state.nodes() if isinstance(node, dace.nodes.MapEntry)
    )
    return {name for entry in entries for name in (*entry.map.params, *entry.in_connectors)}
