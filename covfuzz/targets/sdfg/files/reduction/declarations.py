"""Edits of data descriptors, symbols and attributes."""

from collections.abc import Iterator
from functools import partial

from covfuzz.targets.sdfg import versions
from covfuzz.targets.sdfg.files import graphs
from covfuzz.targets.sdfg.files.graphs import Part, attributes, payload
from covfuzz.targets.sdfg.files.reduction.editing import Edit, Scope, name_of, names_in, scopes

_ESSENTIAL = {
    *("name", "label", "_arrays", "symbols", "constants_prop", "sdfg", "symbol_mapping"),
    *versions.REGIONS_FLAGS,
    *("dtype", "shape", "strides", "offset", "total_size", "transient", "members"),
    *("data", "subset", "other_subset", "volume", "is_data_src", "assignments", "condition"),
    *("code", "params", "range", "in_connectors", "out_connectors", "pe_index", "num_pes"),
    *("loop_variable", "loop_condition", "init_statement", "update_statement"),
}


def cosmetics(scope: Scope) -> Iterator[Edit]:
    yield partial(graphs.strip, scope.sdfg)
    yield partial(graphs.strip, scope.sdfg, "guid", "debuginfo", "source_files", "arg_names")


def unused(scope: Scope) -> Iterator[Edit]:
    own, outer = attributes(scope.sdfg), attributes(scope.node or {})
    arrays = graphs.arrays(scope.sdfg)
    used = names_in([scope.sdfg["nodes"], scope.sdfg["edges"]]) | set(_Accesses(scope.sdfg).all)
    used |= {*outer.get("in_connectors", ()), *outer.get("out_connectors", ())}
    yield from (partial(arrays.pop, name) for name in arrays if name not in used)
    used |= names_in([array for name, array in arrays.items() if name in used]) | assigned_names(scope.sdfg)
    tables = [own.get("symbols", {}), own.get("constants_prop", {}), outer.get("symbol_mapping") or {}]
    for name in dict.fromkeys(name for table in tables for name in table if name not in used):
        yield partial(_undeclare, name, tables, arrays)


def _undeclare(name: str, tables: list[Part], arrays: dict[str, Part]) -> None:
    if name not in names_in(list(arrays.values())):
        for table in tables:
            table.pop(name, None)


def lift_nested(scope: Scope) -> Iterator[Edit]:
    """A nested SDFG becomes the whole graph."""

    def lift(inner: Part) -> None:
        kept = {key: scope.sdfg[key] for key in ("dace_version", "source_files") if key in scope.sdfg}
        scope.sdfg.clear()
        scope.sdfg.update(inner | kept)

    if not scope.depth:
        yield from (partial(lift, inner) for inner in graphs.sdfgs(scope.sdfg)[1:])


def expose_transients(scope: Scope) -> Iterator[Edit]:
    if not scope.depth:
        accesses = _Accesses(scope.sdfg)
        yield from (partial(_expose, array, name, accesses) for name, array in accesses.exposable())


def default_attributes(scope: Scope) -> Iterator[Edit]:
    """All of one name at a time."""

    def remove(name: str) -> None:
        for holder in holders:
            holder.pop(name, None)

    parts = graphs.objects(scope.sdfg) if not scope.depth else ()
    holders = [
        part["attributes"]
        for part in parts
        if isinstance(part.get("attributes"), dict) and part.get("type") != "LibraryNode"
    ]
    yield from (
        partial(remove, name) for name in sorted({name for own in holders for name in own} - _ESSENTIAL)
    )


def assigned_names(sdfg: Part) -> set[str]:
    edges = (edge for region in graphs.regions(sdfg) for edge in region["edges"])
    names = {name for edge in edges for name in payload(edge).get("assignments", ())}
    return names | set(
        filter(None, (block.get("attributes", {}).get("loop_variable") for block in graphs.blocks(sdfg)))
    )


class Notes:
    """What a graph defined and used before it was edited."""

    def __init__(self, graph: Part) -> None:
        self._assigned = [(scope, assigned_names(scope.sdfg)) for scope in scopes(graph)]
        self._accesses = _Accesses(graph)

    def settle(self, graph: Part, exposes: bool) -> None:
        """A symbol that is no longer assigned comes from outside. With `exposes`, so does data that is no
        longer written, and data that is no longer read becomes a result."""
        for scope, before in self._assigned:
            if lost := before - assigned_names(scope.sdfg):
                for name in sorted(lost & names_in(scope.sdfg)):
                    attributes(scope.sdfg).setdefault("symbols", {}).setdefault(name, "int32")
                    attributes(scope.node or {}).setdefault("symbol_mapping", {}).setdefault(name, "0")
        if exposes:
            now = _Accesses(graph)
            cut = (self._accesses.read - now.read) | (self._accesses.written - now.written)
            for name, array in now.exposable():
                if name in cut:
                    _expose(array, name, now)


class _Accesses:
    def __init__(self, sdfg: Part) -> None:
        self._arrays = graphs.arrays(sdfg)
        self.all: set[str] = set()
        self.written: set[str] = set()
        self._in_scopes: set[str] = set()
        controls = [region["edges"] for region in graphs.regions(sdfg)]
        controls += [
            [block.get("attributes"), [pair[0] for pair in block.get("branches", ())]]
            for block in graphs.blocks(sdfg)
        ]
        self.read = names_in(controls) & self._arrays.keys()
        for state in graphs.states(sdfg):
            moving = [edge for edge in state["edges"] if payload(edge).get("data") is not None]
            self.all.update(payload(edge)["data"].partition(".")[0] for edge in moving)
            sources, targets = ({edge[end] for edge in moving} for end in ("src", "dst"))
            for node in state["nodes"]:
                if node["type"] == "AccessNode":
                    name = attributes(node)["data"].partition(".")[0]
                    self.all.add(name)
                    self.read.update([name] * (name_of(node) in sources))
                    self.written.update([name] * (name_of(node) in targets))
                    self._in_scopes.update([name] * bool(node.get("scope_entry")))

    def exposable(self) -> Iterator[tuple[str, Part]]:
        for name, array in self._arrays.items():
            is_plain = array["type"] in ("Array", "Scalar") and attributes(array).get("transient")
            if is_plain and name in self.read | self.written and name not in self._in_scopes:
                yield name, array


def _expose(array: Part, name: str, accesses: _Accesses) -> None:
    own = attributes(array)
    for key in ("transient", "lifetime", *(["storage"] if own.get("storage") == "Register" else [])):
        own.pop(key, None)
    # A scalar is passed by value.
    if array["type"] == "Scalar" and name in accesses.written:
        array["type"] = "Array"
        own.update(shape=["1"], strides=["1"], offset=["0"], total_size="1")
