"""Walk a graph and its copy side by side, and list what differs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import dace
from dace.sdfg.state import ConditionalBlock, SDFGState

from covfuzz.targets.sdfg.roundtrip.probes import describe, equivalent, symbol_types, wiring

SYMBOL_TYPE = "symbol.dtype"
"""One site wherever the symbol stands, since all expressions are saved by the same code."""

# Identity, history and source positions are no part of the program. The last two are walked separately.
_SKIPPED = {"guid", "hash", "debuginfo", "orig_sdfg", "transformation_hist", "sdfg", "_arrays"}


@dataclass(frozen=True)
class Change:
    site: str
    expression: str
    """Python that gives the changed value for a graph `g`."""
    before: Any
    after: Any


@dataclass(frozen=True)
class _Pair:
    """The same part of both graphs."""

    path: str
    old: Any
    new: Any

    def step(self, path: str, get: Callable[[Any], Any]) -> "_Pair":
        """The pair that `get` leads to. `path` says the same in Python, with {} for this part."""
        return _Pair(path.replace("{}", self.path), get(self.old), get(self.new))

    def attribute(self, name: str) -> "_Pair":
        return self.step(f"{{}}.{name}", lambda part: getattr(part, name))

    def item(self, key: Any) -> "_Pair":
        return self.step(f"{{}}[{key!r}]", lambda part: part[key])

    def changes(self, site: str) -> list[Change]:
        before, after = describe(self.old), describe(self.new)
        return [] if equivalent(before, after) else [Change(site, f"describe({self.path})", before, after)]


def changes(original: dace.SDFG, copy: dace.SDFG) -> Iterator[Change]:
    return _sdfg(_Pair("g", original, copy))


def _sdfg(sdfg: _Pair) -> Iterator[Change]:
    arrays = sdfg.attribute("arrays")
    names = arrays.step("sorted({})", sorted).changes("SDFG.arrays")
    yield from names
    for name in () if names else arrays.old:
        yield from _properties(arrays.item(name), sdfg.old)
    yield from _block(sdfg, sdfg.old)


def _properties(owner: _Pair, sdfg: dace.SDFG) -> Iterator[Change]:
    if type(owner.old) is not type(owner.new):
        yield from owner.step("type({})", type).changes(f"{type(owner.old).__name__}.__class__")
        return
    for prop, _ in owner.old.properties():
        name = prop.attr_name
        if name in _SKIPPED or not prop.serialize_if(owner.old):
            continue
        value = owner.attribute(name)
        # The class that declares the property, so that its subclasses share one site.
        classes = [cls for cls in type(owner.old).__mro__ if name in vars(cls)] or [type(owner.old)]
        yield from value.changes(f"{classes[-1].__name__}.{name}") or _symbol_types(value, sdfg)


def _symbol_types(value: _Pair, sdfg: dace.SDFG) -> Iterator[Change]:
    for name, before in symbol_types(value.old).items():
        # A symbol parsed from text has a default type. To give it its declared type is no fault.
        if name in sdfg.symbols and before == sdfg.symbols[name].ctype:
            after = symbol_types(value.new).get(name, before)
            if after != before:
                yield Change(SYMBOL_TYPE, f"symbol_types({value.path})[{name!r}]", before, after)


def _link(site: str, source: _Pair, attribute: str, target: _Pair) -> Iterator[Change]:
    """A reference that leads to `target` in the original must do so in the copy."""
    link = source.attribute(attribute)
    if link.old is target.old and link.new is not target.new:
        yield Change(site, f"{link.path} is {target.path}", True, False)


def _block(block: _Pair, sdfg: dace.SDFG) -> Iterator[Change]:
    yield from _properties(block, sdfg)
    if type(block.old) is not type(block.new):
        return
    yield from block.attribute("label").changes("ControlFlowBlock.label")
    if isinstance(block.old, ConditionalBlock):
        yield from _branches(block, sdfg)
        return

    kind = "SDFGState" if isinstance(block.old, SDFGState) else "ControlFlowRegion"
    nodes = block.step("{}.nodes()", lambda graph: graph.nodes())
    edges = block.step("wiring({})", wiring)
    ends = edges.step("[ends for ends, _ in {}]", lambda items: [ends for ends, _ in items])
    if shape := nodes.step("len({})", len).changes(f"{kind}.nodes") or ends.changes(f"{kind}.edges"):
        yield from shape
        return
    for index in range(len(edges.old)):
        yield from _edge(edges.item(index).item(1), sdfg)
    for index in range(len(nodes.old)):
        if isinstance(block.old, SDFGState):
            yield from _node(nodes.item(index), block, sdfg)
        else:
            yield from _child_block(nodes.item(index), block, sdfg)
    if kind == "ControlFlowRegion" and nodes.old and _start(block.old) is not None:
        start = block.step("{}.node_id({}.start_block)", _start)
        yield from start.changes("ControlFlowRegion.start_block")


def _start(region: Any) -> int | None:
    try:
        return int(region.node_id(region.start_block))
    except ValueError:  # It is ambiguous.
        return None


def _branches(block: _Pair, sdfg: dace.SDFG) -> Iterator[Change]:
    branches = block.attribute("branches")
    conditions = branches.step("[test for test, _ in {}]", lambda items: [test for test, _ in items])
    changed = conditions.changes("ConditionalBlock.branches")
    yield from changed
    for index in () if changed else range(len(branches.old)):
        yield from _child_block(branches.item(index).item(1), block, sdfg)


def _child_block(child: _Pair, parent: _Pair, sdfg: dace.SDFG) -> Iterator[Change]:
    holder = "ConditionalBlock" if isinstance(parent.old, ConditionalBlock) else "ControlFlowRegion"
    owner = parent if isinstance(parent.old, dace.SDFG) else parent.attribute("sdfg")
    yield from _link(f"parent_graph in a {holder}", child, "parent_graph", parent)
    yield from _link(f"sdfg in a {holder}", child, "sdfg", owner)
    yield from _block(child, sdfg)


def _edge(edge: _Pair, sdfg: dace.SDFG) -> Iterator[Change]:
    changed = list(_properties(edge, sdfg))
    yield from changed
    is_memlet = isinstance(edge.old, dace.Memlet) and edge.old._is_data_src is not None
    if is_memlet and all(change.site == SYMBOL_TYPE for change in changed):
        yield from edge.attribute("src_subset").changes("Memlet.src_subset")


def _node(node: _Pair, state: _Pair, sdfg: dace.SDFG) -> Iterator[Change]:
    yield from _properties(node, sdfg)
    if type(node.old) is not type(node.new):
        return
    if isinstance(node.old, dace.nodes.MapExit):
        nodes = state.step("{}.nodes()", lambda graph: graph.nodes())
        for index, entry in enumerate(nodes.old):
            if isinstance(entry, dace.nodes.MapEntry) and type(nodes.new[index]) is type(entry):
                yield from _link("MapExit.map", node, "map", nodes.item(index).attribute("map"))
    elif isinstance(node.old, dace.nodes.NestedSDFG):
        inner = node.attribute("sdfg")
        yield from _link("SDFG.parent_nsdfg_node", inner, "parent_nsdfg_node", node)
        yield from _link("SDFG.parent", inner, "parent", state)
        yield from _link("SDFG.parent_sdfg", inner, "parent_sdfg", state.attribute("sdfg"))
        yield from _sdfg(inner)
