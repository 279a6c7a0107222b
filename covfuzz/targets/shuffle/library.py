"""llvmlite's copy of LLVM: compiling with it, and finding its functions in memory."""

import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm

from covfuzz.targets.shuffle.elf import Elf, Symbol
from covfuzz.targets.shuffle.machines import Machine

PATH = Path(llvm.__file__).with_name("libllvmlite.so")


def compile_object(ir: str, machine: Machine) -> bytes:
    with _module(ir, machine) as module:
        return bytes(_target_machine(machine.name, machine.level).emit_object(module))


def optimized(ir: str, machine: Machine) -> str:
    with _module(ir, machine) as module:
        return str(module)


def set_option(flag: str) -> None:
    llvm.set_option("llvmlite", flag)


@contextmanager
def _module(ir: str, machine: Machine) -> Iterator[Any]:
    target = _target_machine(machine.name, machine.level)
    # A context never frees its constants and types, so each module has its own.
    with llvm.create_context() as context, llvm.parse_assembly(ir, context) as module:
        module.triple, module.data_layout = machine.triple, _data_layout(target)
        if machine.optimizes:
            _optimize(module, target)
        yield module


def _optimize(module: Any, target: Any) -> None:
    with llvm.create_pipeline_tuning_options(speed_level=2) as options:
        options.slp_vectorization = True
        with llvm.create_pass_builder(target, options) as builder:
            passes = builder.getModulePassManager()
            passes.run(module, builder)
            # llvmlite's own `close` misses this, and leaks 60 KB a pipeline.
            llvm.ffi.lib.LLVMPY_DisposeNewModulePassManger(passes)
            passes.detach()


@cache
def _target_machine(name: str, level: int) -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = Machine(name, level, optimizes=False)
    return llvm.Target.from_triple(machine.triple).create_target_machine(
        machine.cpu.llvm_name, machine.cpu.features, level, reloc="pic", codemodel="default"
    )


@cache
def _data_layout(target: Any) -> str:
    return str(target.target_data)


def functions() -> list[Symbol]:
    """Every function of the library, exported or not. A symbol's value is its distance from `base()`."""
    with PATH.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return [symbol for symbol in Elf(data).symbols() if symbol.is_function and symbol.size]


@cache
def base() -> int:
    """Where the library is loaded."""
    lines = Path("/proc/self/maps").read_text().splitlines()
    return min(int(line.partition("-")[0], 16) for line in lines if line.endswith(str(PATH.resolve())))


def address_of(name: bytes) -> int:
    return base() + next(symbol.value for symbol in functions() if symbol.name == name)
