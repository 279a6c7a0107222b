"""An SDFG file with what to do to it: the program of `compile`, `simplify` and `transform` on files."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from covfuzz.errors import UsageError
from covfuzz.grammar import Grammar, Node
from covfuzz.grammar.tree import fits
from covfuzz.store.files import FORMAT
from covfuzz.target import Rejected
from covfuzz.targets import GRAMMARS
from covfuzz.targets.sdfg.files import graphs, reading
from covfuzz.targets.sdfg.language.requests import Request

Symbols = Mapping[str, int | float]

_EVERY_SITE = "all"


@cache
def grammar() -> Grammar:
    return Grammar.load(GRAMMARS / "sdfg_steps.lark")


@dataclass
class Case:
    text: str
    """The graph, as JSON."""
    target: str
    steps: list[Request]
    symbols: Symbols
    inputs: int = 0
    """Picks the values of the other symbols, and of the arrays."""

    @classmethod
    def of(cls, tree: Node) -> Case:
        steps, inputs, rest = tree.children
        line, _, members = rest.partition("\n")
        if not members:
            raise Rejected("the program holds no graph")
        fields = json.loads(f'{{"symbols": {line.removesuffix(",")}')
        return cls(
            f"{{{members}", fields["target"], list(map(_request, steps)), fields["symbols"], int(inputs)
        )

    @property
    def tree(self) -> Node:
        rest = f'{json.dumps(self.symbols)}, "target": "{self.target}"}},\n{self.text[1:]}'
        return grammar().node("start", list(map(_step, self.steps)), str(self.inputs), rest)


def read(path: Path, target: str, focus: Sequence[str], symbols: Symbols) -> Node:
    """The file's own steps stay, unless the command asks for others."""
    graph = reading.read_graph(path)
    header = graph.pop("covfuzz", {"format": FORMAT})
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise UsageError(
            f'{path}: its "covfuzz" key is not of format {FORMAT}: upgrade covfuzz, or delete the key'
        )
    try:
        steps = [_stored_request(step) for step in header.get("steps", ())]
        is_foreign = target == "compile" or (target == "simplify" and header.get("target") != target)
        if not steps or is_foreign or (focus and not {step.name for step in steps} <= set(focus)):
            steps = list(map(Request, ["simplify"] if target == "simplify" else focus))
        stored = {name: value + 0 for name, value in header.get("symbols", {}).items()}
        tree = Case(graphs.text_of(graph), target, steps, {**stored, **symbols}, header.get("inputs", 0)).tree
        if not all(all(map(fits, node.children, node.production.slots)) for node in tree.walk()):
            raise ValueError("a value is out of range")
    except graphs.DAMAGE as error:
        raise UsageError(f'{path}: its "covfuzz" key is damaged ({error!r}): repair or delete it') from None
    return tree


def write(tree: Node, path: Path) -> bytes:
    return reading.file_content(grammar().print(tree), path)


def parse_symbols(given: Sequence[str]) -> Symbols:
    """From `--symbol N=8`."""
    symbols: dict[str, int | float] = {}
    for text in given:
        name, _, value = (part.strip() for part in text.partition("="))
        try:
            symbols[name] = int(value) if value.lstrip("+-").isdecimal() else float(value)
        except ValueError:
            name = ""
        if not name.isidentifier() or not abs(symbols[name]) < 2**63:
            raise UsageError(f"--symbol {text}: write a name and a number, like N=8")
    return symbols


def _stored_request(step: Mapping[str, Any]) -> Request:
    site = step.get("at", _EVERY_SITE)
    return Request(step["apply"], dict(step.get("options", {})), None if site == _EVERY_SITE else site)


def _request(step: Node) -> Request:
    name, options, site = step.children
    values = {json.loads(option.children[0]): json.loads(option.children[1]) for option in options}
    return _stored_request({"apply": json.loads(name), "options": values, "at": json.loads(site)})


def _step(request: Request) -> Node:
    options = [grammar().node("option", *map(json.dumps, pair)) for pair in request.options.items()]
    site = _EVERY_SITE if request.site is None else request.site
    return grammar().node("step", json.dumps(request.name), options, json.dumps(site))
