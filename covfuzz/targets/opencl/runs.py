"""What came of one kernel on one device, with one setting."""

import re
from dataclasses import dataclass, field

from covfuzz.target import Kind
from covfuzz.targets.opencl.launch import Buffers
from covfuzz.targets.opencl.platforms import Device


@dataclass(frozen=True)
class Fault:
    """Why a run has no result."""

    kind: Kind
    summary: str
    site: str = ""
    """Empty if nothing but the kernel tells this fault from others."""
    log: str = ""

    @classmethod
    def of(cls, kind: Kind, message: str, log: str) -> "Fault":
        """For a message that names the fault. The names and numbers that the kernel puts in it do not."""
        site = re.sub(r"'[^']*'|\.(v\d+)?[if]\d+\b|\btest\w*|0x\w+|\b\d+\b", "", message)
        return cls(kind, message, " ".join(site.split()), log.strip())


@dataclass(frozen=True)
class Run:
    device: Device
    is_optimized: bool
    result: Buffers | Fault
    undefined: str = ""
    """The undefined behaviour that Oclgrind reported."""
    executed: dict[str, int] = field(default_factory=dict)
    """Oclgrind's count of each instruction."""

    def __str__(self) -> str:
        return f"{self.device.label} with optimizations {'on' if self.is_optimized else 'off'}"
