"""One way to break each rule of DaCe's validator. The grammar's `rule` lists the same names."""

from covfuzz.targets.sdfg import versions
from covfuzz.targets.sdfg.faults.sites import (
    CONSUME,
    COPY,
    DATA,
    DETACHED_LINK,
    LINK,
    MAP,
    MEMLET,
    NESTED,
    NEW_COPY,
    NEW_NESTED,
    STATE,
    TASKLET,
    Site,
)


class Rule:
    def __init__(self, site: Site, *lines: str, is_certain: bool = True) -> None:
        """Unless `is_certain`, the validator may accept the graph. It must still not crash."""
        self.site, self.is_certain = site, is_certain
        self.source = "".join(f"{line}\n" for line in lines)


def _spare(arguments: str, shape: str = "[4]") -> str:
    return f'graph.add_transient("spare", {shape}, dace.float64, {arguments})'


def _bank(memory: str, bank: str) -> str:
    storage = "dace.StorageType.FPGA_Global, " * versions.HAS_FPGA
    return _spare(f'{storage}location={{"memorytype": "{memory}", "bank": "{bank}"}}', "[2, 4]")


def _index(index: str) -> str:
    return f"edge.data.subset = dace.subsets.Range([({index}, {index}, 1), *edge.data.subset.ndrange()[1:]])"


def _other_moved(bound: str, index: str) -> str:
    """It keeps its size. A fault that broke a second rule would hide the loss of the first."""
    return f"""\
(first, last, step), *rest = edge.data.other_subset.ndrange()
shift = {index} - {bound}
edge.data.other_subset = dace.subsets.Range([(first + shift, last + shift, step), *rest])"""


def _extra_dimension(subset: str) -> str:
    return f"edge.data.{subset} = dace.subsets.Range([*edge.data.{subset}.ndrange(), (0, 0, 1)])"


def _read(subset: str) -> str:
    edge = f'state.add_access("spare"), None, reader, "a", dace.Memlet("spare[{subset}]")'
    return f"{_READER}\nstate.add_edge({edge})"


def _alias_of_other_size(kind: str, ends: str) -> Rule:
    return Rule(
        STATE,
        DATA,
        f'graph.add_{kind}("extra", [2], dace.float64)',
        'array, alias = state.add_access("spare"), state.add_access("extra")',
        f'state.add_edge({ends}, dace.Memlet("spare[0:4]", other_subset="0:2"))',
        is_certain=False,
    )


_UNDEFINED = 'dace.symbol("undefined")'
_CHECK_UNDEFINED = 'dace.Config.set("experimental", "validate_undefs", value=True)'
_ON_DEVICE = _spare("dace.StorageType.GPU_Global")
_NO_START = "region._start_block = region._cached_start_block = None  # As if none had been named."
_SAME_MEMLET = "dace.Memlet.from_memlet(edge.data)"
_WRITER = 'writer = state.add_tasklet("write", {}, {"b"}, "b = 1")'
_READER = 'reader = state.add_tasklet("read", {"a"}, {}, "")'
_WRITER_IN_MAP = f"""enter, leave = state.add_map("more", {{"p": "0:4"}})
{_WRITER}
state.add_nedge(enter, writer, dace.Memlet())"""
_WRITER_TO_READER = 'reader, src_conn="b", dst_conn="a", memlet=dace.Memlet("spare[0]")'

