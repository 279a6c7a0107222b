"""Finds the functions of llvmlite's copy of LLVM in memory. Few are exported, but all have symbols."""

import ctypes
import mmap
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm

from covfuzz.errors import UsageError
from covfuzz.targets.shuffle.elf import Elf, Symbol

PATH = Path(llvm.__file__).with_name("libllvmlite.so")


@cache
def functions() -> list[Symbol]:
    """Every function of the library, exported or not. A symbol's value is its distance from `base()`."""
    with PATH.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return [symbol for symbol in Elf(data).symbols() if symbol.is_function and symbol.size]


@cache
def base() -> int:
    """Where the library is loaded."""
    lines = Path("/proc/self/maps").read_text().splitlines()
    return min(int(line.partition("-")[0], 16) for line in lines if line.endswith(str(PATH.resolve())))


def function(name: str, result: Any, *parameters: Any) -> Any:
    """A callable for the function with this mangled name and these ctypes."""
    encoded = name.encode()
    symbol = next((symbol for symbol in functions() if symbol.name == encoded), None)
    if symbol is None:
        raise UsageError(f"{PATH} lacks {name}: install PyPI's wheel of llvmlite 0.50, or use --llc")
    return ctypes.CFUNCTYPE(result, *parameters)(base() + symbol.value)
