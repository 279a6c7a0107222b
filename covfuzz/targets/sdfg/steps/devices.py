"""Tells what needs more than this host's CPU."""

import re

import dace

_DEVICES = {
    "GPU": re.compile(r"GPU|CUDA|HIP|Pinned|Warp|ThreadBlock|\.(cu(da|blas|solver|sparse|tensor)|rocblas)"),
    "FPGA": re.compile(r"FPGA|Hbm|TemporalVectorization"),
    "MPI": re.compile(r"MPI|PBLAS|ElementWiseArrayOperation|RedundantComm|\.(mpi|pblas|comm)\."),
    "SVE": re.compile(r"SVE"),
    "Snitch": re.compile(r"Snitch"),
}


def devices_named(name: str) -> set[str]:
    """The devices meant by the name of a class, schedule, storage, implementation or environment."""
    return {device for device, pattern in _DEVICES.items() if pattern.search(name)}


def devices_of(sdfg: dace.SDFG) -> set[str]:
    names = {str(array.storage) for _, _, array in sdfg.arrays_recursive()}
    for node, _ in sdfg.all_nodes_recursive():
        if isinstance(node, dace.nodes.Node):
            names.add(type(node).__module__)
            names.add(str(getattr(node, "schedule", "")))
            names.add(str(getattr(node, "implementation", "")))
            names.update(getattr(node, "environments", ()))
    return devices_named(" ".join(names))


def needs_device(sdfg: dace.SDFG) -> bool:
    """Whether the graph has schedules, storage or libraries that a plain C++ build cannot run."""
    return bool(devices_of(sdfg))
