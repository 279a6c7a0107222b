"""What each step leaves to its caller, and how covfuzz keeps its side, so that no finding is our fault.

A step that is not listed promises to be right wherever it says that it applies. Options that name a
promise (`permissive`, `assume_*`) are never set, and steps named for a device are never run, nor applied to
a graph that is on another device.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import dace

from covfuzz.targets.sdfg.language.requests import Value
from covfuzz.targets.sdfg.steps import preconditions as pre
from covfuzz.targets.sdfg.steps.devices import needs_device
from covfuzz.targets.sdfg.steps.options import Settings


@dataclass(frozen=True)
class Contract:
    reason: str
    pinned: Collection[str] = ()
    """Options that are not fuzzed."""
    defaults: Settings = field(default_factory=dict)
    """Settings that replace DaCe's defaults."""
    values: Mapping[str, Sequence[Value]] = field(default_factory=dict)
    """The values to fuzz, where those for the option's type will not do."""
    propose: Callable[[dace.SDFG], Iterable[Settings]] = lambda sdfg: [{}]
    """For a pattern: settings without which it matches nothing."""
    at_site: Callable[[Any, Any], Iterable[Settings]] = lambda match, graph: [{}]
    """For a pattern: further settings for each honest way to apply a match."""
    accepts: Callable[[Any], bool] = lambda subject: True
    """The precondition on the SDFG of a pass or subgraph transformation, or on an expansion's node."""
    takes_blocks: bool = False
    """For a subgraph transformation: it takes states, not the nodes of one."""
    runnable: bool = True
    keeps_values: bool = True
    offered: bool = True
    """If false, it is left out of the catalog."""


_PLAIN = Contract("It checks its own legality.")
_LOCAL_STORAGE = Contract(
    "The caller names an array on the edge, and makes the local one if `create_array` is off.",
    pinned={"create_array"},
    at_site=pre.each_plain_array,
)
_MAP_FUSION = Contract(
    "Without `strict_dataflow` the caller rules out hazards. The two `only_*_maps` exclude each other.",
    pinned={"strict_dataflow", "only_inner_maps"},
)
_SERIALIZES = Contract(
    "It takes a map's schedule away on request, so the map must not be a device's kernel.",
    at_site=pre.only_if(pre.is_host_map),
)
_STREAMS = Contract(
    "Its output needs components that run side by side, and on an FPGA streams in local storage.",
    pinned={"storage"},
    values={"memory_buffering_target_bytes": (16, 64)},
    at_site=pre.stream_storage,
    runnable=False,
)
_CODE_GENERATION = Contract("Code generation runs it, once, on a graph that it has prepared.", offered=False)

