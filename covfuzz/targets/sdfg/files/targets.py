"""The `load` target, and those that stand in for the other DaCe targets on files."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from covfuzz.target import Target
from covfuzz.targets.sdfg import versions
from covfuzz.targets.sdfg.files import case, mutation, reduction, syntax
from covfuzz.targets.sdfg.lazily import later

EXTENSIONS = ("sdfg", "sdfgz")


def load() -> Target:
    # The graph's own methods and its properties are hot, and mostly tell the code generator's paths apart.
    modules = ["sdfg.validation", "sdfg.nodes", "sdfg.scope", "memlet", "data", "serialize"]
    instrument = [f"dace.{module}" for module in modules]
    target = _mutating("load", versions.compiler, instrument)
    target.explore, target.recheck = later("files.checks", "explore"), later("files.checks", "load")
    target.own_files = dict.fromkeys(EXTENSIONS, lambda: target)
    return target


def checking(target: Target) -> Target:
    """For `validate` and `roundtrip`. A campaign mutates the graph."""
    stand_in = _mutating(target.name, target.compiler, target.instrument)
    return replace(stand_in, name=f"{target.name}-sdfg", generates=False)


def running(target: Target, focus: Sequence[str], symbols: case.Symbols) -> Target:
    """For `compile`, `simplify` and `transform`. A campaign varies the steps, and leaves the graph alone."""

    def function(name: str) -> Any:
        return partial(later("files.running", name), mode=target.name, focus=tuple(focus))

    return Target(
        case.grammar(),
        function("check"),
        name=f"{target.name}-sdfg",
        extension="sdfg",
        takes_tree=True,
        reports_findings=True,
        instrument=target.instrument,
        compiler=target.compiler,
        timeout=target.timeout,
        prepare=function("prepare"),
        read=partial(case.read, target=target.name, focus=focus, symbols=symbols),
        write=case.write,
        is_valid=later("files.running", "is_valid"),
        generates=False,
        weights={"GRAPH": 0},
        explore=function("explore"),
        recheck=function("recheck"),
        reduce=reduction.reduce_case,
        check_batch=function("check_batch"),
        batch_size=24,
        unpack=function("unpack"),
        checklists=target.checklists,
    )


def _mutating(check: str, compiler: Callable[[], str], instrument: Sequence[str]) -> Target:
    return Target(
        syntax.grammar(),
        later("files.checks", check),
        name=check,
        extension="sdfg",
        takes_tree=True,
        reports_findings=True,
        instrument=instrument,
        compiler=compiler,
        timeout=5,
        prepare=later("files.checks", "prepare"),
        read=syntax.read,
        write=syntax.write,
        is_valid=later("files.checks", "is_valid"),
        weights=mutation.WEIGHTS,
        size=mutation.SIZE,
        repair=mutation.repair,
        reduce=reduction.reduce_tree,
        lower=lambda tree: syntax.write(tree, Path()).decode(),
        lowered_extension="sdfg",
        unpack=later("files.checks", "unpack"),
        checklists=partial(later("checklists", "of_target"), check),
    )
