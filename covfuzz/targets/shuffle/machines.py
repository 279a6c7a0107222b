"""The CPUs that a program can name, and what it takes to compile and run for each."""

import platform
from functools import cache
from pathlib import Path
from typing import NamedTuple

from covfuzz.grammar import Node

X86, AARCH64, RISCV = "x86_64", "aarch64", "riscv64"


class Cpu(NamedTuple):
    architecture: str
    llvm_name: str
    host_flags: str = ""
    """Those of /proc/cpuinfo that its code may need."""
    features: str = ""


_SSE4 = "ssse3 sse4_1 sse4_2 popcnt"
_AVX = f"{_SSE4} avx"
_AVX2 = f"{_AVX} avx2 bmi1 bmi2 abm f16c fma movbe"
_AVX512 = f"{_AVX2} avx512f avx512cd avx512bw avx512dq avx512vl"
_ICELAKE = f"{_AVX512} avx512vbmi avx512_vbmi2 avx512ifma avx512_bitalg avx512_vpopcntdq avx512_vnni gfni"
_X86_FLAGS = {
    "x86-64": "sse2",
    "core2": "ssse3",
    "nehalem": _SSE4,
    "sandybridge": _AVX,
    "btver2": f"{_AVX} sse4a bmi1 abm f16c movbe",
    "bdver2": f"{_AVX} sse4a bmi1 abm f16c fma fma4 xop tbm",
    "haswell": _AVX2,
    "znver3": f"{_AVX2} sse4a",
    "alderlake": f"{_AVX2} gfni avx_vnni",
    "knl": f"{_AVX2} avx512f avx512cd",
    "skylake-avx512": _AVX512,
    "icelake-server": _ICELAKE,
    "znver5": f"{_ICELAKE} sse4a avx512_bf16 avx_vnni",
    "sapphirerapids": f"{_ICELAKE} avx512_bf16 avx512_fp16 avx_vnni",
}
CPUS = {name: Cpu(X86, name, flags) for name, flags in _X86_FLAGS.items()} | {
    "cortex-a53": Cpu(AARCH64, "cortex-a53"),
    "neoverse-n2": Cpu(AARCH64, "neoverse-n2"),
    "rv64gcv": Cpu(RISCV, "generic-rv64", features="+m,+a,+f,+d,+c,+v"),
}


class Machine(NamedTuple):
    """A program's `cpu` line."""

    name: str
    level: int
    optimizes: bool
    """Whether the middle end runs first."""

    @classmethod
    def of(cls, program: Node) -> "Machine":
        cpu, level, optimizer = program.children[0].children
        return cls(cpu.kind, int(level.kind[1]), optimizer.kind == "opt+llc")

    def __str__(self) -> str:
        return f"{self.name} -O{self.level}" + " after opt" * self.optimizes

    @property
    def cpu(self) -> Cpu:
        return CPUS[self.name]

    @property
    def triple(self) -> str:
        return f"{self.cpu.architecture}-unknown-linux-gnu"

    @property
    def target_flags(self) -> list[str]:
        """For both `opt` and `llc`."""
        features = [f"-mattr={self.cpu.features}"] if self.cpu.features else []
        return [f"-mtriple={self.triple}", f"-mcpu={self.cpu.llvm_name}", *features]

    @property
    def llc_flags(self) -> list[str]:
        return [*self.target_flags, f"-O{self.level}", "-relocation-model=pic"]

    @property
    def baseline(self) -> "Machine":
        """The plainest way to compile for this architecture."""
        return Machine(cpus_of(self.cpu.architecture)[0], 0, optimizes=False)


def cpus_of(architecture: str) -> list[str]:
    return [name for name, cpu in CPUS.items() if cpu.architecture == architecture]


@cache
def host_lacks(name: str) -> tuple[str, ...]:
    """What keeps this host from running the CPU's code itself."""
    cpu = CPUS[name]
    if cpu.architecture != X86 or platform.machine() != X86:
        return (f"a way to run {cpu.architecture} code",)
    return tuple(flag for flag in cpu.host_flags.split() if flag not in _host_flags())


@cache
def _host_flags() -> frozenset[str]:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return frozenset(next((line for line in lines if line.startswith("flags")), "").split())
