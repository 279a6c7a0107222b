"""Functions written for one production each, which run several times faster than a walk over its items."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any


class Lazy(dict[Any, Any]):
    """A table that fills itself."""

    def __init__(self, make: Callable[[Any], Any]) -> None:
        self._make = make

    def __missing__(self, key: Any) -> Any:
        value = self[key] = self._make(key)
        return value


def specialised(parameters: str, body: Iterable[str], constants: dict[str, Any]) -> Any:
    """All that comes from a grammar is among `constants`, so productions of one shape share their code."""
    lines = "".join(f"\n  {line}" for line in body) or "\n  pass"
    source = f"def make({', '.join(constants)}):\n def function({parameters}):{lines}\n return function"
    return _maker(source)(*constants.values())


@cache
def _maker(source: str) -> Any:
    names: dict[str, Any] = {}
    exec(compile(source, "<specialised>", "exec"), names)
    return names["make"]


def unpacking(count: int) -> list[str]:
    """Names the children c0, c1 and so on."""
    return [f"[{', '.join(f'c{number}' for number in range(count))}] = children"]


def returning_node(count: int) -> list[str]:
    """Of `production` and `kind`, with those children. `new` is `object.__new__`, which saves a call."""
    return [
        "node = new(Node)",
        "node.production = production",
        "node.kind = kind",
        f"node.children = [{', '.join(f'c{number}' for number in range(count))}]",
        "return node",
    ]
