"""The odds of the grammar's choices: mostly shuffles, mostly on the types that registers have."""

from collections.abc import Collection

from covfuzz.targets.shuffle.limits import Limits
from covfuzz.targets.shuffle.machines import CPUS

_SIZE = 11
_NODES_PER_INPUT = 7

_WEIGHTS: dict[str, float] = (
    {"O2": 8, "O1": 0.4, "O3": 0.6, "O0": 0.3, "opt+llc": 0.08}
    | {"named_input": 0.03, "store": 6, "return": 0.7, "store_lane": 0.4}
    | {"name": 0.06, "operation": 0.4, "load": 5, "load_aligned": 0.7, "arg": 0.25}
    | {"shuffle": 6, "select": 1.4, "cast": 1.3, "bitcast": 1.8, "insert": 0.5, "freeze": 0.1}
    | {"constant": 0.45, "zero": 3, "poison": 2, "undef": 0.2, "ones": 0.5}
    | {"computed_condition": 0.4, "passed_scalar": 0.3, "variable": 0.15}
    | {"v128": 6, "v256": 6, "v512": 3, "v64": 1.5, "v1024": 0.3, "counted": 0.8}
    | {"i32": 4, "i64": 4, "i16": 4, "i8": 4, "odd_integer": 0.4}
    | {"f32": 2, "f64": 2, "bf16": 0.4}
    | {"same": 8, "doubled": 2, "halved": 1.5, "quadrupled": 0.3, "quartered": 0.4, "exactly": 0.5}
    | {"identity": 1.5, "listed": 1.5, "scatter": 1.5, "grouped": 2.5, "wide": 2}
    | {"per128": 4, "x2": 4, "x4": 3, "x8": 0.7, "x5": 0.3}
    | {"poison_one": 2, "set_lane": 0.7, "swap_lanes": 0.3}
)
_COMPILED_ONLY = 0.2
"""A program that cannot run here can show only a crash or a hang, so it gets less of the time."""


def size_for(limits: Limits) -> int:
    return max(_SIZE, _NODES_PER_INPUT * limits.fewest_inputs)


def weights_for(limits: Limits, runnable: Collection[str]) -> dict[str, float]:
    weights = _WEIGHTS | dict.fromkeys(CPUS, 0) | dict.fromkeys(limits.cpus, _COMPILED_ONLY)
    weights |= dict.fromkeys(runnable, 1)
    # Many inputs take deep expressions.
    weights["operation"] *= min(limits.fewest_inputs, 5)
    if not limits.may_optimize:
        weights["opt+llc"] = 0
    if limits.pinned.element:
        weights |= {"cast": 0, "bitcast": 0}
    return weights
