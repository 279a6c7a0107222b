"""g++ with DaCe's flags and a cached precompiled header."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from covfuzz.errors import UsageError
from covfuzz.execution.process import die_with
from covfuzz.targets.sdfg.native.allocator import ALLOCATOR
from covfuzz.targets.sdfg.native.jobs import Build
from covfuzz.targets.sdfg.versions import stock_cxx_flags

_WALL_SECONDS = 600
_HEADER = '#define DACE_BINARY_DIR "."\n#include <dace/dace.h>\n'
_POISON_STACK = "-ftrivial-auto-var-init=pattern"
_ZERO_STACK = "-ftrivial-auto-var-init=zero"
# Collecting garbage would touch every page of the precompiled header.
_QUICK = ("-pipe", "--param=ggc-min-heapsize=524288", "-fdiagnostics-color=never")
# Reading the system's libraries is most of the link time. The process that loads the batch supplies them.
# -Bsymbolic binds the programs to our allocator.
_LINK = ("-shared", "-nodefaultlibs", "-Wl,-Bsymbolic", "-lgcc")


def require_compiler() -> None:
    if shutil.which("g++") is None:
        raise UsageError("running SDFGs needs g++, which is not on PATH: install it (apt install g++)")


def warm_up() -> None:
    """Make or find the precompiled headers, so that processes forked from this one need not."""
    for optimized in (False, True):
        _prebuilt(optimized)


@cache
def unoptimized_flags() -> tuple[str, ...]:
    """What the unoptimized build adds to DaCe's flags."""
    with tempfile.TemporaryDirectory() as folder:
        supported = _gxx([_POISON_STACK, "-E", "-xc++", os.devnull], Path(folder)).returncode == 0
    return ("-O0", _POISON_STACK) if supported else ("-O0",)


def build_library(code: str, library: Path, build: Build) -> str | None:
    """Build `code`, after DaCe's runtime header, into `library`. Returns g++'s output if that fails."""
    optimized = build is Build.OPTIMIZED
    prebuilt, flags = _prebuilt(optimized), _flags(optimized)
    if build is Build.ZEROED:
        flags = tuple(_ZERO_STACK if flag == _POISON_STACK else flag for flag in flags)
    unit = library.with_suffix(".cpp")
    unit.write_text(code)
    inputs = ["-include", str(prebuilt / "runtime.h"), unit.name, str(prebuilt / "allocator.o")]
    process = _gxx([*flags, *_QUICK, *inputs, *_LINK, "-o", library.name], library.parent)
    return process.stderr if process.returncode else None


def _gxx(arguments: Sequence[str], folder: Path) -> subprocess.CompletedProcess[str]:
    # g++ only drives other programs, and they do not inherit its death signal.
    wrapper = ["-wrapper", "setpriv,--pdeathsig,KILL"] if _has_setpriv() else []
    return subprocess.run(
        ["g++", *wrapper, *arguments],
        cwd=folder,
        env={**os.environ, "LC_ALL": "C", "TMPDIR": str(folder)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=_WALL_SECONDS,
        preexec_fn=partial(die_with, os.getpid()),
    )


@cache
def _has_setpriv() -> bool:
    """BusyBox has a program of this name without the option."""
    probe = ["setpriv", "--pdeathsig", "KILL", "true"]
    return bool(shutil.which("setpriv")) and subprocess.run(probe, capture_output=True).returncode == 0


def _runtime_headers() -> Path:
    import dace

    return Path(dace.__file__).parent / "runtime" / "include"


@cache
def _flags(optimized: bool) -> tuple[str, ...]:
    flags = stock_cxx_flags()
    # Optional warnings only cost time. -w would go too far: it also hides errors, such as narrowing.
    if not any(flag.startswith("-Werror") for flag in flags):
        flags = [flag for flag in flags if flag not in ("-Wall", "-Wextra")]
    return (*flags, *(() if optimized else unoptimized_flags()), f"-I{_runtime_headers()}")


@cache
def _prebuilt(optimized: bool) -> Path:
    """The folder that holds the precompiled header and the allocator."""
    require_compiler()
    flags = _flags(optimized)
    root = user_cache_path("covfuzz") / "headers"
    root.mkdir(parents=True, exist_ok=True)
    # The predefined macros tell the compiler's version and what -march=native means here.
    macros = sorted(_gxx([*flags, "-dM", "-E", "-xc++", os.devnull], root).stdout.splitlines())
    files = [Path(shutil.which("g++") or "g++"), *sorted(_runtime_headers().rglob("*.h"))]
    stamps = [(str(file), file.stat().st_mtime_ns) for file in files]
    key = hashlib.sha256(repr((macros, flags, stamps, _HEADER, ALLOCATOR)).encode()).hexdigest()[:16]
    folder = root / key
    with FileLock(root / f"{key}.lock"):
        if not (folder / "complete").exists():
            _precompile(folder, flags)
    return folder


def _precompile(folder: Path, flags: Sequence[str]) -> None:
    folder.mkdir(exist_ok=True)
    (folder / "runtime.h").write_text(_HEADER)
    (folder / "allocator.cpp").write_text(ALLOCATOR)
    for arguments in (
        [*flags, "-xc++-header", "runtime.h", "-o", "runtime.h.gch"],
        ["-std=c++17", "-O1", "-fno-builtin", "-fPIC", "-c", "allocator.cpp"],
    ):
        process = _gxx(arguments, folder)
        if process.returncode:
            raise UsageError(f"g++ cannot build DaCe's runtime in {folder}: {process.stderr[-500:].strip()}")
    (folder / "complete").touch()
