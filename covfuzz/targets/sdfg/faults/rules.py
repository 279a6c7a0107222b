"""One way to break each rule of DaCe's validator. The grammar's `rule` lists the same names."""

from typing import NamedTuple

from covfuzz.targets.sdfg import versions
from covfuzz.targets.sdfg.faults import sites
from covfuzz.targets.sdfg.faults.sites import DATA, MORE_DATA, NEW_TASKLET, Site


class Rule(NamedTuple):
    site: Site
    source: str
    is_certain: bool = True
    """If false, the validator may accept the graph. It must still not crash."""


_FPGA = "dace.StorageType.FPGA_Global, " * versions.HAS_FPGA


def _bank(memory: str, bank: str, shape: str = "[2, 4]") -> str:
    return f'graph.add_transient("spare", {shape}, dace.float64, {_FPGA}location={{"memorytype": "{memory}", "bank": "{bank}"}})\n'


def _subset(attribute: str, first_dimension: str) -> str:
    return f"edge.data.{attribute} = dace.subsets.Range([{first_dimension}, *edge.data.{attribute}.ndrange()[1:]])"


def _extra_dimension(attribute: str) -> str:
    return f"edge.data.{attribute} = dace.subsets.Range([*edge.data.{attribute}.ndrange(), (0, 0, 1)])"


_UNDEFINED = '(dace.symbol("undefined"),) * 2 + (1,)'
_CHECK_UNDEFINED = 'dace.Config.set("experimental", "validate_undefs", value=True)\n'
_ON_DEVICE = 'graph.add_transient("spare", [4], dace.int32, dace.StorageType.GPU_Global)\n'
_FIRST_INPUT = "edge = next(e for e in state.in_edges(node) if e.dst_conn)\n"
_FIRST_OUTPUT = "edge = next(e for e in state.out_edges(node) if e.src_conn)\n"
_COPY_OF_MEMLET = "dace.Memlet.from_memlet(edge.data)"
_WRITER = 'writer = state.add_tasklet("write", {}, {"b"}, "b = 1")\n'
_READER = 'reader = state.add_tasklet("read", {"a"}, {}, "")\n'
_NEW_MAP = 'enter, leave = state.add_map("more", {"p": "0:4"})\n'
_NO_START = "region._start_block = region._cached_start_block = None  # As if none had been named."
_SECOND_LINK = "region.add_edge(link.dst, region.add_state(), link.data)"
_REGION = """from dace.sdfg.state import ControlFlowRegion
more = ControlFlowRegion("more")
region.add_node(more)
region.add_edge(state, more, dace.InterstateEdge())
"""

