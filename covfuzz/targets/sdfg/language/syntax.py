"""The grammar, the parts of a program, and expressions as Python text."""

from collections.abc import Callable
from typing import Any, NamedTuple

from covfuzz.grammar import Grammar, Node
from covfuzz.grammar.tree import fits
from covfuzz.targets import GRAMMARS

# Few names, so that those of nested SDFGs collide with their parents'.
GRAMMAR = Grammar.load(
    GRAMMARS / "sdfg.lark",
    names={
        "def_data": "ABCDFGHTUVWXYZ",
        "def_structure": "PR",
        "def_symbol_size": "NMKL",
        "def_symbol_index": "ijklmn",
        "def_symbol_variable": "xyzw",
    },
)

EXAMPLE = """\
sdfg 1
symbol N i32 = 4
array A f64[N]
state { map i in 0:N { A[i] = A[i] + 1 } }
"""
"""Running it once makes DaCe load what it imports lazily."""

ELEMENTS = ("load", "subscript")
UPDATES = {"=": "", "+=": "sum", "*=": "product", "minimum_update": "min", "maximum_update": "max"}
"""The write-conflict resolution of each kind of assignment."""

_TEMPLATES = {
    "number": "{}",
    "True": "True",
    "False": "False",
    "add": "{} + {}",
    "subtract": "{} - {}",
    "multiply": "{} * {}",
    "divide": "{} / {}",
    "floor_divide": "{} // {}",
    "modulo": "{} % {}",
    "group": "({})",
    "integer": "({})",
    "negate": "-{}",
    "minimum": "min({}, {})",
    "maximum": "max({}, {})",
    "absolute": "abs({})",
    "cast": "dace.{}({})",
    "select": "({} if {} else {})",
    "compare": "{} {} {}",
    "nonzero": "{}",
    "not": "not {}",
    "and": "{} and {}",
    "or": "{} or {}",
}


class Program(NamedTuple):
    settings: list[Node]
    declarations: list[Node]
    blocks: list[Node]
    steps: list[Node]
    faults: list[Node]

    @classmethod
    def of(cls, tree: Node) -> "Program":
        return cls(*tree.children)

    def has(self, keyword: str) -> bool:
        """Whether a `use` or `check` setting is on."""
        return any(s.kind != "order" and s.children[0].kind == keyword for s in self.settings)

    @property
    def order(self) -> int:
        return next((int(setting.children[0]) for setting in self.settings if setting.kind == "order"), 0)


class Range(NamedTuple):
    name: str
    start: Node
    stop: Node
    step: int
    descends: bool

    @classmethod
    def of(cls, node: Node) -> "Range":
        definition, direction, start, stop, step = node.children
        return cls(name_of(definition), start, stop, inner(step, 1, int), direction.kind == "down")


def name_of(node: Node) -> str:
    """The name that a node defines or uses, or that its first child does."""
    child = node.children[0]
    return str(child) if isinstance(child, str) else name_of(child)


def inner(optional: list[Node], default: Any = None, convert: Callable[[Any], Any] = lambda x: x) -> Any:
    """The one child of an optional part."""
    return convert(optional[0].children[0]) if optional else default


def ranges_of(map_node: Node) -> list[Node]:
    return [map_node.children[1], *(extra.children[0] for extra in map_node.children[2])]


def descending_ranges(tree: Node) -> list[Node]:
    """Those of maps."""
    maps = (node for node in tree.walk() if node.kind == "map")
    return [part for node in maps for part in ranges_of(node) if Range.of(part).descends]


def assignments_of(statement: Node) -> list[Node]:
    return statement.children[0] if statement.kind == "tasklet" else [statement]


def branches_of(if_node: Node) -> list[tuple[Node | None, Node]]:
    """Each condition with its body. That of `else` is None."""
    _, condition, body, alternatives, otherwise = if_node.children
    guarded = [(condition, body), *(tuple(alternative.children) for alternative in alternatives)]
    return [*guarded, *((None, last.children[0]) for last in otherwise)]


def plain_element(node: Node) -> str:
    return f"{name_of(node)}[{', '.join(map(python, node.children[1]))}]"


def python(
    node: Node, element: Callable[[Node], str] = plain_element, symbol: Callable[[str], str] = str
) -> str:
    """An expression as Python, with `element` and `symbol` saying how those are written."""
    kind = node.kind
    if kind == "use_symbol":
        return symbol(node.children[0])
    if kind in ELEMENTS:
        return element(node)
    if kind not in _TEMPLATES:
        return kind
    parts = (child if isinstance(child, str) else python(child, element, symbol) for child in node.children)
    return _TEMPLATES[kind].format(*parts)


def number(value: int, rule: str = "index_atom") -> Node:
    return GRAMMAR.node(f"{rule}.number", str(value))


def use(name: str, space: str = "symbol") -> Node:
    return GRAMMAR.node(f"use_{space}", name)


def operation(kind: str, left: Node, right: Node) -> Node:
    """An index expression, with the parentheses that it needs."""
    node = GRAMMAR.node(f"{'index' if kind in ('add', 'subtract') else 'index_term'}.{kind}")
    for slot, operand in zip(node.production.slots, (left, right), strict=True):
        node.children.append(operand if fits(operand, slot) else GRAMMAR.node("index_atom.group", operand))
    return node
