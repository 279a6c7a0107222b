"""Repairs what tasklets compute and what conditions test."""

from dataclasses import dataclass, field

from covfuzz.grammar import Node
from covfuzz.targets.sdfg.language.affine import ONE
from covfuzz.targets.sdfg.language.containers import DEVICES, Dimension
from covfuzz.targets.sdfg.language.syntax import ELEMENTS, GRAMMAR, number
from covfuzz.targets.sdfg.repair import hazards, indices
from covfuzz.targets.sdfg.repair.accesses import Need, fit_or_declare
from covfuzz.targets.sdfg.repair.context import Context, Data

_LARGEST_NUMBER = 20


def device_of(data: Data) -> str:
    return next((DEVICES[name] for name in data.container.root.attributes if name in DEVICES), "")


def is_reachable(context: Context, data: Data) -> bool:
    """Code can touch the elements of device memory only on that device."""
    device = next((scope.device for scope in context.parallels if scope.device), context.device)
    return device_of(data) in ("", device)


@dataclass
class Reader:
    """Repairs the expressions of one tasklet, map range or interstate edge."""

    context: Context
    is_interstate: bool = False
    forbidden: set[str] = field(default_factory=set)
    """What the tasklet has written so far."""

    def index(self, node: Node) -> None:
        indices.repair_index(self.context, node, self.index_load)
        indices.pin(self.context, node)

    def index_load(self, node: Node) -> bool:
        return self._read(node, ("i32", "i64", "i16"), None)

    def value(self, node: Node) -> None:
        kind, children = node.kind, node.children
        if kind == "number":
            if int(children[0]) > _LARGEST_NUMBER:
                children[0] = str(int(children[0]) % 7 + 2)
        elif kind == "use_symbol":
            if children[0] not in self.context.symbols:
                node.become(number(1, "value_atom"))
        elif kind == "integer":
            self.index(children[0])
        elif kind in ELEMENTS:
            if self.is_interstate:
                node.become(GRAMMAR.node("element.load", *children))
            if not self._read(node, (), self.index_load):
                node.become(number(1, "value_atom"))
        elif kind == "cast" and self.is_interstate:
            node.become(GRAMMAR.node("value_atom.group", children[1]))
            self.value(node)
        else:
            is_equality = kind == "compare" and children[1].kind in ("==", "!=")
            for child in children:
                if isinstance(child, Node):
                    # Python can add and order truth values. Nobody does, and SymPy cannot.
                    if child.kind in ("True", "False") and not is_equality and kind != "nonzero":
                        child.become(number(int(child.kind == "True"), "value_atom"))
                    self.value(child)

    def _read(self, node: Node, dtypes: tuple[str, ...], fix_load: indices.FixLoad) -> bool:
        """Of a container with one of `dtypes`, if any are given."""
        dtype = dtypes[0] if dtypes else "f64"

        def is_readable(data: Data) -> bool:
            container = data.container
            is_named_plainly = container.kind not in ("view", "reference", "member")
            return (
                (not dtypes or container.dtype in dtypes)
                and container.kind != "stream"
                and is_reachable(self.context, data)
                and data.roots.isdisjoint(self.forbidden)
                and (is_named_plainly or not self.is_interstate)
            )

        def accepts(data: Data, window: list[Dimension]) -> bool:
            return can_subscript(node, data)

        need = Need(suits=is_readable, accepts=accepts, dtype=dtype, fix_load=fix_load)
        fitted = fit_or_declare(self.context, node, need)
        if fitted:
            hazards.note_read(self.context, *fitted)
        return fitted is not None


def can_subscript(element: Node, data: Data) -> bool:
    """An index that reads data needs the container behind a pointer, with no dimension of one element."""
    is_indirect = any(part.kind == "load" for index in element.children[1] for part in index.walk())
    return not is_indirect or (
        ONE not in data.container.shape and "hbm_banks" not in data.container.attributes
    )
