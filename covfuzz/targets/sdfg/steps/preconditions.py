"""The conditions and derived options that the table of contracts names.

A function of a match and its graph yields the further settings for each honest way to apply the
transformation there, and nothing if there is none.
"""

import ast
from collections.abc import Callable, Iterator
from functools import reduce
from itertools import islice, permutations
from typing import Any

import dace
import numpy as np
import sympy
from dace.frontend.operations import detect_reduction_type
from dace.transformation.helpers import get_parent_map
from dace.transformation.passes.analysis import loop_analysis

from covfuzz.targets.sdfg.steps.devices import devices_named
from covfuzz.targets.sdfg.steps.options import Settings

AtSite = Callable[[Any, Any], Iterator[Settings]]

_MAX_ORDERS = 6
_ARGUMENT_ALIGNMENT = 16  # In bytes: all that NumPy gives.
_LANE_WISE_SYNTAX = (
    *(ast.Module, ast.Assign, ast.Name, ast.Load, ast.Store, ast.Constant),
    *(ast.BinOp, ast.Add, ast.Sub, ast.Mult),
)


def only_if(condition: Callable[[Any, Any], bool]) -> AtSite:
    def at_site(match: Any, graph: Any) -> Iterator[Settings]:
        if condition(match, graph):
            yield {}

    return at_site


def parameter_orders(sdfg: dace.SDFG) -> Iterator[Settings]:
    maps = (node.map for node, _ in sdfg.all_nodes_recursive() if isinstance(node, dace.nodes.MapEntry))
    orders = (order for each in maps for order in islice(permutations(each.params), 1, _MAX_ORDERS))
    for order in dict.fromkeys(orders):
        yield {"parameters": list(order)}


def tiles_as_promised(match: Any, state: Any) -> bool:
    ranges, sizes = match.map_entry.map.range, match.tile_sizes
    return not match.divides_evenly or all(
        _divides(sizes[min(index, len(sizes) - 1)], dimension) for index, dimension in enumerate(ranges)
    )


def strips_as_promised(match: Any, state: Any) -> bool:
    ranges = match.map_entry.map.range
    if match.dim_idx >= len(ranges):
        return False
    return not match.divides_evenly or _divides(match.tile_size, ranges[match.dim_idx])


def is_host_map(match: Any, state: Any) -> bool:
    return not devices_named(str(match.map_entry.map.schedule))


def no_overlap(match: Any, state: Any) -> Iterator[Settings]:
    zeros = [0] * len(match.map_entry.map.params)
    yield {"lower_overlap": zeros, "upper_overlap": zeros}


def is_stencil_pair(match: Any, state: Any) -> bool:
    """The first map only writes `buffer[i]`, and the second reads as far around as their ranges differ."""
    producer, consumer, buffer = match.map1_exit.map, match.map2_entry.map, match.array.data
    steps = [*producer.range.strides(), *consumer.range.strides()]
    if len(producer.params) != len(consumer.params) or any(step != 1 for step in steps):
        return False
    writes = [edge.data for edge in state.in_edges(match.map1_exit)]
    reads = [edge.data.subset for edge in state.out_edges(match.map2_entry) if edge.data.data == buffer]
    if not reads or any(write.data != buffer or write.wcr for write in writes):
        return False
    halos = [
        (_constant(made[0] - used[0]), _constant(made[1] - used[1]))
        for made, used in zip(producer.range, consumer.range, strict=True)
    ]
    return (
        all(None not in halo for halo in halos)
        and all(_offsets(write.subset, producer.params) == [(0, 0)] * len(halos) for write in writes)
        and _offsets(reduce(dace.subsets.bounding_box_union, reads), consumer.params) == halos
    )


def splits_into_banks(match: Any, state: Any) -> bool:
    """The copy stands alone, and the whole array divides into pieces that fit the banks."""
    source, target = match.src_node, match.dst_node
    if state.degree(source) != 1 or state.degree(target) != 1:
        return False
    whole, banked = sorted((node.desc(state.sdfg).shape for node in (source, target)), key=len)
    piece = [sympy.sympify(whole[0]) / banked[0], *whole[1:]]
    return bool(piece[0].is_integer) and all(
        sympy.sympify(room - size).is_nonnegative for room, size in zip(banked[1:], piece, strict=True)
    )


def each_plain_array(match: Any, state: Any) -> Iterator[Settings]:
    memlets = [edge.data for edge in state.edges_between(match.node_a, match.node_b)]
    accumulated = {memlet.data for memlet in memlets if memlet.wcr}
    for name in dict.fromkeys(memlet.data for memlet in memlets):
        if name and name not in accumulated:
            yield {"array": name}


def each_accumulated_array(match: Any, state: Any) -> Iterator[Settings]:
    for edge in state.edges_between(match.map_exit, match.outer_map_exit):
        if edge.data.wcr:
            identity = _identity(edge.data.wcr, state.sdfg.arrays[edge.data.data].dtype)
            if identity is not None:
                yield {"array": edge.data.data, "identity": identity}


