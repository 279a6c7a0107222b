"""libFuzzer's loop, through atheris. Every private name of atheris that covfuzz uses is in this module.

libFuzzer chooses the parents and mutates bytes. Its corpus holds the numbers of programs, not their bytes,
so a program may have any size.
"""

import ctypes
import os
import sys
import traceback
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

_NUMBER_BYTES = 4
_FLAGS = [
    "-max_len=65536",
    "-mutate_depth=1",
    "-reduce_inputs=0",
    "-verbosity=0",
    "-detect_leaks=0",
    # The executor enforces time and memory. A timeout of 0 would not turn libFuzzer's off.
    "-timeout=100000000",
    "-report_slow_units=100000000",
    "-rss_limit_mb=0",
    "-malloc_limit_mb=0",
    *(f"-handle_{name}=0" for name in ("segv", "bus", "abrt", "ill", "fpe", "int", "term", "xfsz")),
]

Step = Callable[[int | None, int | None], tuple[int, Any]]
"""Gets the number of a parent, and every other time that of a second one. Returns the number of a program
and the slots that it reached: libFuzzer keeps the number if one of them is new."""


def fuzz(step: Step, slots: int, seed: int, flags: Sequence[str]) -> NoReturn:
    import atheris

    counters = np.zeros(slots, np.uint8)
    tables: list[object] = []
    reached: Any = []

    def mutate(parent: bytes, donor: bytes = b"") -> bytes:
        nonlocal reached
        number, reached = step(_number(parent), _number(donor))
        return number.to_bytes(_NUMBER_BYTES)

    def test(data: bytes) -> None:
        # Loaded before `Fuzz`, libFuzzer would not find the custom mutator. So register from inside.
        if not tables:
            tables.extend(_register(counters))
        counters[reached] = 1

    atheris.Setup(
        ["covfuzz", *_FLAGS, f"-seed={seed or 1}", *flags],
        _or_exit(test),
        custom_mutator=_or_exit(lambda data, limit, seed: mutate(data)),
        custom_crossover=_or_exit(lambda data, other, limit, seed: mutate(data, other)),
    )
    atheris.Fuzz()
    raise AssertionError("atheris.Fuzz returned")


def _number(data: bytes) -> int | None:
    """libFuzzer starts with an input of its own."""
    return int.from_bytes(data) if len(data) == _NUMBER_BYTES else None


def _register(features: np.ndarray[Any, Any]) -> list[object]:
    """Make the map libFuzzer's counters. What this returns must stay alive."""
    library = ctypes.CDLL(sys.modules["atheris.core_with_libfuzzer"].__file__)
    counters = (ctypes.c_uint8 * len(features)).from_buffer(features.data)
    # libFuzzer wants a program counter and flags for each counter, and reads them only to print symbols.
    program_counters = (ctypes.c_uint64 * (2 * len(features)))()
    for register, table in (
        (library.__sanitizer_cov_8bit_counters_init, counters),
        (library.__sanitizer_cov_pcs_init, program_counters),
    ):
        register(ctypes.byref(table), ctypes.byref(table, ctypes.sizeof(table)))
    return [counters, program_counters]


def mutate_bytes(data: bytes) -> bytes:
    """Works only inside `fuzz`."""
    import atheris

    return bytes(atheris.Mutate(data or b"\0", len(data) + 16))


def _or_exit(function: Callable[..., Any]) -> Callable[..., Any]:
    """An exception in a mutator would hang the process."""

    def guarded(*arguments: Any) -> Any:
        try:
            return function(*arguments)
        except ConnectionError:
            os._exit(1)
        except BaseException:
            traceback.print_exc()
            os._exit(1)

    return guarded
