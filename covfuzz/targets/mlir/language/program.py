"""A whole program, well typed: the module, the ways to bufferize it, and what it must give."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from covfuzz.grammar import Node
from covfuzz.targets.mlir.language.regions import Function
from covfuzz.targets.mlir.language.values import Array, State, counting

_LARGEST = 2**31 - 1


@dataclass
class Program:
    entry: Function
    callees: list[Function]
    options: str
    orders: list[str]
    """Each as options of the pass."""

    @cached_property
    def all_options(self) -> list[str]:
        return [f"{self.options} {order}" for order in self.orders]

    @cached_property
    def mlir(self) -> str:
        return "".join(function.mlir("private ") for function in self.callees) + self.entry.mlir()

    @cached_property
    def inputs(self) -> list[Array]:
        return [counting(100 * n, value.type.shape) for n, value in enumerate(self.entry.parameters, 1)]

    @cached_property
    def expected(self) -> list[tuple[str, Array]]:
        """What it prints, then what it returns, each with a label. NaN stands for any value."""
        state = State()
        state.bind(self.entry.parameters, self.inputs)
        with np.errstate(all="ignore"):
            results = self.entry.body.evaluate(state)
        seen = [(f"printed {label}", array) for label, array in state.printed]
        seen += [(f"returned {value}", a) for value, a in zip(self.entry.body.yields, results, strict=True)]
        # Numbers are only added and multiplied and none is negative, so one that fits in i32 is exact.
        return [(label, np.where(array > _LARGEST, np.nan, array)) for label, array in seen]


def read_settings(settings: Node) -> tuple[str, list[str]]:
    orders, allocs, layout, copies = settings.children
    options = ["bufferize-function-boundaries", *(node.kind for node in allocs + copies)]
    options += [f"function-boundary-type-conversion={node.kind}" for node in layout]
    return " ".join(options), list(dict.fromkeys(order_options(node.kind, *node.children) for node in orders))


def order_options(heuristic: str, seed: object = None) -> str:
    """The pass silently ignores a seed unless the heuristic is `fuzzer`."""
    return f"analysis-heuristic={heuristic}" + f" analysis-fuzzer-seed={seed}" * (seed is not None)