_OF_GRAPHS = {
    "sdfg_name": Rule(sites.STATE, 'graph._name = "not a name"'),
    "duplicate_label": Rule(sites.STATE, "region.add_state_after(state).label = state.label"),
    "symbol_named_as_array": Rule(sites.STATE, DATA + 'graph.symbols["spare"] = dace.int32'),
    "shared_descriptor": Rule(sites.STATE, DATA + 'graph.add_datadesc("extra", graph.arrays["spare"])'),
    "scalar_return": Rule(sites.STATE, 'sdfg.add_scalar("__return", dace.float64)'),
    "array_name": Rule(sites.STATE, 'graph.add_transient("not a name", [4], dace.float64)'),
    "persistent_register": Rule(
        sites.STATE,
        'graph.add_transient("spare", [4], dace.float64, dace.StorageType.Register, lifetime=dace.AllocationLifetime.Persistent)',
    ),
    "bank_type": Rule(sites.STATE, _bank("SRAM", "0")),
    "bank_syntax": Rule(sites.STATE, _bank("HBM", "0:1:1:1:1")),
    "bank_symbolic": Rule(sites.STATE, _bank("HBM", "0:undefined")),
    "bank_empty": Rule(sites.STATE, _bank("HBM", "1:1")),
    "bank_shape": Rule(sites.STATE, _bank("DDR", "0:3")),
    "loose_constant": Rule(sites.STATE, 'graph.add_constant("spare", 1)', False),
    "constant_type": Rule(sites.STATE, 'graph.add_symbol("spare", dace.int8)\ngraph.add_constant("spare", 0.5)', False),
    "no_states": Rule(sites.STATE, "region.remove_nodes_from(region.nodes())\n" + _NO_START, False),
    "ambiguous_start": Rule(sites.STATE, "region.add_state()\n" + _NO_START, False),
}
_OF_LINKS = {
    "shared_link_data": _SECOND_LINK,
    "assigned_name": 'link.data.assignments["not a name"] = "1"',
    "device_read": _ON_DEVICE + 'link.data.assignments["more"] = "spare[0]"',
}
_OF_CONTROL_FLOW = {
    **{name: Rule(sites.LINK, source, name != "device_read") for name, source in _OF_LINKS.items()},
    **{f"detached_{name}": Rule(sites.DETACHED_LINK, source, name != "device_read") for name, source in _OF_LINKS.items()},
    "undefined_condition": Rule(sites.LINK, 'link.data.condition = dace.properties.CodeBlock("undefined > 0")'),
    "assignment_race": Rule(
        sites.LINK, 'graph.add_symbol("one", dace.int32)\nlink.data.assignments.update(one="1", two="one + 1")', False
    ),
    "shared_state": Rule(sites.STATE, _REGION + "more.add_node(state)"),
    "state_name": Rule(sites.STATE, 'state.label = "not a name"'),
    "state_parent": Rule(sites.STATE, 'state.sdfg = dace.SDFG("other")'),
    "unreachable_start": Rule(sites.STATE, "graph.add_state(is_start_block=True)"),
}
_OF_NODES = {
    "isolated_node": Rule(sites.STATE, DATA + 'state.add_access("spare")'),
    "cycle": Rule(sites.MEMLET, "state.add_nedge(edge.dst, edge.src, dace.Memlet())"),
    "shared_node": Rule(sites.STATE, 'node = state.add_tasklet("more", {}, {}, "")\nregion.add_state_after(state).add_node(node)'),
    "unknown_array": Rule(sites.TASKLET, 'state.add_nedge(state.add_access("undefined"), node, dace.Memlet())'),
    "tasklet_name": Rule(sites.TASKLET, 'node.label = "not a name"'),
    "input_name": Rule(sites.TASKLET, 'node.add_in_connector("not a name")'),
    "output_name": Rule(sites.TASKLET, 'node.add_out_connector("not a name")'),
    "map_name": Rule(sites.MAP, 'node.map.label = "not a name"'),
    "map_parameters": Rule(sites.MAP, 'node.map.params.append("more")'),
    "missing_exit": Rule(sites.STATE, _NEW_MAP + 'state.add_nedge(enter, state.add_tasklet("more", {}, {}, ""), dace.Memlet())\nstate.remove_node(leave)'),
    "unmatched_input": Rule(sites.MAP, 'node.add_in_connector("IN_more")'),
    "unmatched_output": Rule(sites.MAP, 'node.add_out_connector("OUT_more")'),
    "consume_without_stream": Rule(sites.CONSUME, 'node.remove_in_connector("IN_stream")\nnode.remove_out_connector("OUT_stream")'),
    "view_of_nothing": Rule(
        sites.STATE,
        'graph.add_view("spare", [4], dace.float64)\n' + _WRITER + 'state.add_edge(writer, "b", state.add_access("spare"), None, dace.Memlet("spare[0]"))',
    ),
    "unset_reference": Rule(
        sites.STATE,
        'graph.add_reference("spare", [4], dace.float64)\n' + _READER + 'state.add_edge(state.add_access("spare"), None, reader, "a", dace.Memlet("spare[0]"))',
    ),
    "several_banks": Rule(
        sites.STATE, _bank("HBM", "0:2") + _READER + 'state.add_edge(state.add_access("spare"), None, reader, "a", dace.Memlet("spare[0:2, 0]"))'
    ),
    "duplicate_connector": Rule(sites.TASKLET, "node.add_out_connector(next(iter(node.in_connectors)), force=True)"),
    "dangling_input": Rule(sites.TASKLET, 'node.add_in_connector("more")'),
    "dangling_output": Rule(sites.TASKLET, 'node.add_out_connector("more")'),
    "double_input": Rule(sites.TASKLET, _FIRST_INPUT + f"state.add_edge(edge.src, edge.src_conn, node, edge.dst_conn, {_COPY_OF_MEMLET})"),
    "double_output": Rule(sites.TASKLET, _FIRST_OUTPUT + f"state.add_edge(node, edge.src_conn, edge.dst, edge.dst_conn, {_COPY_OF_MEMLET})"),
    "missing_input": Rule(sites.TASKLET, "node.remove_in_connector(next(iter(node.in_connectors)))"),
    "missing_output": Rule(sites.TASKLET, "node.remove_out_connector(next(iter(node.out_connectors)))"),
}
_OF_NESTED_SDFGS = {
    "nested_parent": Rule(sites.NESTED, "node.sdfg.parent = None"),
    "nested_connector": Rule(sites.NESTED, 'node.add_in_connector("undefined")'),
    "transient_argument": Rule(sites.NESTED, "node.sdfg.arrays[next(iter(node.out_connectors))].transient = True"),
    "unmapped_symbol": Rule(sites.NEW_NESTED, 'inner.add_array("sized", ["undefined"], dace.float64, transient=True)\nbody.add_nedge(body.add_access("sized"), body.sink_nodes()[0], dace.Memlet("sized[0:undefined]"))'),
    "unconnected_argument": Rule(sites.NEW_NESTED, 'state.remove_node(edge.src)\nnode.remove_in_connector("given")'),
    "write_to_input": Rule(sites.NEW_NESTED, 'body.add_nedge(body.sink_nodes()[0], body.add_access("given"), dace.Memlet("taken[0:4]"))'),
    "inout_mismatch": Rule(
        sites.NEW_NESTED,
        'node.add_in_connector("taken", force=True)\nstate.add_edge(edge.src, None, node, "taken", dace.Memlet("spare[0:4]"))',
    ),
    "nested_from_tasklet": Rule(sites.NEW_NESTED, _WRITER + 'state.remove_node(edge.src)\nstate.add_edge(writer, "b", node, "given", edge.data)'),
    "nested_to_tasklet": Rule(sites.NEW_NESTED, _READER + 'state.remove_node(result.dst)\nstate.add_edge(node, "taken", reader, "a", result.data)'),
}
_OF_MEMLETS = {
    "shared_memlet": Rule(sites.COPY, "state.add_nedge(edge.src, edge.dst, edge.data)"),
    "unknown_memlet_data": Rule(sites.MEMLET, 'edge.data.data = "undefined"'),
    "other_memlet_data": Rule(sites.MEMLET, 'edge.data.data, _ = graph.add_transient("third", [4], dace.float64)'),
    "host_access": Rule(
        sites.STATE, _ON_DEVICE + _READER + 'state.add_edge(state.add_access("spare"), None, reader, "a", dace.Memlet("spare[0]"))', False
    ),
    "subset_rank": Rule(sites.MEMLET, _extra_dimension("subset")),
    "unchecked_rank": Rule(sites.MEMLET, "edge.data.allow_oob = True\n" + _extra_dimension("subset")),
    "negative_index": Rule(sites.MEMLET, _subset("subset", "(-1, -1, 1)")),
    "index_past_end": Rule(sites.MEMLET, "end = graph.arrays[edge.data.data].shape[0]\n" + _subset("subset", "(end, end, 1)")),
    "dynamic_negative_index": Rule(sites.MEMLET, "edge.data.dynamic = True\n" + _subset("subset", "(-1, -1, 1)"), False),
    "dynamic_index_past_end": Rule(sites.MEMLET, "edge.data.dynamic = True\n" + _subset("subset", "(99, 99, 1)"), False),
    "undefined_index": Rule(sites.MEMLET, _CHECK_UNDEFINED + _subset("subset", _UNDEFINED)),
    "other_rank": Rule(sites.COPY, _extra_dimension("other_subset")),
    "other_negative_index": Rule(sites.COPY, _subset("other_subset", "(-1, -1, 1)")),
    "other_index_past_end": Rule(
        sites.COPY,
        "other = edge.dst if edge.src.data == edge.data.data else edge.src\nend = other.desc(graph).shape[0]\n" + _subset("other_subset", "(end, end, 1)"),
    ),
    "other_undefined_index": Rule(sites.COPY, _CHECK_UNDEFINED + _subset("other_subset", _UNDEFINED)),
    "copy_size": Rule(Site(sites.COPY.example), 'edge.data.other_subset = "0:3"'),
    "view_size": Rule(
        sites.STATE,
        DATA + 'graph.add_view("extra", [2], dace.float64)\nviewed, view = state.add_access("spare"), state.add_access("extra")\n'
        'state.add_edge(viewed, None, view, "views", dace.Memlet("spare[0:4]", other_subset="0:2"))',
        False,
    ),
    "written_view_size": Rule(
        sites.STATE,
        DATA + 'graph.add_view("extra", [2], dace.float64)\nviewed, view = state.add_access("spare"), state.add_access("extra")\n'
        'state.add_edge(view, "views", viewed, None, dace.Memlet("spare[0:4]", other_subset="0:2"))',
        False,
    ),
    "reference_size": Rule(
        sites.STATE,
        DATA + 'graph.add_reference("extra", [2], dace.float64)\n'
        'state.add_edge(state.add_access("spare"), None, state.add_access("extra"), "set", dace.Memlet("spare[0:4]", other_subset="0:2"))',
        False,
    ),
    "overlapping_writes": Rule(
        sites.COPY,
        'dace.Config.set("experimental", "check_race_conditions", value=True)\n'
        f"state.add_nedge(edge.src, state.add_access(edge.dst.data), {_COPY_OF_MEMLET})",
        False,
    ),
    "scope_to_tasklet": Rule(
        sites.STATE,
        DATA + _WRITER + _READER + _NEW_MAP + "state.add_nedge(enter, writer, dace.Memlet())\n"
        'state.add_memlet_path(writer, leave, reader, src_conn="b", dst_conn="a", memlet=dace.Memlet("spare[p]"))',
    ),
    "across_scopes": Rule(
        sites.STATE,
        DATA + _WRITER + _READER + _NEW_MAP + 'second, end = state.add_map("second", {"q": "0:4"})\n'
        "state.add_nedge(enter, writer, dace.Memlet())\nstate.add_nedge(reader, end, dace.Memlet())\n"
        'state.add_memlet_path(writer, leave, second, reader, src_conn="b", dst_conn="a", memlet=dace.Memlet("spare[0]"))',
    ),
}
RULES = _OF_GRAPHS | _OF_CONTROL_FLOW | _OF_NODES | _OF_NESTED_SDFGS | _OF_MEMLETS
