"""The end of a reproducer: build with the stock `sdfg.compile()`, call, and compare."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from covfuzz.targets.sdfg.native.jobs import (
    CPU_SECONDS,
    GUARD_BYTES,
    WALL_SECONDS,
    Arguments,
    Arrays,
    guard_byte,
    openmp_environment,
)
from covfuzz.targets.sdfg.native.toolchain import unoptimized_flags

Layouts = Mapping[str, tuple[tuple[int, ...], tuple[int, ...]]]
"""The shape of each array, and its strides in elements."""

_START = """\
import ctypes.util, faulthandler, os, signal, sys, tempfile

# Have glibc fill new heap memory with 0xFE and check for overruns. It reads its settings only at start-up.
if os.environ.pop("MALLOC_PERTURB_", None) != "1":
    os.environ.update(MALLOC_PERTURB_="1", MALLOC_CHECK_="3", GLIBC_TUNABLES="glibc.malloc.tcache_count=0")
    os.environ.update(LD_PRELOAD=ctypes.util.find_library("c_malloc_debug") or "")
    os.environ.update({openmp})
    os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
del os.environ["LD_PRELOAD"], os.environ["GLIBC_TUNABLES"]  # They would slow the build.
"""
_UNOPTIMIZED = """\
dace.Config.set("compiler", "build_type", value="Debug")
dace.Config.append("compiler", "cpu", "args", value=" -DNDEBUG {flags}")
"""
_BUILD = """\
faulthandler.enable()
faulthandler.register(signal.SIGPROF, chain=True)


def build(sdfg):
    with tempfile.TemporaryDirectory() as sdfg.build_folder:
        return sdfg.compile()


def run(program, /, **arguments):
    print("Running the program", flush=True)
    signal.setitimer(signal.ITIMER_PROF, {cpu:g})  # The two timers end a hang.
    faulthandler.dump_traceback_later({wall:g}, exit=True)
    program(**{{name: arguments[name] for name in program.sdfg.arglist()}})
    program.finalize()  # The next call starts afresh.
    signal.setitimer(signal.ITIMER_PROF, 0)
"""
_EXPECT = """

def expect(name, actual, expected):
    if not np.array_equal(actual, np.array(expected, actual.dtype), equal_nan=True):
        sys.exit(f"{name}: expected {expected}, actual {actual.tolist()}")
"""
_VIEW = """

def view(buffer, shape, strides):
    return np.lib.stride_tricks.as_strided(buffer, shape, [stride * buffer.itemsize for stride in strides])
"""
GUARDS = f"""

def guarded(array, byte):
    guard = bytes([byte]) * {GUARD_BYTES}
    block = np.frombuffer(guard + array.tobytes() + guard, np.uint8).copy()
    return block[{GUARD_BYTES}:-{GUARD_BYTES}].view(array.dtype)


def expect_guards(name, array, byte):
    if (array.base[:{GUARD_BYTES}] != byte).any() or (array.base[-{GUARD_BYTES}:] != byte).any():
        sys.exit(f"{{name}}: the program wrote outside the array")
"""
_ALLOW_VIEWS = 'dace.Config.set("compiler", "allow_view_arguments", value=True)\n'


def setup_source(optimized: bool, cpu_seconds: float = CPU_SECONDS) -> str:
    """Defines `build(sdfg)` and `run(program, **arguments)`."""
    return "".join(
        [
            _START.format(openmp=openmp_environment(optimized)),
            "" if optimized else _UNOPTIMIZED.format(flags=" ".join(unoptimized_flags())),
            _ALLOW_VIEWS,
            _BUILD.format(cpu=5 * cpu_seconds, wall=WALL_SECONDS + 20 * cpu_seconds),
        ]
    )


def driver_source(
    calls: Sequence[Arguments],
    expected: Sequence[Arrays],
    layouts: Sequence[Layouts],
    optimized: bool,
    guards: bool = False,
) -> str:
    """Lines for a script that has imported `dace` and `numpy as np`, and built `sdfg`.

    The sequences have one item for each call. Only the arrays in `expected` are compared, and an array
    without a layout is passed flat. The script restarts itself once, so it must be run from a file.
    """
    body = "\n".join(_call(*call, guards) for call in zip(calls, expected, layouts, strict=True))
    return "".join(
        [
            setup_source(optimized),
            _EXPECT,
            _VIEW if "=view(" in body else "",
            GUARDS if guards else "",
            "\n\nprogram = build(sdfg)\n",
            body,
        ]
    )


def _call(arguments: Arguments, expected: Arrays, layouts: Layouts, guards: bool) -> str:
    buffers: list[str] = []
    passed, checks = [], []
    for name, value in arguments.items():
        if not isinstance(value, np.ndarray):
            passed.append(f"{name}={_literal(value)}")
            continue
        buffer = f"arrays[{name!r}]"
        array = f"np.array({_literal(value)}, {value.dtype.name!r})"
        if guards:
            byte = hex(guard_byte(len(buffers)))
            array = f"guarded({array}, {byte})"
            checks.append(f"expect_guards({name!r}, {buffer}, {byte})\n")
        buffers.append(f"    {name!r}: {array},\n")
        shape, strides = layouts.get(name, ((value.size,), (1,)))
        row_major = tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
        if tuple(strides) != row_major or math.prod(shape) != value.size:
            buffer = f"view({buffer}, {shape}, {strides})"
        elif len(shape) > 1:
            buffer += f".reshape{tuple(shape)}"
        passed.append(f"{name}={buffer}")
    checks += [f"expect({name!r}, arrays[{name!r}], {_literal(array)})\n" for name, array in expected.items()]
    return f"arrays = {{\n{''.join(buffers)}}}\nrun({', '.join(['program', *passed])})\n{''.join(checks)}"


def _literal(value: Any) -> str:
    return repr(np.asarray(value).tolist()).replace("inf", "np.inf").replace("nan", "np.nan")
