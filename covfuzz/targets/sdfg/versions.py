"""Everything that differs between DaCe 1 and DaCe 2. Importing this module does not import DaCe."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata

_VERSION = metadata.version("dace")

IS_DACE_1: bool = _VERSION.startswith("1.")

TRANSPOSE = "dace.libraries.standard" if IS_DACE_1 else "dace.libraries.linalg.nodes"
"""The module of the Transpose library node."""
REGIONS_FLAGS = ("using_experimental_blocks", "using_explicit_control_flow")
REGIONS_FLAG = REGIONS_FLAGS[0 if IS_DACE_1 else 1]
REGION_ODDS = 0.06 if IS_DACE_1 else 2.5
"""Most passes of DaCe 1 know only state machines, and most of DaCe 2 only regions."""
NESTED_TAKES_PARENT = IS_DACE_1
NESTED_NEEDS_INTEGRATION = not IS_DACE_1
MAPS_MAY_DESCEND = IS_DACE_1
PROPAGATES_THROUGH_REGIONS = not IS_DACE_1
SAVES_SYMBOL_TYPES = not IS_DACE_1
HAS_DIRECT_EDGES = IS_DACE_1
"""A memlet may lead from one tasklet straight to another."""
HAS_FPGA = IS_DACE_1
RULES_NOT_ENFORCED = (
    set()
    if IS_DACE_1
    else {"bank_type", "bank_syntax", "bank_symbolic", "bank_empty", "bank_shape", "several_banks"}
)
"""Faults that break no rule of the installed validator."""


def compiler() -> str:
    """The name and version of the compiler under test."""
    return f"dace {_VERSION}"


def forget_symbols() -> None:
    """In DaCe 1, symbols that differ only in type are equal, so a cache would hand out an earlier graph's."""
    if IS_DACE_1:
        from dace import symbolic
        from sympy.core import cache

        symbolic.pystr_to_symbolic.cache_clear()
        cache.clear_cache()


def stock_cxx_flags() -> list[str]:
    """The flags that DaCe's CMake build gives to g++ under the current configuration."""
    from dace import Config

    by_build_type = {
        "Release": "-O3 -DNDEBUG",
        "RelWithDebInfo": "-O2 -DNDEBUG",
        "MinSizeRel": "-Os -DNDEBUG",
    }
    flags: list[str] = Config.get("compiler", "cpu", "args").split()
    flags += by_build_type.get(Config.get("compiler", "build_type"), "").split()
    if not IS_DACE_1:
        flags.append(f"-std=c++{Config.get('compiler', 'cpp_standard')}")
    return [*flags, "-fPIC", "-fopenmp"]


@contextmanager
def without_connector_rule() -> Iterator[None]:
    """Have DaCe 2 accept a connector whose descriptor is not its container's, as is so before integration."""
    from dace.data import Array, Scalar

    saved = Array.is_equivalent, Scalar.is_equivalent
    Array.is_equivalent = Scalar.is_equivalent = lambda *arguments, **keywords: True
    try:
        yield
    finally:
        Array.is_equivalent, Scalar.is_equivalent = saved


@contextmanager
def without_source_maps() -> Iterator[None]:
    """Keep DaCe 1 from walking the stack for each new node and from writing source maps to disk."""
    if not IS_DACE_1:
        yield
        return
    from dace import dtypes, sourcemap
    from dace.sdfg import state

    saved = state._getdebuginfo, sourcemap.create_maps
    state._getdebuginfo = lambda old_dinfo=None: old_dinfo or dtypes.DebugInfo(0)
    sourcemap.create_maps = lambda *arguments: None
    try:
        yield
    finally:
        state._getdebuginfo, sourcemap.create_maps = saved
