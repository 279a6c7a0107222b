"""The programs of an installed LLVM, and what it takes to run their output without a C library."""

from __future__ import annotations

import platform
import shutil
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from covfuzz.errors import UsageError
from covfuzz.targets.llvm.tools import ask, beside, find_program, version_of
from covfuzz.targets.shuffle.machines import AARCH64, CPUS, RISCV, X86, Machine, cpus_of, host_lacks

_OLDEST = 14
# For each architecture: the instruction, its registers, and the numbers of read, write and exit.
_SYSTEM_CALLS = {
    X86: ("syscall", "={rax},{rax},{rdi},{rsi},{rdx},~{rcx},~{r11}", 0, 1, 60),
    AARCH64: ("svc #0", "={x0},{x8},{x0},{x1},{x2}", 63, 64, 93),
    RISCV: ("ecall", "={x10},{x17},{x10},{x11},{x12}", 63, 64, 93),
}
_QEMU_CPUS = {AARCH64: "max", RISCV: "rv64,v=true,vlen=128,vext_spec=v1.0"}


def emulator(architecture: str) -> list[str]:
    """What goes before a program to run it."""
    return [f"qemu-{architecture}", "-cpu", _QEMU_CPUS[architecture]] if architecture in _QEMU_CPUS else []


def freestanding_start(architecture: str) -> str:
    """IR for `read`, `write`, and a `_start` that exits with the result of `main`."""
    instruction, registers, read, write, leave = _SYSTEM_CALLS[architecture]
    call = f'call i64 asm sideeffect "{instruction}", "{registers},~{{memory}}"'
    transfers = "".join(
        f"define i64 @{name}(i32 %file, ptr %data, i64 %size) nounwind {{\n"
        f"  %wide = zext i32 %file to i64\n"
        f"  %result = {call}(i64 {number}, i64 %wide, ptr %data, i64 %size)\n"
        f"  ret i64 %result\n}}\n\n"
        for name, number in (("read", read), ("write", write))
    )
    return (
        f'{transfers}define void @_start() nounwind "stackrealign" {{\n'
        f"  %status = call i32 @main()\n"
        f"  %wide = zext i32 %status to i64\n"
        f"  {call}(i64 {leave}, i64 %wide, i64 0, i64 0)\n"
        f"  unreachable\n}}\n"
    )


@dataclass(frozen=True)
class Toolchain:
    llc: str

    @classmethod
    def find(cls, llc: str | None) -> Toolchain:
        path = shutil.which(llc or find_program("llc") or "llc")
        if not path:
            raise UsageError(
                f"cannot run {llc or 'llc'}: install LLVM (llvm-22 on Debian) or give --llc PATH"
            )
        return cls(str(Path(path).absolute()))

    @cached_property
    def version(self) -> str:
        return version_of(self.llc, "llc", _OLDEST)

    @property
    def flags(self) -> list[str]:
        """For both `opt` and `llc`."""
        return ["-opaque-pointers"] if self.version.startswith("14.") else []

    @cached_property
    def opt(self) -> str | None:
        """The one from the same build."""
        return beside(self.llc, "llc", "opt")

    def known_cpus(self, architecture: str) -> list[str]:
        machines = [Machine(name, 0, optimizes=False) for name in cpus_of(architecture)]
        listing = ask(self.llc, f"-mtriple={machines[0].triple}", "-mcpu=help")
        return [machine.name for machine in machines if f" {machine.cpu.llvm_name} " in listing]


def linker(architecture: str) -> str | None:
    return find_program("ld.lld") or (shutil.which("ld") if architecture == platform.machine() else None)


@cache
def lacking_to_run(cpu: str) -> list[str]:
    """What keeps this host from linking and running the CPU's code, under qemu if need be."""
    architecture = CPUS[cpu].architecture
    if command := emulator(architecture):
        lacking = [] if shutil.which(command[0]) else [command[0]]
    else:
        lacking = list(host_lacks(cpu))
    return lacking + ([] if linker(architecture) else ["ld.lld"])
