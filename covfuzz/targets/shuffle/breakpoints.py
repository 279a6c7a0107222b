"""Block coverage of the LLVM that llvmlite ships, which was built without instrumentation.

The first byte of every basic block becomes `int3`. A SIGTRAP handler logs the block, puts the byte back and
resumes. So a block costs one signal in the life of the process, and is reported only the first time.
"""

import ctypes
import io
import mmap
import re
import signal
from contextlib import suppress
from typing import Any

import capstone
import numpy as np
import platformdirs
from numpy.typing import NDArray

from covfuzz.errors import UsageError
from covfuzz.store.corpus import digest
from covfuzz.store.files import write_atomically
from covfuzz.targets.shuffle import library
from covfuzz.targets.shuffle.compiler import Compiler
from covfuzz.targets.shuffle.loader import Arena
from covfuzz.targets.shuffle.machines import Machine

# Mangled names. Other architectures are left out: a campaign should dwell on code that the host can run.
_WATCHED = (
    rb"(?!.*(AArch64|RISCV|AMDGPU|SITarget|R600|PPC|ARM|Hexagon|Hvx|Mips|SystemZ|NVPTX|LoongArch|WebAssembly"
    rb"|Sparc|VETarget|Lanai|XCore|MSP430|AVR|BPF|SelectionDAGBuilder|FastISel|TTIImpl|slpvectorizer))"
    rb".*(SelectionDAG|DAGCombiner|DAGTypeLegalizer|VectorLegalizer|SDValue|SDNode|X86(TargetLowering|Fixup)"
    rb"|Shuffle|(Insert|Extract)Element|VectorElts|VectorCombine|Interleaved)"
)
_INT3 = 0xCC
_SA_SIGINFO = 4
# 168 is the offset of RIP in Linux's ucontext_t. The log starts with the number of its entries.
_HANDLER = """
define void @entry(i32 %signal, ptr %info, ptr %context) nounwind {{
  %rip = getelementptr i8, ptr %context, i64 168
  %after = load i64, ptr %rip
  %site = sub i64 %after, 1
  %offset = sub i64 %site, {base}
  %is_ours = icmp ult i64 %offset, {size}
  br i1 %is_ours, label %resume, label %foreign
resume:
  store i64 %site, ptr %rip
  %original = getelementptr i8, ptr inttoptr (i64 {originals} to ptr), i64 %offset
  %byte = load i8, ptr %original
  %code = inttoptr i64 %site to ptr
  store i8 %byte, ptr %code
  %logged = load i64, ptr inttoptr (i64 {log} to ptr)
  %count = add i64 %logged, 1
  store i64 %count, ptr inttoptr (i64 {log} to ptr)
  %slot = getelementptr i64, ptr inttoptr (i64 {log} to ptr), i64 %count
  store i64 %offset, ptr %slot
  ret void
foreign:
  call void @llvm.trap()
  unreachable
}}
"""


class _SignalAction(ctypes.Structure):
    _fields_ = (
        ("handler", ctypes.c_void_p),
        ("mask", ctypes.c_byte * 128),
        ("flags", ctypes.c_int),
        ("restorer", ctypes.c_void_p),
    )


class Breakpoints:
    """Make it once; `arm` it in each process that is forked afterwards."""

    def __init__(self, compiler: Compiler) -> None:
        self.blocks = _cached_blocks()
        size = int(self.blocks[-1]) + 1
        self._code = np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(library.base()))
        # Code lies at the same offsets in the file as in memory.
        self._originals = np.memmap(library.PATH, np.uint8, "r")
        self._log = np.zeros(len(self.blocks) + 1, np.int64)
        source = _HANDLER.format(
            base=library.base(), size=size, originals=self._originals.ctypes.data, log=self._log.ctypes.data
        )
        self._arena = Arena(mmap.PAGESIZE)
        self._handler = self._arena.load(compiler.compile(source, Machine("x86-64", 2, False)))

    def arm(self) -> None:
        """Set every breakpoint, also those that were hit before."""
        libc = ctypes.CDLL(None)
        libc.sigaction(signal.SIGTRAP, ctypes.byref(_SignalAction(self._handler, flags=_SA_SIGINFO)), None)
        start = int(self.blocks[0]) // mmap.PAGESIZE * mmap.PAGESIZE
        address, size = ctypes.c_void_p(library.base() + start), ctypes.c_size_t(len(self._code) - start)
        if libc.mprotect(address, size, mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC):
            raise UsageError("this system forbids changes to loaded code: use --llc")
        self._code[self.blocks] = _INT3
        self._log[0] = 0

    def take_hits(self) -> list[int]:
        """The numbers of the blocks first reached since the last call."""
        count, self._log[0] = self._log[0], 0
        return list(self.blocks.searchsorted(self._log[1 : count + 1]).tolist())


def _cached_blocks() -> NDArray[np.int64]:
    stat = library.PATH.stat()
    key = digest(repr((library.PATH, stat.st_size, stat.st_mtime_ns, _WATCHED)), 16)
    path = platformdirs.user_cache_path("covfuzz") / f"llvm-blocks-{key}.npy"
    with suppress(OSError, ValueError, EOFError):
        return np.asarray(np.load(path))
    blocks = _find_blocks()
    np.save(content := io.BytesIO(), blocks)
    with suppress(OSError, UsageError):
        write_atomically(path, content.getvalue())
    return blocks


def _find_blocks() -> NDArray[np.int64]:
    """Where the watched functions begin, where they jump to, and where they go on after a branch."""
    code, is_watched = library.PATH.read_bytes(), re.compile(_WATCHED).match
    disassembler: Any = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
    blocks: set[int] = set()
    for start, size in {(f.value, f.size) for f in library.functions() if is_watched(f.name)}:
        instructions, leaders = set(), {start}
        for address, length, mnemonic, operand in disassembler.disasm_lite(code[start : start + size], start):
            instructions.add(address)
            if mnemonic[0] == "j":
                leaders.add(address + length)
                if operand.startswith("0x"):
                    leaders.add(int(operand, 16))
        blocks |= {leader for leader in leaders & instructions if code[leader] != _INT3}
    return np.array(sorted(blocks), np.int64)
