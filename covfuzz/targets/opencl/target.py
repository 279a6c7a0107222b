"""Puts the `opencl` target together from its options."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

from covfuzz.grammar import Node
from covfuzz.target import Finding, Target
from covfuzz.targets import GRAMMARS
from covfuzz.targets.opencl import driver, platforms
from covfuzz.targets.opencl.language.case import lower
from covfuzz.targets.opencl.language.repair import repair
from covfuzz.targets.opencl.language.shortcuts import shortcuts
from covfuzz.targets.opencl.language.traits import traits
from covfuzz.targets.opencl.language.weights import SIZE, WEIGHTS
from covfuzz.targets.opencl.own.sizes import read_sizes

if TYPE_CHECKING:
    from covfuzz.targets.opencl.checker import Checker

_BATCH_SIZE = 16
_FEATURE_SLOTS = 1 << 15


def opencl(
    platform: tuple[str, ...] = (),
    device: tuple[str, ...] = (),
    gsize: str | None = None,
    lsize: str | None = None,
    buffer_size: int | None = None,
) -> Target:
    def devices() -> tuple[platforms.Device, ...]:
        return platforms.chosen(platform, device)

    @cache
    def checker() -> Checker:
        chosen = devices()
        from covfuzz.targets.opencl.checker import Checker

        return Checker(chosen)

    def unpack(program: Node, finding: Finding | None) -> dict[str, str]:
        return driver.files(*lower(program), finding, devices()[0])

    def cannot_show(program: Node, finding: Finding) -> str:
        blamed = [each for each in devices() if each.label == finding.culprit]
        return blamed[0].lacks(lower(program).launch) if blamed else f"this host lacks {finding.culprit}"

    def own_kernels() -> Target:
        sizes = read_sizes(gsize, lsize, buffer_size)
        devices()
        from covfuzz.targets.opencl.own.target import own_kernels

        return own_kernels(target, devices, sizes)

    target: Target = Target(
        GRAMMARS / "opencl.lark",
        run=lambda program: checker().run(program),
        name="opencl",
        extension="opencl",
        takes_tree=True,
        compiler=lambda: ", ".join(each.version for each in devices()),
        prepare=checker,
        reports_findings=True,
        own_files={"cl": own_kernels},
        weights=WEIGHTS,
        size=SIZE,
        repair=lambda program: repair(target.language, program),
        explore=lambda program: checker().run(program, is_exploring=True),
        recheck=lambda program, finding: checker().recheck(program, finding),
        shortcuts=lambda program, finding: shortcuts(target.language, program),
        feature_slots=_FEATURE_SLOTS,
        check_batch=lambda works: checker().check_batch(works),
        batch_size=_BATCH_SIZE,
        traits=traits,
        cannot_show=cannot_show,
        lower=lambda program: lower(program).launch.source,
        lowered_extension="cl",
        unpack=unpack,
    )
    return target
