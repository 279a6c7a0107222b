"""Call one built program through ctypes, with guards around its arrays."""

import ctypes
import signal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covfuzz.targets.sdfg.native.jobs import (
    CPU_SECONDS,
    GUARD_BYTES,
    WALL_SECONDS,
    Arguments,
    Arrays,
    Failure,
    Job,
    Result,
    guard_byte,
)
from covfuzz.targets.sdfg.native.unit import ENTRY_POINTS, symbol_name

_ALIGNMENT = 64


def check_arguments(job: Job) -> Failure | None:
    """The failure if a call does not fit the program's signature."""
    source = job.source
    for arguments in job.calls:
        for name in (*(parameter.name for parameter in source.parameters), *source.init_parameters):
            if name not in arguments:
                return Failure("arguments", f"the program takes {name}, which is not given", "missing")
        for parameter in source.parameters:
            value = arguments[parameter.name]
            given = f"an array of {value.dtype.name}" if isinstance(value, np.ndarray) else "a scalar"
            taken = f"an array of {parameter.dtype}" if parameter.is_array else "a scalar"
            if given != taken:
                return Failure(
                    "arguments", f"the program takes {parameter.name} as {taken}, not {given}", "type"
                )
    return None


def run_calls(library: ctypes.CDLL, index: int, job: Job, zeroed: bool) -> Result:
    """Make the job's calls. A crash or a hang ends this process with a signal."""
    initialize, program, finalize = (library[symbol_name(name, index)] for name in ENTRY_POINTS)
    initialize.restype = ctypes.c_void_p
    results: list[Arrays] = []
    for arguments in job.calls:
        buffers, arrays = _guard_arrays(arguments, zeroed)
        values = {
            parameter.name: ctypes.c_void_p(arrays[parameter.name].ctypes.data)
            if parameter.is_array
            else _by_value(arguments[parameter.name], parameter.dtype)
            for parameter in job.source.parameters
        }
        signal.setitimer(signal.ITIMER_PROF, job.cpu_seconds)
        signal.setitimer(signal.ITIMER_REAL, WALL_SECONDS * job.cpu_seconds / CPU_SECONDS)
        state = ctypes.c_void_p(initialize(*(values[name] for name in job.source.init_parameters)))
        if not state:
            return Failure("crash", "the program could not be initialized", "initialization")
        program(state, *values.values())
        finalize(state)
        for position, (name, buffer) in enumerate(buffers.items()):
            guard = bytes([0 if zeroed else guard_byte(position)]) * GUARD_BYTES
            for side, found in (("before", buffer[:GUARD_BYTES]), ("after", buffer[-GUARD_BYTES:])):
                if found.tobytes() != guard:
                    return Failure(
                        "guard", f"the program wrote {side} the array {name}", "out-of-bounds write"
                    )
        results.append(arrays)
    return results


def _guard_arrays(arguments: Arguments, zeroed: bool) -> tuple[dict[str, NDArray[np.uint8]], Arrays]:
    """Copies of the arrays: the bytes of each with its guards, and a view of its elements."""
    buffers: dict[str, NDArray[np.uint8]] = {}
    arrays: Arrays = {}
    for name, value in arguments.items():
        if isinstance(value, np.ndarray):
            size = value.nbytes + 2 * GUARD_BYTES
            block = np.full(size + _ALIGNMENT, 0 if zeroed else guard_byte(len(buffers)), np.uint8)
            buffers[name] = block[-block.ctypes.data % _ALIGNMENT :][:size]
            arrays[name] = buffers[name][GUARD_BYTES:-GUARD_BYTES].view(value.dtype)
            arrays[name][:] = value
    return buffers, arrays


def _by_value(value: Any, dtype: str) -> Any:
    number = np.array(value).astype(dtype)
    return np.ctypeslib.as_ctypes_type(number.dtype)(number.item())
