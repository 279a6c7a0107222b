"""Two ways to run passes: IREE's MLIR in this process, and an `mlir-opt` on many modules at a time."""

from __future__ import annotations

import re
import shutil
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from covfuzz.errors import UsageError
from covfuzz.execution.process import signal_name
from covfuzz.target import Finding, HarnessError
from covfuzz.targets.llvm.messages import failed_check, last_words
from covfuzz.targets.llvm.tools import run_compiler, version_of

PASS = "one-shot-bufferize"
_OLDEST = 20
_DISTRIBUTION = "iree-base-compiler"
_SPLIT = "// -----\n"
_DIAGNOSTIC = re.compile(
    r"^(?:within split at <stdin>:(\d+) offset :\d+|<stdin>:(\d+)):\d+: (error: .*)", re.M
)
_FATAL = re.compile(r"LLVM ERROR: (.*)")


class Job(NamedTuple):
    module: str
    options: str | None
    """Of the pass. With None, the module is only read."""
    verifies: bool = True

    @property
    def pipeline(self) -> str:
        return pipeline_for(self.options) if self.options is not None else "builtin.module()"


class Result(NamedTuple):
    output: str
    """In the generic form. Empty after an error."""
    error: str = ""
    line: int = 0
    """Of the error in the module, where that is known."""


class Backend(Protocol):
    def apply(self, jobs: Sequence[Job]) -> list[Result]: ...


def pipeline_for(options: str) -> str:
    return f"builtin.module({PASS}{{{options}}})"


class Iree:
    """A crash of the pass ends this process."""

    def describe(self) -> str:
        try:
            return f"MLIR of {_DISTRIBUTION} {metadata.version(_DISTRIBUTION)}"
        except metadata.PackageNotFoundError:
            raise UsageError(
                f"{_DISTRIBUTION} is missing: pip install 'covfuzz[bufferize]', or use --mlir-opt PATH"
            ) from None

    @cached_property
    def tool(self) -> Tool:
        """The same MLIR as a program."""
        self.describe()
        from iree.compiler.tools.binaries import find_tool

        return Tool(find_tool("iree-opt"))

    @cached_property
    def context(self) -> Any:
        from iree.compiler import ir

        context = ir.Context()
        # Threads do not survive the fork that makes an executor.
        context.enable_multithreading(False)
        return context

    def apply(self, jobs: Sequence[Job]) -> list[Result]:
        from iree.compiler.ir import MLIRError, Module
        from iree.compiler.passmanager import PassManager

        results = []
        for job in jobs:
            passes = PassManager.parse(job.pipeline, self.context)
            passes.enable_verifier(job.verifies)
            try:
                module = Module.parse(job.module, self.context).operation
                passes.run(module)
            except MLIRError as error:
                results.append(Result("", next((d.message for d in error.error_diagnostics), error.message)))
            else:
                results.append(Result(module.get_asm(print_generic_op_form=True, use_local_scope=True)))
        return results


@dataclass(frozen=True)
class Tool:
    path: str
    flags: tuple[str, ...] = ()
    seconds: float = 10.0

    @classmethod
    def find(cls, name: str) -> Tool:
        if path := shutil.which(name):
            return cls(str(Path(path).absolute()))
        raise UsageError(f"cannot run {name}: give --mlir-opt the path of an mlir-opt")

    @cached_property
    def version(self) -> str:
        return version_of(self.path, "mlir-opt", _OLDEST)

    def describe(self) -> str:
        return f"MLIR {self.version} (mlir-opt)"

    def apply(self, jobs: Sequence[Job]) -> list[Result]:
        """Raises the `Finding` if the tool dies: any of the jobs may be the cause."""
        if not jobs:
            return []
        splits = [_with_own_pipeline(job) for job in jobs]
        command = [
            self.path,
            *self.flags,
            "--split-input-file",
            "--run-reproducer",
            "--mlir-disable-threading",
        ]
        command += ["--mlir-print-op-generic", "--mlir-print-local-scope"]
        ran = run_compiler(command, _SPLIT.join(splits), self.seconds + len(jobs) / 10, PASS)
        stderr = ran.stderr.decode(errors="replace")
        if ran.returncode < 0 or "Stack dump" in stderr or _FATAL.search(stderr):
            raise crash(stderr, signal_name(ran.returncode) if ran.returncode < 0 else "an error")
        outputs = re.split(f"(?m)^{_SPLIT}", ran.stdout.decode(errors="replace"))
        if len(outputs) != len(jobs):
            raise HarnessError(f"{self.path} gives {len(outputs)} outputs for {len(jobs)} modules: {stderr}")
        starts = [0, *accumulate(split.count("\n") + 1 for split in splits)]
        errors: dict[int, Result] = {}
        for split, line, message in _DIAGNOSTIC.findall(stderr):
            number = bisect(starts, int(split or line)) - 1
            errors.setdefault(number, Result("", message[7:], int(line) - starts[number] if line else 0))
        unplaced = Result("", _DIAGNOSTIC.sub("", stderr).strip().partition("\n")[0])
        return [Result(text) if text.strip() else errors.get(n, unplaced) for n, text in enumerate(outputs)]


def _with_own_pipeline(job: Job) -> str:
    """As in the reproducers that MLIR writes itself. So one process serves any number of seeds."""
    settings = (
        f'pipeline: "{job.pipeline}", disable_threading: true, verify_each: {str(job.verifies).lower()}'
    )
    return f"{job.module}\n{{-# external_resources: {{ mlir_reproducer: {{ {settings} }} }} #-}}\n"


def crash(stderr: str, cause: str) -> Finding:
    fatal = _FATAL.search(stderr)
    site = failed_check(stderr) or (fatal[1] if fatal else "")
    return Finding("crash", PASS, site or f"the pass dies of {cause}", site, last_words(stderr))


def explain_death(stderr: str) -> Finding | None:
    """Python's fault handler tells whether the process died within `Iree.apply`."""
    death = re.search(r'Fatal Python error: (.*)\n(?:.*\n)*.*backends\.py", line \d+ in apply', stderr)
    return death and crash(stderr, "SIGABRT" if death[1] == "Aborted" else "SIGSEGV")