_CONTRACTS: Mapping[str, Contract] = {
    # Tiling and the order of iterations
    "MapTiling": Contract(
        "Strides and offsets make tiles overlap or leave gaps. `divides_evenly` is a promise.",
        pinned={"strides", "tile_offset"},
        at_site=pre.only_if(pre.tiles_as_promised),
    ),
    "MapTilingWithOverlap": Contract(
        "As MapTiling. Overlap repeats iterations, which the caller must know to be harmless.",
        pinned={"strides", "tile_offset", "divides_evenly", "lower_overlap", "upper_overlap"},
        at_site=pre.no_overlap,
    ),
    "StripMining": Contract(
        "As MapTiling. The dimension must exist, and `strided` needs a stride that suits the range.",
        pinned={"tile_stride", "tile_offset", "strided"},
        values={"dim_idx": (-1, 0, 1, 2), "tile_size": (2, 3, 4, 5)},
        at_site=pre.only_if(pre.strips_as_promised),
    ),
    "BufferTiling": Contract(
        "It reads the halo off the maps' ranges, so they must form a stencil. It recomputes the halo, "
        "which the caller must know to be harmless.",
        values={"tile_sizes": ([2], [3], [2, 3])},
        at_site=pre.only_if(pre.is_stencil_pair),
        keeps_values=False,
    ),
    "StencilTiling": Contract("It takes one stride, or one per dimension.", values={"strides": ([1], [2])}),
    "MapDimShuffle": Contract("The caller gives the new order.", propose=pre.parameter_orders),
    "Vectorization": Contract(
        "It keeps the tasklet's code, which must work on vectors, and loads them as aligned. Leaving "
        "out the remainders is a promise. `propagate_parent` changes the signature.",
        pinned={"propagate_parent"},
        defaults={"vector_len": 2},
        values={"vector_len": (2, 4), "preamble": (True,), "postamble": (True,)},
        at_site=pre.only_if(pre.vectorizes_lane_wise),
    ),
    # Storage
    "InLocalStorage": _LOCAL_STORAGE,
    "OutLocalStorage": _LOCAL_STORAGE,
    "AccumulateTransient": Contract(
        "Without the reduction's identity the accumulator is left uninitialized.",
        at_site=pre.each_accumulated_array,
    ),
    "CopyToDevice": Contract(
        "The storage must be one that arguments can have.", values={"storage": ("Default", "CPU_Heap")}
    ),
    "BankSplit": Contract(
        "It gives a copy a new meaning, and expects shapes that divide into the banks.",
        pinned={"default_to_storage"},
        at_site=pre.only_if(pre.splits_into_banks),
        keeps_values=False,
    ),
    # Fusion and reductions
    "MapFusion": _MAP_FUSION,
    "MapFusionVertical": _MAP_FUSION,
    "MapFusionHorizontal": _MAP_FUSION,
    "FullMapFusion": Contract(
        "As MapFusion. It refuses options for a kind of fusion that is turned off.",
        pinned={*_MAP_FUSION.pinned, "perform_vertical_map_fusion", "perform_horizontal_map_fusion"},
        defaults={"validate": False},
    ),
    "OTFMapFusion": Contract(
        "The caller must say what an accumulated intermediate held before.",
        at_site=pre.only_if(pre.producer_does_not_accumulate),
    ),
    "MapReduceFusion": Contract("With `no_init` the caller initializes the output.", pinned={"no_init"}),
    "SubgraphFusion": Contract("`disjoint_subsets` turns a legality check off.", pinned={"disjoint_subsets"}),
    "CompositeFusion": Contract("As StencilTiling.", values={"stencil_strides": ([1], [2])}),
    "WCRToAugAssign": Contract(
        "It drops conflict resolution on request, so the writes must not conflict.",
        at_site=pre.only_if(pre.writes_without_conflict),
    ),
    "ExpandReduceOpenMP": Contract("OpenMP has a fixed set of reductions.", accepts=pre.is_builtin_reduction),
    # Loops
    "MapToForLoop": _SERIALIZES,
    "MapToForLoopRegion": _SERIALIZES,
    "MapUnroll": _SERIALIZES,
    "DoubleBuffering": _SERIALIZES,
    "LoopUnroll": Contract("Partial unrolling is declared not implemented.", pinned={"count"}),
    "LoopPeeling": Contract(
        "Peeled iterations run unguarded, so the loop must have that many. The default peels none.",
        defaults={"count": 1},
        values={"count": (1, 2, 3)},
        at_site=pre.only_if(pre.has_iterations_to_peel),
    ),
    # Passes
    "SimplifyPass": Contract("It is offered as `simplify`.", offered=False),
    "ScalarToSymbolPromotion": Contract(
        "Promoting arguments changes the signature, and symbolic arithmetic assumes integers.",
        pinned={"transients_only", "integers_only"},
    ),
    "DeadDataflowElimination": Contract(
        "The caller promises that no later call reads persistent memory.", pinned={"remove_persistent_memory"}
    ),
    "PromoteScalarOutputsToArrays": Contract(
        "Promoting an argument changes the signature.", accepts=pre.has_no_scalar_output
    ),
    "AssignLoopCursors": Contract("By default it only looks at GPU kernels.", defaults={"scope": "all"}),
    "LowerMemletAccessPolicies": _CODE_GENERATION,
    "LowerDynamicMapState": _CODE_GENERATION,
    "LowerDynamicSharedMemory": _CODE_GENERATION,
    "PlanSharedMemory": _CODE_GENERATION,
    "PrivatizeKernelSharedMemory": _CODE_GENERATION,
    # Devices
    "GPUTransformSDFG": Contract(
        "A fault of simplify is not its own. Inner maps stay parallel only if they suit a thread block.",
        pinned={"simplify", "sequential_innermaps"},
        defaults={"simplify": False},
    ),
    "GPUTransformLocalStorage": Contract("As GPUTransformSDFG, for inner maps.", pinned={"nested_seq"}),
    "GPUPersistentKernel": Contract(
        "It fuses states that are already on the GPU.", accepts=needs_device, takes_blocks=True
    ),
    "WarpTiling": Contract("The hardware fixes the size of a warp.", pinned={"warp_size"}),
    "MoveArrayOutOfKernel": Contract(
        "By default it raises, on purpose, for an array that it cannot move.",
        pinned={"raise_on_unsupported"},
        defaults={"raise_on_unsupported": False},
    ),
    "TemporalVectorization": Contract("Only one approach is implemented.", pinned={"approach"}),
    "StreamingMemory": _STREAMS,
    "StreamingComposition": _STREAMS,
}


def contract_of(cls: type) -> Contract:
    """A class that is not listed, such as a user's, inherits the contract of its base."""
    return next((_CONTRACTS[base.__name__] for base in cls.__mro__ if base.__name__ in _CONTRACTS), _PLAIN)
