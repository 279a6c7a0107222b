"""libFuzzer's loop, through atheris. Every private name of atheris that covfuzz uses is in this module."""

import ctypes
import mmap
import os
import sys
import traceback
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

MAX_INPUT_BYTES = 1 << 16

_FLAGS = [
    f"-max_len={MAX_INPUT_BYTES}",
    "-mutate_depth=1",
    "-verbosity=0",
    "-detect_leaks=0",
    "-entropic_scale_per_exec_time=1",
    # The executor enforces time and memory. A timeout of 0 would not turn libFuzzer's off.
    "-timeout=100000000",
    "-report_slow_units=100000000",
    "-rss_limit_mb=0",
    "-malloc_limit_mb=0",
    *(f"-handle_{name}=0" for name in ("segv", "bus", "abrt", "ill", "fpe", "int", "term", "xfsz")),
]


def fuzz(
    test: Callable[[bytes], None],
    mutate: Callable[[bytes, bytes | None], bytes],
    features: mmap.mmap,
    seed: int,
    flags: Sequence[str],
) -> NoReturn:
    """`mutate` gets an entry of libFuzzer's corpus, and every other time a second one to cross it with."""
    import atheris

    tables: list[object] = []

    def test_with_features(data: bytes) -> None:
        # Loaded before `Fuzz`, libFuzzer would not find the custom mutator. So register from inside.
        if not tables:
            tables.extend(_register(features))
        test(data)

    atheris.Setup(
        ["covfuzz", *_FLAGS, f"-seed={seed or 1}", *flags],
        _or_exit(test_with_features),
        custom_mutator=_or_exit(lambda data, limit, seed: mutate(data, None)[:limit]),
        custom_crossover=_or_exit(lambda data, other, limit, seed: mutate(data, other)[:limit]),
    )
    atheris.Fuzz()
    raise AssertionError("atheris.Fuzz returned")


def _register(features: mmap.mmap) -> list[object]:
    """Make the map libFuzzer's counters. What this returns must stay alive."""
    library = ctypes.CDLL(sys.modules["atheris.core_with_libfuzzer"].__file__)
    counters = (ctypes.c_uint8 * len(features)).from_buffer(features)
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
        except BaseException:
            traceback.print_exc()
            os._exit(1)

    return guarded
