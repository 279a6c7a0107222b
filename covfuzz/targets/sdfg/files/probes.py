"""Plain functions that the comparison of a file's results runs, and that its reproducers quote.

Each may use only the modules imported here, and no other function of this file.
"""

import re
import zlib
from typing import Any

import dace
import numpy as np

IMPORTS = "import re, zlib\nfrom typing import Any\n\nimport numpy as np\n"


def make_array(name: str, dtype: str, size: int, values: list[Any], shift: int) -> Any:
    """Each element is one of the values. NumPy has frozen what `RandomState` draws."""
    draws = np.random.RandomState(zlib.crc32(name.encode())).randint(1 << 30, size=size)
    array = np.array(values).astype(dtype)[(draws + shift) % len(values)]
    return array + 1j * array[::-1] if array.dtype.kind == "c" else array


def wrong_elements(expected: Any, actual: Any, tolerance: float) -> Any:
    """Sums may be rounded in another order, and under -ffast-math only finite numbers are defined."""
    if expected.dtype.kind not in "fc":
        return np.flatnonzero(expected != actual)
    with np.errstate(all="ignore"):
        is_defined = np.isfinite(expected)
        scale = np.maximum(abs(expected), np.median(np.append(abs(expected[is_defined]), 1)).clip(1))
        return np.flatnonzero(is_defined & ~(abs(actual - expected) <= tolerance * scale))


def backwards(code: str, only_parallel: bool = True) -> str:
    """C++ in which maps run from their last iteration to their first. A map may run in any order."""

    def reverse(match: re.Match[str]) -> str:
        _, declaration, name, begin, end, step = match.groups()
        count = f"((long long)({end}) - (long long)({begin}) + (long long)({step}) - 1) / (long long)({step})"
        loop = f"for (long long {name}__left = {count}; {name}__left-- > 0;)"
        return f"\n{loop} {{ {declaration} {name} = {begin}; {name} += {name}__left * ({step});"

    parallel = r"(#pragma omp parallel for.*\n)" + "?" * (not only_parallel)
    return re.sub(parallel + r" *for \(([\w: ]+) (\w+) = (.+); \3 < (.+); \3 \+= (.+)\) \{", reverse, code)


def evaluate_bounds(sdfg: Any, values: dict[str, Any]) -> bool:
    """Put numbers in the place of the bounds of maps and memlets that divide. Returns whether any does."""

    def evaluated(bound: Any) -> Any:
        if re.search(r"floor|ceil|Mod", str(bound)) and not isinstance(bound, dace.symbolic.SymExpr):
            number = bound.subs({s: values[s.name] for s in bound.free_symbols if s.name in values})
            if number.is_Integer:
                return number
        return bound

    subsets = [
        node.map.range for s in sdfg.states() for node in s.nodes() if isinstance(node, dace.nodes.MapEntry)
    ]
    subsets += [edge.data.subset for state in sdfg.states() for edge in state.edges()]
    before = str(subsets)
    for subset in subsets:
        if isinstance(subset, dace.subsets.Range):
            subset.ranges = [tuple(map(evaluated, dimension)) for dimension in subset.ranges]
    return str(subsets) != before
