"""A lasting process for each device. A runtime that dies or spoils memory there takes no other with it."""

import re
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from covfuzz.execution.executor import Executor, Limits
from covfuzz.execution.serving import restart_clock
from covfuzz.grammar import Grammar
from covfuzz.target import HarnessError, Outcome, Target
from covfuzz.targets.llvm import messages
from covfuzz.targets.opencl import oclgrind, runtime
from covfuzz.targets.opencl.language.source import KERNEL
from covfuzz.targets.opencl.launch import OPTIONS, Launch
from covfuzz.targets.opencl.platforms import Device
from covfuzz.targets.opencl.runs import Fault, Run

_UNLIMITED_MB = 1 << 30
"""A GPU's driver reserves terabytes of address space."""
_MOST_BUILDS = 1000
"""Then the process is replaced, which frees what the runtime has leaked and deletes its caches."""
_OUTER_PATIENCE = 10_000
"""In timeouts. A device's process is timed by itself, and the executor inherits all its time when it ends."""
_ENVIRONMENT = {
    "OCLGRIND_NUM_THREADS": "1",
    "OCLGRIND_DATA_RACES": "1",
    "OCLGRIND_INST_COUNTS": "1",
    "OCLGRIND_MAX_ERRORS": "4",
    "OCLGRIND_QUICK": "0",
    "OCLGRIND_UNINITIALIZED": "0",
    "POCL_MAX_PTHREAD_COUNT": "1",
    "POCL_CPU_MAX_CU_COUNT": "1",
    "POCL_KERNEL_CACHE": "0",
    "LC_ALL": "C",
}
_CACHES = ("XDG_CACHE_HOME", "POCL_CACHE_DIR", "CUDA_CACHE_PATH")
_OWN_NAMES = re.compile(rf"\b{KERNEL}(?=\b|_)")


@cache
def _stand_in() -> Target:
    """An executor needs a target, though these only make calls."""
    return Target(Grammar('start: "call"'), run=str, name="the device", reports_findings=True)


def host(library: str | None, is_cpu: bool) -> Executor:
    """A process that is set up for OpenCL, under the limits of the executor that asks for it."""
    limits = Executor.serving_limits or Limits()
    limits = limits if is_cpu else replace(limits, memory_mb=_UNLIMITED_MB)
    executor = Executor(_stand_in(), limits, Path(tempfile.gettempdir()))
    variables = _ENVIRONMENT | dict.fromkeys(_CACHES, str(executor.scratch))
    executor.call(runtime.set_environment, variables | ({"OCL_ICD_VENDORS": library} if library else {}))
    return executor


class Failed(Exception):
    def __init__(self, fault: Fault) -> None:
        self.fault = fault


class DeviceProcess:
    """It starts when it is first needed, which is after the executor's fork."""

    def __init__(self, device: Device, variables: dict[str, str] | None = None) -> None:
        self.device, self._variables = device, variables or {}
        self._executor: Executor | None = None
        self._builds = 0
        self.printed: dict[str, str] = {}

    def close(self) -> None:
        if self._executor:
            restart_clock(_OUTER_PATIENCE)
            self._executor.__exit__()
        self._executor, self._builds = None, 0

    def call(self, doing: str, function: Callable[..., Any], *arguments: Any) -> Any:
        """A function of `runtime`. Raises `Failed` if the device gives no result."""
        restart_clock(_OUTER_PATIENCE)
        executor = self._executor or self._open()
        result = executor.call(function, *arguments)
        self.printed = executor.output()
        if fault := self._fault(doing, result):
            if fault.kind != "build-error":
                self.close()
            raise Failed(fault)
        return result

    def build(self, source: str | bytes, options: str) -> None:
        if self._builds >= _MOST_BUILDS:
            self.close()
        self._builds += 1
        self.call("building", runtime.build, source, options)

    def run(self, launch: Launch, is_optimized: bool) -> Run:
        """Runtimes also die of what earlier kernels left behind, so a death counts only in a new process."""
        is_used = self._builds > 0
        try:
            self.build(launch.source, OPTIONS[is_optimized])
            return self.run_built(launch, launch.kernel, is_optimized)
        except Failed as failure:
            if is_used and failure.fault.kind == "crash" and not oclgrind.fatal_error(failure.fault.log):
                return self.run(launch, is_optimized)
            return Run(self.device, is_optimized, failure.fault)

    def run_built(self, launch: Launch, name: str, is_optimized: bool) -> Run:
        outputs = self.call("running", runtime.run, launch, name)
        if not self.device.is_oclgrind:
            return Run(self.device, is_optimized, outputs)
        undefined = oclgrind.undefined_behaviour(self.printed["stderr.txt"])
        if undefined:
            # It reports only so many errors in its life.
            self.close()
        if not (executed := oclgrind.executed(self.printed["stdout.txt"])):
            raise HarnessError("Oclgrind counted no instruction, so its reports may be lost too")
        return Run(self.device, is_optimized, outputs, undefined, executed)

    def run_batch(self, launches: Sequence[Launch], is_optimized: bool) -> list[Run | None]:
        """Generated kernels as one program, since a build has a high fixed cost. Run alone what gets None."""
        runs: list[Run | None] = []
        names = [f"{KERNEL}{number}" for number in range(len(launches))]
        sources = (_OWN_NAMES.sub(name, launch.source) for name, launch in zip(names, launches, strict=True))
        try:
            self.build("".join(sources), OPTIONS[is_optimized])
        except Failed:
            return [None] * len(launches)
        for name, launch in zip(names, launches, strict=True):
            try:
                runs.append(self.run_built(launch, name, is_optimized))
            except Failed:
                rest = launches[len(runs) + 1 :]
                return [*runs, None, *(self.run_batch(rest, is_optimized) if rest else ())]
        return runs

    def _open(self) -> Executor:
        executor = host(self.device.library, self.device.description.is_cpu)
        executor.call(runtime.set_environment, self._variables)
        if failure := executor.call(runtime.open_device, self.device.description.number):
            executor.__exit__()
            raise HarnessError(f"cannot open {self.device.label}: {failure.summary}")
        if self.device.is_oclgrind:
            launch = oclgrind.warm_up()
            executor.call(runtime.build, launch.source, OPTIONS[False])
            executor.call(runtime.run, launch, launch.kernel)
        self._executor = executor
        return executor

    def _fault(self, doing: str, result: object) -> Fault | None:
        stderr = self.printed["stderr.txt"]
        log = messages.last_words(stderr)
        if message := oclgrind.fatal_error(stderr):
            return Fault.of("crash", message, log)
        if isinstance(result, runtime.Refusal):
            if doing == "building":
                error = re.search(r"error: (.*)", result.log)
                return Fault.of(
                    "build-error",
                    error[1] if error else result.message,
                    messages.last_words(result.log + log),
                )
            return Fault.of("crash", result.message, log)
        if not isinstance(result, Outcome):
            return None
        if not result.finding:
            self.close()
            raise HarnessError(result.message)
        if check := messages.failed_check(stderr):
            return Fault("crash", check, check, log)
        if error := re.search(r"LLVM ERROR: (.*)|what\(\): +(.*)", stderr):
            return Fault.of("crash", error[1] or error[2], log)
        cause = result.summary.partition(" (in ")[0].removeprefix("Timeout: ")
        return Fault(result.finding.kind, f"{cause} while {doing}", "", log)