_OF_NODES = {
    "isolated_node": Rule(STATE, DATA, 'state.add_access("spare")'),
    "cycle": Rule(MEMLET, "state.add_nedge(edge.dst, edge.src, dace.Memlet())"),
    "shared_node": Rule(
        STATE, _READER.replace('{"a"}', "{}"), "region.add_state_after(state).add_node(reader)"
    ),
    "unknown_array": Rule(TASKLET, 'state.add_nedge(state.add_access("undefined"), node, dace.Memlet())'),
    "tasklet_name": Rule(TASKLET, 'node.label = "not a name"'),
    "input_name": Rule(TASKLET, 'node.add_in_connector("not a name")'),
    "output_name": Rule(TASKLET, 'node.add_out_connector("not a name")'),
    "map_name": Rule(MAP, 'node.map.label = "not a name"'),
    "map_parameters": Rule(MAP, 'node.map.params.append("more")'),
    "missing_exit": Rule(STATE, _WRITER_IN_MAP, "state.remove_node(leave)"),
    "unmatched_input": Rule(MAP, 'node.add_in_connector("IN_more")'),
    "unmatched_output": Rule(MAP, 'node.add_out_connector("OUT_more")'),
    "consume_without_stream": Rule(
        CONSUME, 'node.remove_in_connector("IN_stream")', 'node.remove_out_connector("OUT_stream")'
    ),
    "view_of_nothing": Rule(
        STATE,
        'graph.add_view("spare", [4], dace.float64)',
        _WRITER,
        'state.add_edge(writer, "b", state.add_access("spare"), None, dace.Memlet("spare[0]"))',
    ),
    "unset_reference": Rule(STATE, 'graph.add_reference("spare", [4], dace.float64)', _read("0")),
    "several_banks": Rule(STATE, _bank("HBM", "0:2"), _read("0:2, 0")),
    "duplicate_connector": Rule(
        TASKLET,
        "edge = next(e for e in state.out_edges(node) if e.src_conn)",
        "node.remove_out_connector(edge.src_conn)",
        "edge.src_conn = next(iter(node.in_connectors))",
        "node.add_out_connector(edge.src_conn, force=True)",
    ),
    "dangling_input": Rule(TASKLET, 'node.add_in_connector("more")'),
    "dangling_output": Rule(TASKLET, 'node.add_out_connector("more")'),
    "double_input": Rule(
        TASKLET,
        "edge = next(e for e in state.in_edges(node) if e.dst_conn)",
        f"state.add_edge(edge.src, edge.src_conn, node, edge.dst_conn, {_SAME_MEMLET})",
    ),
    "double_output": Rule(
        TASKLET,
        "edge = next(e for e in state.out_edges(node) if e.src_conn)",
        f"state.add_edge(node, edge.src_conn, edge.dst, edge.dst_conn, {_SAME_MEMLET})",
    ),
    "missing_input": Rule(TASKLET, "node.remove_in_connector(next(iter(node.in_connectors)))"),
    "missing_output": Rule(TASKLET, "node.remove_out_connector(next(iter(node.out_connectors)))"),
}
_OF_MEMLETS = {
    "shared_memlet": Rule(COPY, "state.add_nedge(edge.src, edge.dst, edge.data)"),
    "unknown_memlet_data": Rule(MEMLET, 'edge.data.data = "undefined"'),
    "other_memlet_data": Rule(MEMLET, 'edge.data.data, _ = graph.add_transient("third", [4], dace.float64)'),
    "host_access": Rule(STATE, _ON_DEVICE, _read("0"), is_certain=False),
    "subset_rank": Rule(MEMLET, _extra_dimension("subset")),
    "unchecked_rank": Rule(MEMLET, "edge.data.allow_oob = True", _extra_dimension("subset")),
    "negative_index": Rule(MEMLET, _index("-1")),
    "index_past_end": Rule(MEMLET, "end = graph.arrays[edge.data.data].shape[0]", _index("end")),
    "dynamic_negative_index": Rule(MEMLET, "edge.data.dynamic = True", _index("-1"), is_certain=False),
    "dynamic_index_past_end": Rule(MEMLET, "edge.data.dynamic = True", _index("99"), is_certain=False),
    "undefined_index": Rule(MEMLET, _CHECK_UNDEFINED, _index(_UNDEFINED)),
    "other_rank": Rule(COPY, _extra_dimension("other_subset")),
    "other_negative_index": Rule(COPY, _other_moved("first", "-1")),
    "other_index_past_end": Rule(
        COPY,
        "end = (edge.dst if edge.src.data == edge.data.data else edge.src).desc(graph).shape[0]",
        _other_moved("last", "end"),
    ),
    "other_undefined_index": Rule(COPY, _CHECK_UNDEFINED, _other_moved("first", _UNDEFINED)),
    "copy_size": Rule(NEW_COPY, 'edge.data.other_subset = "0:3"'),
    "view_size": _alias_of_other_size("view", 'array, None, alias, "views"'),
    "written_view_size": _alias_of_other_size("view", 'alias, "views", array, None'),
    "reference_size": _alias_of_other_size("reference", 'array, None, alias, "set"'),
    "overlapping_writes": Rule(
        COPY,
        'dace.Config.set("experimental", "check_race_conditions", value=True)',
        f"state.add_nedge(edge.src, state.add_access(edge.dst.data), {_SAME_MEMLET})",
        is_certain=False,
    ),
    "scope_to_tasklet": Rule(
        STATE, DATA, _WRITER_IN_MAP, _READER, f"state.add_memlet_path(writer, leave, {_WRITER_TO_READER})"
    ),
    "across_scopes": Rule(
        STATE,
        DATA,
        _WRITER_IN_MAP,
        _READER,
        'second, end = state.add_map("second", {"q": "0:4"})',
        "state.add_nedge(reader, end, dace.Memlet())",
        f"state.add_memlet_path(writer, leave, second, {_WRITER_TO_READER})",
    ),
}
_OF_GRAPHS = {
    "sdfg_name": Rule(STATE, 'graph._name = "not a name"'),
    "duplicate_label": Rule(STATE, "region.add_state_after(state).label = state.label"),
    "symbol_named_as_array": Rule(STATE, DATA, 'graph.symbols["spare"] = dace.int32'),
    "shared_descriptor": Rule(STATE, DATA, 'graph.add_datadesc("extra", graph.arrays["spare"])'),
    "scalar_return": Rule(STATE, 'sdfg.add_scalar("__return", dace.float64)'),
    "array_name": Rule(STATE, 'graph.add_transient("not a name", [4], dace.float64)'),
    "persistent_register": Rule(
        STATE, _spare("dace.StorageType.Register, lifetime=dace.AllocationLifetime.Persistent")
    ),
    "bank_type": Rule(STATE, _bank("SRAM", "0")),
    "bank_syntax": Rule(STATE, _bank("HBM", "0:1:1:1:1")),
    "bank_symbolic": Rule(STATE, _bank("HBM", "0:undefined")),
    "bank_empty": Rule(STATE, _bank("HBM", "1:1")),
    "bank_shape": Rule(STATE, _bank("DDR", "0:3")),
    "loose_constant": Rule(STATE, 'graph.add_constant("spare", 1)', is_certain=False),
    "constant_type": Rule(
        STATE, 'graph.add_symbol("spare", dace.int8)', 'graph.add_constant("spare", 0.5)', is_certain=False
    ),
    "no_states": Rule(STATE, "region.remove_nodes_from(region.nodes())", _NO_START, is_certain=False),
    "ambiguous_start": Rule(STATE, "region.add_state()", _NO_START, is_certain=False),
}
_OF_CONTROL_FLOW = {
    **{
        prefix + name: rule
        for prefix, site in (("", LINK), ("detached_", DETACHED_LINK))
        for name, rule in {
            "shared_link_data": Rule(site, "region.add_edge(link.dst, region.add_state(), link.data)"),
            "assigned_name": Rule(site, 'link.data.assignments["not a name"] = "1"'),
            "device_read": Rule(
                site, _ON_DEVICE, 'link.data.assignments["more"] = "spare[0]"', is_certain=False
            ),
        }.items()
    },
    "undefined_condition": Rule(LINK, 'link.data.condition = dace.properties.CodeBlock("undefined > 0")'),
    "assignment_race": Rule(
        LINK, 'graph.add_symbol("one", dace.int32)', 'link.data.assignments.update(one="1", two="one + 1")'
    ),
    "shared_state": Rule(
        STATE,
        'more = dace.sdfg.state.ControlFlowRegion("more")',
        "region.add_node(more)",
        "region.add_edge(state, more, dace.InterstateEdge())",
        "more.add_node(state)",
    ),
    "state_name": Rule(STATE, 'state.label = "not a name"'),
    "state_parent": Rule(STATE, 'state.sdfg = dace.SDFG("other")'),
    "unreachable_start": Rule(STATE, "graph.add_state(is_start_block=True)"),
}
_OF_NESTED_SDFGS = {
    "nested_parent": Rule(NESTED, "node.sdfg.parent = None"),
    "nested_connector": Rule(NESTED, 'node.add_in_connector("undefined")'),
    "transient_argument": Rule(NESTED, "node.sdfg.arrays[next(iter(node.out_connectors))].transient = True"),
    "unmapped_symbol": Rule(
        NEW_NESTED,
        'inner.add_transient("sized", ["undefined"], dace.float64)',
        'body.add_nedge(body.add_access("sized"), body.sink_nodes()[0], dace.Memlet("sized[0:undefined]"))',
    ),
    "unconnected_argument": Rule(
        NEW_NESTED, "state.remove_node(edge.src)", 'node.remove_in_connector("given")'
    ),
    "write_to_input": Rule(
        NEW_NESTED,
        'body.add_nedge(body.sink_nodes()[0], body.add_access("given"), dace.Memlet("taken[0:4]"))',
    ),
    "inout_mismatch": Rule(
        NEW_NESTED,
        'node.add_in_connector("taken", force=True)',
        'state.add_edge(edge.src, None, node, "taken", dace.Memlet("spare[0:4]"))',
    ),
    "nested_from_tasklet": Rule(
        NEW_NESTED,
        _WRITER,
        "state.remove_node(edge.src)",
        'state.add_edge(writer, "b", node, "given", edge.data)',
    ),
    "nested_to_tasklet": Rule(
        NEW_NESTED,
        _READER,
        "state.remove_node(out.dst)",
        'state.add_edge(node, "taken", reader, "a", out.data)',
    ),
}
RULES = _OF_NODES | _OF_MEMLETS | _OF_GRAPHS | _OF_CONTROL_FLOW | _OF_NESTED_SDFGS
