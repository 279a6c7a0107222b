"""The default back end: compiles with llvmlite and calls the code, all in this process."""

import ctypes
import os
import tempfile
from collections.abc import Callable

import numpy as np

from covfuzz import feedback
from covfuzz.execution import process
from covfuzz.target import Finding
from covfuzz.targets.shuffle import library
from covfuzz.targets.shuffle.blame import blame, limit_flag
from covfuzz.targets.shuffle.breakpoints import Breakpoints
from covfuzz.targets.shuffle.case import Case, Memory
from covfuzz.targets.shuffle.compiler import Compiler, module_for, set_option
from covfuzz.targets.shuffle.loader import Arena
from covfuzz.targets.shuffle.machines import CPUS, Machine, host_lacks

_ARENA_BYTES = 64 << 20
_ENTRY = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)
_WARM_UP = "define void @entry() { ret void }"


class InProcess:
    def __init__(self) -> None:
        self._code, self._data = Arena(_ARENA_BYTES), Arena(_ARENA_BYTES)
        self._compiler = Compiler()
        # LLVM builds its tables for a CPU at first use. Done here, no restart repeats it.
        for name in CPUS:
            for level in range(4):
                self._compiler.compile(_WARM_UP, Machine(name, level, optimizes=level == 2))
        self._name_passes = library.function("LLVMEnablePrettyStackTrace", None)
        self._breakpoints = Breakpoints(self._compiler) if feedback.is_collecting() else None
        self._ready_in = 0

    def check(self, case: Case) -> Finding | None:
        if self._ready_in != os.getpid():
            # Signal handlers do not survive the start of an executor. LLVM's go first: it takes SIGTRAP too.
            self._ready_in = os.getpid()
            self._name_passes()
            self.forget_blocks()
        finding = self._compile_and_run(case)
        if self._breakpoints:
            feedback.numbered_features(self._breakpoints.take_hits())
        if finding:
            blame(finding, case, self)
        return finding

    def forget_blocks(self) -> None:
        if self._breakpoints:
            self._breakpoints.arm()

    def optimize(self, case: Case, limit: int) -> tuple[str, str]:
        def optimized() -> str:
            with module_for(case.ir, case.machine) as module:
                return str(module)

        return _with_limit(limit, optimized)

    def is_miscompiled(self, case: Case, limit: int) -> tuple[bool, str]:
        answer, log = _with_limit(limit, lambda: "wrong" if self._compile_and_run(case) else "")
        return bool(answer), log

    def _compile_and_run(self, case: Case) -> Finding | None:
        image = self._compiler.compile(case.ir, case.machine)
        address = None if host_lacks(case.machine.name) else self._code.load(image)
        return case.check(self._call_compiled_code(address, case)) if address else None

    def _call_compiled_code(self, address: int, case: Case) -> Memory:
        initial, entry = case.memory(), _ENTRY(address)
        memory: Memory = np.ndarray(initial.shape, np.uint8, self._data.bytes)
        memory[:] = initial
        for row in range(self._data.address, self._data.address + memory.size, memory.shape[1]):
            entry(row, row + case.output_offset)
        return memory


def _with_limit(limit: int, work: Callable[[], str]) -> tuple[str, str]:
    """The result, empty if LLVM died, and what LLVM printed. In a child, since its options are global."""
    with tempfile.TemporaryFile(buffering=0) as result, tempfile.TemporaryFile(buffering=0) as log:

        def in_child() -> None:
            os.dup2(log.fileno(), 2)
            set_option(limit_flag(limit))
            result.write(work().encode())

        os.waitpid(process.fork(in_child), 0)
        result.seek(0)
        log.seek(0)
        return result.read().decode(), log.read().decode(errors="replace")
