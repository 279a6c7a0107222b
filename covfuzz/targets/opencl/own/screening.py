"""Asks Oclgrind what a file's kernels take, and whether they have a result at all."""

import re
from collections.abc import Iterable
from contextlib import closing, suppress
from typing import NamedTuple

from covfuzz.target import Rejected
from covfuzz.targets.opencl import oclgrind, runtime
from covfuzz.targets.opencl.launch import OPTIONS, Launch
from covfuzz.targets.opencl.own import arithmetic
from covfuzz.targets.opencl.own.arguments import launch_of
from covfuzz.targets.opencl.own.sizes import Sizes
from covfuzz.targets.opencl.processes import DeviceProcess, Failed
from covfuzz.targets.opencl.runs import Fault

_INEXACT = ("fmul", "fdiv", "frem", "llvm.fmuladd", "fptosi", "fptoui")
_EXACT = {"fabs", "floor", "ceil", "trunc", "rint", "round", "fma", "select", "shuffle", "shuffle2"}


class Screened(NamedTuple):
    executed: dict[str, int]
    remarks: list[str]
    """The checks that could not be made."""


def launches(processes: Iterable[DeviceProcess], source: str, sizes: Sizes) -> list[Launch]:
    """One for each kernel, as the first device that builds the file describes it."""
    faults: list[Fault] = []
    for process in processes:
        try:
            process.build(source, f"{OPTIONS[False]} -cl-kernel-arg-info")
            kernels = process.call("building", runtime.parameters)
        except Failed as failure:
            faults.append(failure.fault)
            continue
        if not kernels:
            raise Rejected("the file has no kernel")
        return [launch_of(source, name, parameters, sizes) for name, parameters in kernels.items()]
    place = re.search(r":(\d+):\d+: (?:fatal )?error|error: .*?:(\d+):\d+:", faults[0].log)
    raise Rejected(
        f"no platform builds it: {faults[0].summary}" + (f", at line {place[1] or place[2]}" if place else "")
    )


def screen(simulator: DeviceProcess, launch: Launch) -> Screened:
    """Raises `Rejected` for undefined behaviour."""
    if lack := simulator.device.lacks(launch):
        raise Rejected(f"--lsize is too large: {lack}")
    remarks: list[str] = []
    run = simulator.run(launch, is_optimized=False)
    _reject(run.undefined, launch)
    if isinstance(run.result, Fault) and run.result.kind == "hang":
        raise Rejected(
            f"{launch.kernel} may never end: {run.result.summary} on Oclgrind; --timeout allows more"
        )
    with closing(DeviceProcess(simulator.device, oclgrind.UNINITIALIZED)) as process:
        strict = process.run(launch, is_optimized=False)
    doubt = " (Oclgrind may be wrong: it misjudges shuffles and swizzles)"
    has_shuffles = any("shuffle" in name for name in run.executed)
    _reject(strict.undefined and strict.undefined + doubt * has_shuffles, launch)
    if isinstance(strict.result, Fault):
        remarks.append("Oclgrind could not look for uninitialized values")
    fault = arithmetic_fault(simulator, launch)
    _reject(fault or "", launch)
    if fault is None:
        remarks.append("Oclgrind could not look for signed overflow")
    return Screened(run.executed, remarks)


def _reject(report: str, launch: Launch) -> None:
    if report:
        hint = "; --buffer-size lengthens the buffers" * (report.startswith("Invalid") and "global" in report)
        raise Rejected(f"undefined behaviour in {launch.kernel}: {report}{hint}")


def arithmetic_fault(simulator: DeviceProcess, launch: Launch) -> str | None:
    with suppress(Failed):
        simulator.build(launch.source, OPTIONS[False])
        bitcode = simulator.call("building", runtime.binary)
        if checked := simulator.call("building", arithmetic.checked_binary, bitcode):
            simulator.build(checked, "")
            simulator.run_built(launch, launch.kernel, is_optimized=False)
            return arithmetic.first_fault(simulator.printed["stderr.txt"])
    return None


def latitude(executed: Iterable[str]) -> str:
    """What the kernel ran that lets devices give different results, if anything."""
    for name in executed:
        function, element, _ = oclgrind.demangle(name) or (name, "", 1)
        is_exact = function in _EXACT or "_sat" in function or function.startswith("is")
        if function.startswith(_INEXACT) or (element in ("float", "double") and not is_exact):
            return "floating point, whose rounding may differ"
        if function.startswith("atom"):
            return "atomics, whose order may differ"
        if function in ("mul24", "mad24", "ptrtoint"):
            return f"{function}, whose result may depend on the device"
    return ""
