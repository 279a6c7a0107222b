"""Twenty small faults to plant, one at a time, in a temporary copy of DaCe 1.0.2.

A model chose them from DaCe's source alone, without reading covfuzz's grammars, targets or
corpora. Each replaces `old`, which occurs exactly once in `file`, with `new`. The comment above
a fault says what a graph needs to show it.
"""

from typing import NamedTuple


class Fault(NamedTuple):
    name: str
    target: str  # validate, roundtrip, simplify, transform or compile
    file: str  # relative to the dace package
    old: str
    new: str


FAULTS = [
    # A copy whose other_subset ends one element past its array is accepted.
    Fault(
        name="other_subset_bound_off_by_one",
        target="validate",
        file="sdfg/validation.py",
        old=">= s) == True\n                       for maxel, s, off in zip(e.data.o",
        new="> s) == True\n                       for maxel, s, off in zip(e.data.o",
    ),
    # A valid access to the start of an array with a positive offset is refused.
    Fault(
        name="lower_bound_subtracts_offset",
        target="validate",
        file="sdfg/validation.py",
        old="if any(((minel +",
        new="if any(((minel -",
    ),
    # A nested SDFG that writes to an input-only connector is accepted.
    Fault(
        name="nested_write_to_input_allowed",
        target="validate",
        file="sdfg/validation.py",
        old="if node_data not in nsdfg_node.",
        new="if node_data not in nsdfg_node.in_connectors | nsdfg_node.",
    ),
    # Two edges into one input connector of a tasklet are accepted.
    Fault(
        name="connector_fan_in_off_by_one",
        target="validate",
        file="sdfg/validation.py",
        old="incoming_edges > 1",
        new="incoming_edges > 2",
    ),
    # A deep copy loses a memlet's write-conflict resolution.
    Fault(
        name="memlet_copy_forgets_wcr",
        target="roundtrip",
        file="memlet.py",
        old="dcpy(self._wcr, memo=memo)",
        new="None",
    ),
    # A range with a step other than 1 loads with step 1.
    Fault(
        name="range_load_swaps_step_and_tile",
        target="roundtrip",
        file="subsets.py",
        old="step']), p2s(r['tile",
        new="tile']), p2s(r['step",
    ),
    # A padded array loads with the product of its shape as its total size.
    Fault(
        name="array_load_resets_total_size",
        target="roundtrip",
        file="data.py",
        old="== 0:\n            ret.total_size = _prod(ret.shape)\n\n        #",
        new="!= 0:\n            ret.total_size = _prod(ret.shape)\n\n        #",
    ),
    # A copy within one array, whose subset is the destination, loads reversed.
    Fault(
        name="memlet_load_forgets_direction",
        target="roundtrip",
        file="memlet.py",
        old="in json_obj['attributes']",
        new="in json_obj",
    ),
    # A symbol's reassignment moves ahead of a state that reads the old value.
    Fault(
        name="state_fusion_checks_wrong_state",
        target="simplify",
        file="transformation/interstate/state_fusion.py",
        old="& first_state.free",
        new="& second_state.free",
    ),
    # The condition of an edge that assigns a new constant to a symbol sees it, not the old value.
    Fault(
        name="constants_replaced_on_wrong_edges",
        target="simplify",
        file="transformation/passes/constant_propagation.py",
        old="for e in sdfg.out",
        new="for e in sdfg.in",
    ),
    # A write to a transient array is removed if later states, which cannot be fused, only read it.
    Fault(
        name="dead_dataflow_takes_writes_for_reads",
        target="simplify",
        file="transformation/passes/dead_dataflow_elimination.py",
        old="[succ][0]",
        new="[succ][1]",
    ),
    # Inlining a nested SDFG that gets a slice not starting at 0 loses the slice's start.
    Fault(
        name="inlining_forgets_outer_offset",
        target="simplify",
        file="transformation/helpers.py",
        old="    result.subset.offset(external_subset, False)\n",
        new="",
    ),
    # The loop made from a one-dimensional map skips the last iteration.
    Fault(
        name="map_to_loop_off_by_one",
        target="transform",
        file="transformation/dataflow/map_for_loop.py",
        old="loop_to + 1",
        new="loop_to",
    ),
    # Nested maps are swapped although the inner range uses the outer parameter.
    Fault(
        name="interchange_checks_wrong_map",
        target="transform",
        file="transformation/dataflow/map_interchange.py",
        old="for s in inner",
        new="for s in outer",
    ),
    # A loop with constant bounds and a step above 1 is unrolled with step 1.
    Fault(
        name="unroll_forgets_stride",
        target="transform",
        file="transformation/interstate/loop_unroll.py",
        old="loop_diff, stride",
        new="loop_diff",
    ),
    # A loop with a symbolic bound becomes a map although it reads what another iteration writes.
    Fault(
        name="loop_to_map_takes_unknown_for_disjoint",
        target="transform",
        file="transformation/interstate/loop_to_map.py",
        old="pwrite) is False",
        new="pwrite) is not True",
    ),
    # A map whose step jumps over its last index runs one iteration too many.
    Fault(
        name="map_bound_adds_step",
        target="compile",
        file="codegen/targets/cpu.py",
        old="sym2cpp(end + 1)",
        new="sym2cpp(end + skip)",
    ),
    # An array with an offset is indexed at the wrong place.
    Fault(
        name="index_subtracts_array_offset",
        target="compile",
        file="codegen/targets/cpp.py",
        old="_new(d.offset, False",
        new="_new(d.offset, True",
    ),
    # A copy from a row to a column, or the reverse, writes with the wrong stride.
    Fault(
        name="strided_copy_uses_source_dimension",
        target="compile",
        file="codegen/targets/cpp.py",
        old="[dstdim]",
        new="[srcdim]",
    ),
    # A second symbol assigned on the edge that enters a for loop is never set.
    Fault(
        name="for_loop_drops_other_initializers",
        target="compile",
        file="codegen/control_flow.py",
        old="k != self.itervar",
        new="k == self.itervar",
    ),
]
