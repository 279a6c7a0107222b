"""Puts the `shuffle` target together from its options."""

from __future__ import annotations

import hashlib
import platform
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from importlib import metadata
from typing import TYPE_CHECKING

from covfuzz.errors import UsageError
from covfuzz.grammar import Node
from covfuzz.target import Deferred, Finding, Rejected, Target
from covfuzz.targets import GRAMMARS
from covfuzz.targets.shuffle import crashes
from covfuzz.targets.shuffle.batches import Batches
from covfuzz.targets.shuffle.limits import Limits
from covfuzz.targets.shuffle.lowering import lower
from covfuzz.targets.shuffle.machines import AARCH64, CPUS, RISCV, X86, Machine, cpus_of, host_lacks
from covfuzz.targets.shuffle.repair import Wish
from covfuzz.targets.shuffle.reproducer import Tools, reproducer, self_checking
from covfuzz.targets.shuffle.toolchain import Toolchain, lacking_to_run
from covfuzz.targets.shuffle.traits import traits
from covfuzz.targets.shuffle.vectors import MAX_LANES, parse_element
from covfuzz.targets.shuffle.weights import size_for, weights_for

if TYPE_CHECKING:
    from covfuzz.targets.shuffle.in_process import InProcess

_BLOCK_SLOTS = 1 << 18
_INSTRUCTION_SLOTS = 1 << 16
_BATCH_SIZE = 256
_MOST_INPUTS = 256


def shuffle(
    llc: str | None = None,
    triple: str | None = None,
    cpu: tuple[str, ...] = (),
    type: str | None = None,
    num_elts: int | None = None,
    min_num_inputs: int = 1,
    max_num_inputs: int | None = None,
) -> Target:
    if num_elts is not None and not 1 <= num_elts <= MAX_LANES:
        raise UsageError(f"--num-elts must be from 1 to {MAX_LANES}")
    if (
        not 1
        <= min_num_inputs
        <= (_MOST_INPUTS if max_num_inputs is None else max_num_inputs)
        <= _MOST_INPUTS
    ):
        raise UsageError(f"give 1 <= --min-num-inputs <= --max-num-inputs <= {_MOST_INPUTS}")
    pinned = Wish(parse_element(type) if type else None, num_elts)
    cpus = _chosen_cpus(cpu, triple)
    limits = Limits(cpus, pinned=pinned, fewest_inputs=min_num_inputs, most_inputs=max_num_inputs)
    if llc or triple:
        return _with_llc(limits, Toolchain.find(llc), must_run=bool(triple))
    return _with_llvmlite(limits)


def _chosen_cpus(named: tuple[str, ...], triple: str | None) -> tuple[str, ...]:
    cpus = tuple(CPUS)
    if triple:
        cpus = tuple(cpus_of(triple.partition("-")[0].replace("arm64", AARCH64)))
        if not cpus:
            raise UsageError(f"unknown --triple {triple}: it must start with {X86}, {AARCH64} or {RISCV}")
    if unknown := [name for name in named if name not in cpus]:
        raise UsageError(f"unknown --cpu {unknown[0]}: choose from {', '.join(cpus)}")
    return tuple(named) or cpus


def _target(
    run: Callable[[Node], object],
    limits: Limits,
    lacking: Callable[[str], Sequence[str]],
    tools: Tools | None,
) -> Target:
    """All but the back end. Without `tools`, findings are of llvmlite."""

    def unpack(program: Node, finding: Finding | None) -> dict[str, str]:
        return reproducer(lower(program), finding, tools or _stock_tools(), in_llvmlite=tools is None)

    def cannot_show(program: Node, finding: Finding) -> str:
        name = Machine.of(program).name
        missing = ", ".join(lacking(name)) if finding.kind == "wrong-result" else ""
        return missing and f"this host cannot run code for {name}: it lacks {missing}"

    runnable = [name for name in limits.cpus if not lacking(name)]
    target = Target(
        GRAMMARS / "shuffle.lark",
        run=run,
        name="shuffle",
        extension="shuffle",
        takes_tree=True,
        reports_findings=True,
        weights=weights_for(limits, runnable),
        size=size_for(limits),
        repair=lambda program: limits.impose(target.language, program),
        traits=lambda program: traits(lower(program)),
        cannot_show=cannot_show,
        lower=lambda program: self_checking(lower(program)),
        lowered_extension="ll",
        unpack=unpack,
    )
    return target


class _Llvmlite:
    @cached_property
    def backend(self) -> InProcess:
        from covfuzz.targets.shuffle.in_process import InProcess

        return InProcess()

    def run(self, program: Node) -> None:
        if finding := self.backend.check(lower(program)):
            raise finding


def _with_llvmlite(limits: Limits) -> Target:
    llvmlite = _Llvmlite()
    target = _target(llvmlite.run, limits, host_lacks, None)
    target.compiler = lambda: f"LLVM {_llvmlite_version()} (llvmlite {metadata.version('llvmlite')})"
    target.prepare = lambda: llvmlite.backend
    target.forget_features = lambda: llvmlite.backend.forget_blocks()
    target.feature_slots = _BLOCK_SLOTS
    target.explain_death = crashes.explain_death
    return target


def _llvmlite_version() -> str:
    if (platform.system(), platform.machine()) != ("Linux", X86):
        raise UsageError("the llvmlite back end needs x86-64 Linux: use --llc")
    try:
        from llvmlite.binding import llvm_version_info
    except ImportError:
        raise UsageError("llvmlite is missing: pip install llvmlite, or use --llc") from None
    return ".".join(map(str, llvm_version_info))


def _stock_tools() -> Tools:
    major = _llvmlite_version().partition(".")[0]
    return Tools(f"llc-{major}", f"opt-{major}")


def _with_llc(limits: Limits, toolchain: Toolchain, must_run: bool) -> Target:
    compiler = f"LLVM {toolchain.version} (llc)"
    known = [name for architecture in (X86, AARCH64, RISCV) for name in toolchain.known_cpus(architecture)]
    cpus = tuple(name for name in limits.cpus if name in known)
    if not cpus:
        raise UsageError(f"{toolchain.llc} cannot compile for {limits.cpus[0]}: build it with that target")
    if must_run and all(map(lacking_to_run, cpus)):
        raise UsageError(f"this host lacks {', '.join(lacking_to_run(cpus[0]))}: install lld and qemu-user")

    def run(program: Node) -> Deferred:
        case = lower(program)
        if case.machine.name not in known:
            raise Rejected(f"{toolchain.llc} does not know the CPU {case.machine.name}")
        if case.machine.optimizes and not toolchain.opt:
            raise Rejected(f"there is no opt beside {toolchain.llc}")
        return Deferred(case, hashlib.sha256(f"{case.machine} {case.ir}".encode()).digest())

    target = _target(
        run,
        replace(limits, cpus=cpus, may_optimize=bool(toolchain.opt)),
        lacking_to_run,
        Tools(toolchain.llc, toolchain.opt or "opt", tuple(toolchain.flags)),
    )
    target.compiler = lambda: compiler
    target.check_batch, target.batch_size = Batches(toolchain, target.timeout).check, _BATCH_SIZE
    target.feature_slots = _INSTRUCTION_SLOTS
    return target
