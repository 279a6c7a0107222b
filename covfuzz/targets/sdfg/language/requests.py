"""What an `apply` statement asks for."""

from dataclasses import dataclass, field

from covfuzz.grammar import Node
from covfuzz.targets.sdfg.language.syntax import GRAMMAR, inner

Value = bool | int | str | list[int]
"""Of an option. A string is the name of an enum's member."""

_MOST_SITES = 8


@dataclass
class Request:
    name: str
    options: dict[str, Value] = field(default_factory=dict)
    site: int | None = None
    """Without one, a program means the first site, and an SDFG file every site."""


def request_of(statement: Node) -> Request:
    name, options, place = statement.children
    values = {str(option.children[0]): _value(option.children[1]) for option in inner(options, [])}
    return Request(str(name), values, inner(place, 0, int) % _MOST_SITES if place else None)


def statement_of(request: Request) -> Node:
    pairs = [GRAMMAR.node("option", option, _literal(value)) for option, value in request.options.items()]
    place = [] if request.site is None else [GRAMMAR.node("place", str(request.site))]
    return GRAMMAR.node("apply", request.name, [GRAMMAR.node("options", pairs)] if pairs else [], place)


def _value(node: Node) -> Value:
    match node.kind:
        case "number_value":
            return int(node.children[0])
        case "name_value":
            return str(node.children[0][1:-1])
        case "list_value":
            return list(map(int, node.children[0]))
    return node.kind == "True"


def _literal(value: Value) -> Node:
    if isinstance(value, bool):
        return GRAMMAR.node(f"truth.{value}")
    if isinstance(value, list):
        return GRAMMAR.node("list_value", list(map(str, value)))
    return GRAMMAR.node("number_value" if isinstance(value, int) else "name_value", repr(value))
