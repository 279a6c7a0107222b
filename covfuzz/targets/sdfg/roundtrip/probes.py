"""Plain DaCe functions that the round-trip check runs and that its reproducers quote.

Each may use only the modules imported here, and no other function of this file.
"""

import ast
import copy
import json
import re
import tempfile
from typing import Any

import dace
import sympy

IMPORTS = ("ast", "copy", "json", "re", "tempfile", "dace", "sympy")


def through_json(sdfg: Any) -> Any:
    text = dace.serialize.dumps(sdfg.to_json())
    with dace.config.set_temporary("testing", "deserialize_exception", value=True):
        return dace.SDFG.from_json(json.loads(text))


def through_file(sdfg: Any, compress: bool = False) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        sdfg.save(f"{folder}/graph", compress=compress)
        with dace.config.set_temporary("testing", "deserialize_exception", value=True):
            return dace.SDFG.from_file(f"{folder}/graph")


def through_deepcopy(sdfg: Any) -> Any:
    return copy.deepcopy(sdfg)


def describe(value: Any) -> Any:
    """The value as text in lists and dictionaries, whichever classes hold it."""
    if isinstance(value, dict):
        return {str(key): describe(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [describe(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(str, value))
    if isinstance(value, dace.subsets.Subset):
        return describe(value.ndrange())
    if isinstance(value, dace.properties.CodeBlock):
        return [value.as_string, value.language.name] if value.as_string else "None"
    if isinstance(value, dace.dtypes.typeclass):
        return value.ctype if value.type else "None"
    return str(value)


def equivalent(old: Any, new: Any) -> bool:
    """Whether two descriptions agree, up to parentheses and the order of terms."""
    if old == new or all(side in ("None", [], {}) for side in (old, new)):
        return True
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and all(equivalent(old[key], new[key]) for key in old)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(equivalent, old, new))
    try:
        parse = dace.symbolic.pystr_to_symbolic
        return ast.dump(ast.parse(old)) == ast.dump(ast.parse(new)) or not sympy.expand(
            parse(old) - parse(new)
        )
    except Exception:  # They differ, and are no arithmetic.
        return False


def symbol_types(value: Any) -> dict[str, str]:
    """The type of each symbol inside a shape, a subset or an expression."""
    if isinstance(value, dace.subsets.Subset):
        value = value.ndrange()
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return {name: ctype for item in value for name, ctype in symbol_types(item).items()}
    symbols = value.atoms(dace.symbol) if isinstance(value, sympy.Basic) else ()
    return {symbol.name: symbol.dtype.ctype for symbol in symbols}


def wiring(graph: Any) -> list[tuple[tuple[int, str, int, str], Any]]:
    """The edges with their ends, in an order that does not depend on when they were added."""
    ids = {node: index for index, node in enumerate(graph.nodes())}
    edges = [
        ((ids[e.src], getattr(e, "src_conn", "") or "", ids[e.dst], getattr(e, "dst_conn", "") or ""), e.data)
        for e in graph.edges()
    ]
    return sorted(edges, key=lambda edge: edge[0])


def vocabulary(code: str) -> set[str]:
    """The words and operators of C++ code. Their order, and the numbers in generated names, may vary."""
    code = re.sub(r"//.*|(?<=[A-Za-z_])_\d+", "", code)
    return set(re.findall(r"[A-Za-z_]\w*|\d+\.\d+(?:e[-+]?\d+)?|[/%^!?]|[<>=]=|&&|\|\|", code))
