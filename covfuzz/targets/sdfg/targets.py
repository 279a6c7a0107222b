"""The targets for DaCe. They import it only in `prepare`, once it can be instrumented."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from covfuzz.grammar import Node
from covfuzz.target import Target
from covfuzz.targets.sdfg import versions
from covfuzz.targets.sdfg.files import targets as files
from covfuzz.targets.sdfg.files.case import parse_symbols
from covfuzz.targets.sdfg.language import weights
from covfuzz.targets.sdfg.language.syntax import GRAMMAR
from covfuzz.targets.sdfg.language.traits import traits
from covfuzz.targets.sdfg.lazily import later
from covfuzz.targets.sdfg.repair import repair, repair_once, require_well_formed
from covfuzz.targets.sdfg.shortcuts import shortcuts

_CORE = ["dace.sdfg", "dace.memlet", "dace.subsets", "dace.data"]


def _target(
    name: str,
    module: str,
    for_files: Callable[[Target], Target],
    arguments: dict[str, Any] | None = None,
    **fields: Any,
) -> Target:
    """`module` has the target's functions, which also get `arguments`."""

    def function(function_name: str) -> Any:
        return partial(later(module, function_name), **(arguments or {}))

    def run(tree: Node) -> object:
        require_well_formed(tree)
        return function("check")(tree)

    fields.setdefault("compiler", versions.compiler)
    target = Target(
        GRAMMAR,
        run,
        name=name,
        extension="dace",
        takes_tree=True,
        reports_findings=True,
        repair=repair,
        traits=traits,
        prepare=function("prepare"),
        explore=function("explore"),
        unpack=function("unpack"),
        lower=later("reproducer", "lowered"),
        lowered_extension="sdfg",
        checklists=partial(later("checklists", "of_target"), name),
        **fields,
    )
    target.own_files = dict.fromkeys(files.EXTENSIONS, lambda: for_files(target))
    return target


def validate() -> Target:
    return _target(
        "validate",
        "validation",
        files.checking,
        instrument=_CORE,
        weights=weights.FOR_VALIDATION,
        quick_repair=repair_once,
        size=40,
        timeout=5,
    )


def roundtrip() -> Target:
    instrument = [*_CORE, "dace.serialize", "dace.properties", "dace.symbolic", "dace.dtypes"]
    return _target(
        "roundtrip",
        "copying",
        files.checking,
        instrument=instrument,
        weights=weights.FOR_SERIALIZATION,
        quick_repair=repair_once,
        size=70,
    )


def _running(
    name: str, instrument: list[str], odds: dict[str, float], symbol: Sequence[str], **arguments: Any
) -> Target:
    def compiler() -> str:
        later("native", "require_compiler")()
        return versions.compiler()

    return _target(
        name,
        "running",
        partial(files.running, focus=arguments.get("focus", ()), symbols=parse_symbols(symbol)),
        arguments,
        compiler=compiler,
        instrument=instrument,
        weights=weights.FOR_RUNNING
        | {"region": versions.REGION_ODDS, "plain_region": versions.REGION_ODDS / 8}
        | odds,
        size=120,
        timeout=20,
        check_batch=partial(later("running", "check_batch"), **arguments),
        batch_size=96,
        recheck=partial(later("running", "recheck"), **arguments),
        shortcuts=shortcuts,
    )


def simplify(symbol: Sequence[str] = ()) -> Target:
    instrument = ["dace.transformation", "dace.sdfg"]
    return _running("simplify", instrument, weights.FOR_SIMPLIFICATION, symbol, mode="simplify")


def transform(apply: Sequence[str] = (), symbol: Sequence[str] = ()) -> Target:
    instrument = ["dace.transformation", "dace.libraries.standard", "dace.libraries.blas"]
    return _running("transform", instrument, {"apply": 1.5}, symbol, mode="transform", focus=tuple(apply))


def compile_and_run(symbol: Sequence[str] = ()) -> Target:
    return _running(
        "compile",
        ["dace.codegen", "dace.sdfg.propagation"],
        weights.FOR_CODE_GENERATION,
        symbol,
        mode="compile",
    )
