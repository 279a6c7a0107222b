"""Which OpenCL devices there are, and which of them the user chose."""

from __future__ import annotations

import importlib.util
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from covfuzz.errors import UsageError
from covfuzz.target import Outcome
from covfuzz.targets.opencl import oclgrind
from covfuzz.targets.opencl.launch import Launch

if TYPE_CHECKING:
    from covfuzz.targets.opencl.runtime import Description

_SHORT_NAMES = {"Portable Computing Language": "PoCL"}


@dataclass(frozen=True)
class Device:
    description: Description
    label: str
    """What findings blame: the platform, and the device too if the platform has several."""
    library: str | None = None
    """The ICD, if the loader does not find it by itself."""

    @property
    def is_oclgrind(self) -> bool:
        return self.description.platform == oclgrind.NAME

    @property
    def version(self) -> str:
        about = self.description
        return (
            about.version if self.is_oclgrind else f"{_short(about.platform)} {about.version} ({about.name})"
        )

    def lacks(self, launch: Launch) -> str:
        """Why it need not run that, if it need not."""
        about = self.description
        if "double" in launch.source and not about.has_double:
            return f"{self.label} has no double"
        is_too_long = any(size > most for size, most in zip(launch.lsize, about.largest_extent, strict=False))
        if is_too_long or launch.group_size > about.largest_group:
            return f"{self.label} has no work-groups of that size"
        return ""


def _short(platform: str) -> str:
    return _SHORT_NAMES.get(platform, platform)


@cache
def installed() -> tuple[Device, ...]:
    """Oclgrind comes first."""
    if not importlib.util.find_spec("pyopencl"):
        raise UsageError(
            "pyopencl is missing: pip install 'covfuzz[opencl]', or run `make fuzz TARGET=opencl`"
        )
    found: list[tuple[Description, str | None]] = [(about, None) for about in _described(None)]
    library = oclgrind.library()
    if library and all(about.platform != oclgrind.NAME for about, _ in found):
        found += [(about, library) for about in _described(library)]
    if not found:
        raise UsageError(
            "there is no OpenCL platform: apt install oclgrind pocl-opencl-icd ocl-icd-opencl-dev"
        )
    devices: dict[str, Device] = {}
    for about, library in sorted(found, key=lambda pair: pair[0].platform != oclgrind.NAME):
        siblings = {(other.name, other.version) for other, _ in found if other.platform == about.platform}
        label = _short(about.platform) + f" {about.version} ({about.name})" * (len(siblings) > 1)
        # Two devices of one model have the same compiler.
        devices.setdefault(label, Device(about, label, library))
    return tuple(devices.values())


def _described(library: str | None) -> list[Description]:
    """In a child, since a runtime does not survive a fork."""
    from covfuzz.targets.opencl import processes, runtime

    with processes.host(library, is_cpu=False) as executor:
        found: list[Description] | Outcome = executor.call(runtime.describe_devices)
    if isinstance(found, Outcome):
        raise UsageError(
            f"cannot list the OpenCL devices ({found.summary}): "
            "set OCL_ICD_VENDORS to the .icd file of one that works"
        )
    return found


def chosen(platforms: Sequence[str], names: Sequence[str]) -> tuple[Device, ...]:
    """By parts of their names, in either case, or by their numbers in the list of all."""
    devices = installed()
    offered = list(dict.fromkeys(device.description.platform for device in devices))
    if picked := {name for text in platforms for name in _matching("--platform", text, offered)}:
        devices = tuple(device for device in devices if device.description.platform in picked)
    offered = [device.description.name for device in devices]
    if picked := {name for text in names for name in _matching("--device", text, offered)}:
        devices = tuple(device for device in devices if device.description.name in picked)
    return devices


def _matching(option: str, text: str, names: Sequence[str]) -> list[str]:
    matches = [name for number, name in enumerate(names) if text == str(number)] or [
        name for name in names if not text.isdecimal() and text.lower() in f"{name} {_short(name)}".lower()
    ]
    if not matches:
        choices = ", ".join(f"{number} ({_short(name)})" for number, name in enumerate(names))
        raise UsageError(f"unknown {option} {text}: choose from {choices}")
    return matches
