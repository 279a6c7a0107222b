"""Compiles with llvmlite's LLVM."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import c_bool, c_int, c_uint64, c_void_p
from functools import cache
from typing import Any

import llvmlite.binding as llvm

from covfuzz.targets.shuffle import library
from covfuzz.targets.shuffle.machines import Machine

_CLOSE_ON_EXEC = 1
_OBJECT_FILE = 1
_STREAM_BYTES = 1024
_LIBC = ctypes.CDLL(None)


class Compiler:
    """llvmlite's `emit_object` sets up the back end's passes anew for each module, which takes as long as
    compiling a small one. This keeps them, as `llc -compile-twice` does, by calling LLVM directly."""

    def __init__(self) -> None:
        self._create_passes = library.function("LLVMCreatePassManager", c_void_p)
        self._run_passes = library.function("LLVMRunPassManager", c_int, c_void_p, c_void_p)
        self._add_passes = library.function(
            "_ZN4llvm24CodeGenTargetMachineImpl19addPassesToEmitFileERNS_6legacy15PassManagerBase"
            "ERNS_17raw_pwrite_streamEPS4_NS_15CodeGenFileTypeEbPNS_28MachineModuleInfoWrapperPassE",
            c_bool,
            *(c_void_p, c_void_p, c_void_p, c_void_p, c_int, c_bool, c_void_p),
        )
        self._seek = library.function("_ZN4llvm14raw_fd_ostream4seekEm", c_uint64, c_void_p, c_uint64)
        construct_stream = library.function(
            "_ZN4llvm14raw_fd_ostreamC1EibbNS_11raw_ostream11OStreamKindE",
            None,
            *(c_void_p, c_int, c_bool, c_bool, c_int),
        )
        self._file, self._owner = _file_in_memory(), os.getpid()
        self._stream = ctypes.create_string_buffer(_STREAM_BYTES)
        construct_stream(self._stream, self._file, False, False, 0)
        self._passes: dict[Any, int] = {}

    def compile(self, ir: str, machine: Machine) -> bytes:
        """The object file."""
        if self._owner != os.getpid():
            # A forked process must not share the file with its parent.
            self._owner, own_file = os.getpid(), _file_in_memory()
            os.dup2(own_file, self._file)
            os.close(own_file)
        target = target_machine(machine.name, machine.level)
        if target not in self._passes:
            self._passes[target] = self._create_passes()
            self._add_passes(target._ptr, self._passes[target], self._stream, None, _OBJECT_FILE, True, None)
        os.ftruncate(self._file, 0)
        with module_for(ir, machine) as module:
            self._run_passes(self._passes[target], module._ptr)
        # Seeking flushes the stream.
        self._seek(self._stream, 0)
        return os.pread(self._file, os.fstat(self._file).st_size, 0)


def set_option(flag: str) -> None:
    llvm.set_option("llvmlite", flag)


@contextmanager
def module_for(ir: str, machine: Machine) -> Iterator[Any]:
    """The module, after the middle end if the machine has that."""
    target = target_machine(machine.name, machine.level)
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
            # llvmlite frees neither the passes (60 KB) nor the builder's callbacks (1.5 KB).
            llvm.ffi.lib.LLVMPY_DisposeNewModulePassManger(passes)
            passes.detach()
            callbacks = _callbacks_getter()(builder._ptr)
        _LIBC.free(c_void_p(callbacks))


@cache
def _callbacks_getter() -> Any:
    return library.function("_ZNK4llvm11PassBuilder31getPassInstrumentationCallbacksEv", c_void_p, c_void_p)


@cache
def target_machine(name: str, level: int) -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = Machine(name, level, optimizes=False)
    return llvm.Target.from_triple(machine.triple).create_target_machine(
        machine.cpu.llvm_name, machine.cpu.features, level, reloc="pic", codemodel="default"
    )


@cache
def _data_layout(target: Any) -> str:
    return str(target.target_data)


def _file_in_memory() -> int:
    """Portable builds of Python lack `os.memfd_create`."""
    return int(_LIBC.memfd_create(b"object", _CLOSE_ON_EXEC))