def producer_does_not_accumulate(match: Any, state: Any) -> bool:
    return not any(edge.data.wcr for edge in state.in_edges(match.first_map_exit))


def writes_without_conflict(match: Any, state: Any) -> bool:
    """Each parameter of the maps around the tasklet has a dimension of the written array to itself."""
    parameters: set[str] = set()
    scope = get_parent_map(state, match.tasklet)
    while scope:
        entry, around = scope
        if around is not state:  # The names differ outside a nested SDFG.
            return False
        parameters.update(entry.map.params)
        scope = get_parent_map(around, entry)
    return all(
        any(_constant(begin - dace.symbol(parameter)) is not None for begin, _, _ in edge.data.subset)
        for edge in state.out_edges(match.tasklet)
        if edge.data.wcr
        for parameter in parameters
    )


def vectorizes_lane_wise(match: Any, state: Any) -> bool:
    """The tasklet is arithmetic on connectors of one type, and each vector starts at an aligned address."""
    (tasklet,) = state.scope_subgraph(match.map_entry, False, False).nodes()
    if tasklet.language != dace.Language.Python:
        return False
    syntax = list(ast.walk(ast.parse(tasklet.code.as_string)))
    names = {node.id for node in syntax if isinstance(node, ast.Name)}
    if not all(isinstance(node, _LANE_WISE_SYNTAX) for node in syntax):
        return False
    memlets = [edge.data for edge in state.all_edges(tasklet) if edge.data.data]
    types = {state.sdfg.arrays[memlet.data].dtype for memlet in memlets}
    if len(types) != 1 or not names <= {*tasklet.in_connectors, *tasklet.out_connectors}:
        return False
    if types.pop().bytes * match.vector_len > _ARGUMENT_ALIGNMENT or state.sdfg.parent is not None:
        return False
    parameter = match.map_entry.map.params[-1]
    for memlet in memlets:
        if isinstance(state.sdfg.arrays[memlet.data], dace.data.View):
            return False
        strides = state.sdfg.arrays[memlet.data].strides
        offset = sympy.sympify(sum(r[0] * stride for r, stride in zip(memlet.subset, strides, strict=True)))
        lanes = [symbol for symbol in offset.free_symbols if symbol.name == parameter]
        if lanes and not (offset.subs(lanes[0], 0) / match.vector_len).expand().is_integer:
            return False
    return True


def has_iterations_to_peel(match: Any, region: Any) -> bool:
    if hasattr(match, "loop_information"):  # It matched guard states, not a region.
        _, (start, end, step), _ = match.loop_information()
    else:
        start = loop_analysis.get_init_assignment(match.loop)
        end = loop_analysis.get_loop_end(match.loop)
        step = loop_analysis.get_loop_stride(match.loop)
    span, stride = _constant(end - start), _constant(step)
    if span is None or not stride:
        return False
    return bool(span // stride + 1 >= match.count)


def stream_storage(match: Any, state: Any) -> Iterator[Settings]:
    on_fpga = "FPGA" in str(match.access.desc(state.sdfg).storage)
    yield {"storage": dace.StorageType.FPGA_Local} if on_fpga else {}


def has_no_scalar_output(sdfg: dace.SDFG) -> bool:
    arguments = {name for name, desc in sdfg.arrays.items() if not desc.transient}
    written = {node.data for state in sdfg.states() for node in state.data_nodes() if state.in_degree(node)}
    return not any(isinstance(sdfg.arrays[name], dace.data.Scalar) for name in arguments & written)


def is_builtin_reduction(node: Any) -> bool:
    return bool(detect_reduction_type(node.wcr, openmp=True) != dace.ReductionType.Custom)


def _constant(expression: Any) -> int | None:
    value = dace.symbolic.pystr_to_symbolic(str(expression))
    return int(value) if getattr(value, "is_Integer", False) else None


def _divides(tile: Any, dimension: Any) -> bool:
    begin, end, step = dimension
    length = _constant(end - begin + 1)
    return step == 1 and length is not None and length % int(tile) == 0


def _offsets(subset: Any, parameters: list[str]) -> list[tuple[int | None, int | None]]:
    """How far each dimension's ends lie from its parameter. Empty if the ranks differ."""
    if len(subset) != len(parameters):
        return []
    return [
        (_constant(begin - dace.symbol(parameter)), _constant(end - dace.symbol(parameter)))
        for (begin, end, _), parameter in zip(subset, parameters, strict=True)
    ]


def _identity(wcr: str, dtype: Any) -> int | None:
    """Only integers, since the option is a symbolic expression, which rounds the largest float."""
    identities = {dace.ReductionType.Sum: 0, dace.ReductionType.Product: 1}
    if np.issubdtype(dtype.type, np.integer):
        limits = np.iinfo(dtype.type)
        identities |= {dace.ReductionType.Min: int(limits.max), dace.ReductionType.Max: int(limits.min)}
    return identities.get(detect_reduction_type(wcr))
