"""What the edits of a graph share. Until a candidate is finished, nodes go by their `id`."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from covfuzz.targets.sdfg.files import graphs
from covfuzz.targets.sdfg.files.graphs import Part

Edit = Callable[[], object]
"""Changes a graph in place. Other edits of its kind may have run since it was made."""


class Scope(NamedTuple):
    sdfg: Part
    node: Part | None
    """The one that holds a nested SDFG."""
    depth: int


Edits = Callable[[Scope], Iterable[Edit]]

SYMBOLIC = (
    "start",
    "end",
    "step",
    "tile",
    "main",
    "approx",
    "volume",
    "total_size",
    "buffer_size",
    "num_pes",
)
_LISTS = ("shape", "strides", "offset")
_TABLES = ("assignments", "symbol_mapping")


def scopes(graph: Part) -> list[Scope]:
    found = [Scope(graph, None, 0)]
    for scope in found:
        nodes = graphs.nested_nodes(scope.sdfg)
        found += (Scope(node["attributes"]["sdfg"], node, scope.depth + 1) for node in nodes)
    return found


def name_of(node: Part) -> str:
    """As edges write it."""
    return str(node["id"])


def edges_at(holder: Part, node: Part, end: str) -> list[Part]:
    name = name_of(node)
    return [edge for edge in holder["edges"] if edge[end] == name]


def discard(items: list[Any], unwanted: Iterable[Any]) -> None:
    """By identity, since two parts may be equal."""
    identities = set(map(id, unwanted))
    items[:] = [item for item in items if id(item) not in identities]


def expressions(value: Any) -> Iterator[tuple[Any, Any, bool]]:
    """Where each expression or piece of code is: its holder, its key, and whether it is code.

    Those inside a nested SDFG have other names, and are left out.
    """
    pending = [value]
    while pending:
        value = pending.pop()
        if type(value) is list:
            pending += value
        elif type(value) is dict:
            for key, item in value.items():
                if type(item) is str and (key in SYMBOLIC or key == "string_data"):
                    yield value, key, key == "string_data"
                elif key in _LISTS and type(item) is list:
                    yield from ((item, n, False) for n, size in enumerate(item) if type(size) is str)
                elif key in _TABLES and type(item) is dict:
                    yield from (
                        (item, name, key == "assignments") for name in item if type(item[name]) is str
                    )
                elif key not in ("sdfg", "src_subset", "dst_subset"):
                    pending.append(item)


def names_in(value: Any) -> set[str]:
    return set(re.findall(r"[A-Za-z_]\w*", " ".join(holder[key] for holder, key, _ in expressions(value))))


def substitute(value: Any, name: str, replacement: str) -> None:
    """DaCe 2 writes a symbol as `$N`, or with its type as `symbol($N, ...)`, except in code."""
    pattern = re.compile(rf"symbol\(\${re.escape(name)},[^()]*\)|(?<![\w.$])\$?{re.escape(name)}\b")
    replacement = replacement if re.fullmatch(r"[\w$]+", replacement) else f"({replacement})"
    for holder, key, is_code in expressions(value):
        text = replacement.replace("$", "") if is_code else replacement
        changed = pattern.sub(text.replace("\\", r"\\"), holder[key])
        holder[key] = changed if is_code or changed == holder[key] else _folded(changed)


def _folded(text: str) -> str:
    if re.fullmatch(r"-?(0|[1-9]\d*)( ?[-+*] ?(0|[1-9]\d*))*", text):
        return str(eval(text))
    return text
