"""Repairs dataflow. A statement that cannot be made sound is dropped."""

from collections.abc import Callable

from covfuzz.grammar import Node
from covfuzz.targets.sdfg import versions
from covfuzz.targets.sdfg.language.affine import Affine
from covfuzz.targets.sdfg.language.containers import (
    BANKS,
    Dimension,
    consumed_element,
    declared,
    passed_as,
)
from covfuzz.targets.sdfg.language.effects import destination, directions, effects
from covfuzz.targets.sdfg.language.syntax import (
    GRAMMAR,
    UPDATES,
    assignments_of,
    inner,
    name_of,
    ranges_of,
    use,
)
from covfuzz.targets.sdfg.repair import hazards, indices, transfers
from covfuzz.targets.sdfg.repair.accesses import Need, fit, fit_or_declare
from covfuzz.targets.sdfg.repair.context import Context, Data, Parallel, Symbol
from covfuzz.targets.sdfg.repair.declarations import repair_declarations
from covfuzz.targets.sdfg.repair.pipes import without_pipes
from covfuzz.targets.sdfg.repair.values import Reader, can_subscript, is_reachable

RepairGraph = Callable[[Context, list[Node]], None]
_MOST_PARAMETERS = 3


def repair_statements(context: Context, statements: list[Node], repair_graph: RepairGraph) -> None:
    statements[:] = without_pipes(statements)
    kept = []
    for node in statements:
        context.is_last_statement = node is statements[-1]
        match node.kind:
            case "assignment" | "tasklet":
                is_sound = _tasklet(context, node)
            case "map":
                is_sound = _map(context, node, repair_graph)
            case "consume":
                is_sound = _consume(context, node, repair_graph)
            case "nested":
                is_sound = _nested(context, node, repair_graph)
            case _:
                is_sound = transfers.repair_transfer(context, node)
        if is_sound:
            kept.append(node)
            if context.parallels:
                hazards.note_statement(context, effects(node), is_scope=node.kind == "map")
    statements[:] = kept


def _tasklet(context: Context, node: Node) -> bool:
    reader, assignments = Reader(context), assignments_of(node)
    writes = []
    for assignment in list(assignments):
        element, update_node, value, guard = assignment.children
        reader.value(value)
        if guard:
            reader.value(inner(guard))
        update = UPDATES[update_node.kind]
        fitted = fit_or_declare(context, element, _write_need(context, element, update, reader))
        if fitted:
            reader.forbidden |= fitted[0].roots
            writes.append((*fitted, update, not guard))
        else:
            assignments[:] = [other for other in assignments if other is not assignment]
    for write in writes:
        hazards.note_write(context, *write)
    if node.kind == "tasklet" and len(assignments) == 1:
        node.become(assignments[0])
    return bool(writes)


def _write_need(context: Context, element: Node, update: str, reader: Reader) -> Need:
    def suits(data: Data) -> bool:
        container = data.container
        can_combine = container.dtype not in ("bool", "f16", "c128") and container.kind != "stream"
        is_free = data.roots.isdisjoint(reader.forbidden)
        return is_free and is_reachable(context, data) and (can_combine or not update)

    def accepts(data: Data, window: list[Dimension]) -> bool:
        return can_subscript(element, data)

    return Need(update, suits, accepts, fix_load=reader.index_load)


def _map(context: Context, node: Node, repair_graph: RepairGraph) -> bool:
    schedule, _, extra_ranges, declarations, statements = node.children
    del extra_ranges[_MOST_PARAMETERS - 1 :]
    extra_ranges[:] = [e for e in extra_ranges if name_of(e) != name_of(node.children[1])]
    ranges = ranges_of(node)
    names = [name_of(range_node) for range_node in ranges]
    if len(set(names)) < len(names) or not all(map(context.is_free, names)):
        return False
    # The bounds see none of the map's own parameters.
    reader = Reader(context)
    for range_node in ranges:
        for bound in range_node.children[2:4]:
            indices.repair_index(context, bound, reader.index_load)
    first_written = len(context.written)
    with context.scope():
        for range_node in ranges:
            indices.open_range(context, range_node, "parameter", 1)
            if not versions.MAPS_MAY_DESCEND:
                range_node.children[1] = GRAMMAR.node("direction.in")
        kind = schedule[0].kind if schedule else ""
        is_inner = bool(context.parallels) or context.is_concurrent
        context.parallels.append(
            Parallel(names, declarations, kind if kind in ("gpu", "fpga") and not is_inner else "")
        )
        repair_declarations(context, declarations)
        repair_statements(context, statements, repair_graph)
        context.parallels.pop()
        is_constant = not any(Affine.of(bound).terms for r in ranges for bound in r.children[2:4])
        if (is_inner and kind in ("parallel", "gpu", "fpga")) or (
            kind.startswith("unrolled") and not is_constant
        ):
            schedule.clear()
        for name in reversed(names):
            hazards.widen_written(context, first_written, name)
    return bool(statements)


def _consume(context: Context, node: Node, repair_graph: RepairGraph) -> bool:
    streams = [name for name, container in context.containers.items() if container.kind == "stream"]
    if context.parallels or not context.is_free(name_of(node)):
        return False
    if not streams:
        added = [GRAMMAR.node("stream", context.fresh_definition("def_data"), GRAMMAR.node("dtype.f64"))]
        repair_declarations(context, added)
        context.declarations += added
        streams.append(name_of(added[0]))
    named = node.children[1].children
    named[0] = named[0] if named[0] in streams else streams[-1]
    stream, first_written = context.data[named[0]], len(context.written)
    with context.scope():
        context.parallels.append(Parallel([], [], is_consume=True))
        element = consumed_element(node, stream.container)
        context.add(Data(element, 1, frozenset([element.name]), is_writable=False))
        # The body must not push to the stream that it drains.
        stream.is_writable = False
        repair_statements(context, node.children[2], repair_graph)
        stream.is_writable = True
        context.parallels.pop()
    del context.written[first_written:]
    return bool(node.children[2])


def _nested(context: Context, node: Node, repair_graph: RepairGraph) -> bool:
    arguments, graph = node.children
    inside = Context(graph.children[0], node, is_nested=True)
    inside.iterations = context.iterations
    inside.is_concurrent = context.is_concurrent or bool(context.parallels)
    inside.device = next((scope.device for scope in context.parallels if scope.device), context.device)
    # A constant is the symbol of the same name specialized, and inside a nested SDFG that must be mapped.
    for constant in (declaration for declaration in graph.children[0] if declaration.kind == "constant"):
        size = indices.default_size(context).node()
        arguments.append(GRAMMAR.node("symbol_argument", constant.children[0], size))
    graph.children[0][:] = [
        declaration for declaration in graph.children[0] if declaration.kind != "constant"
    ]
    arguments[:] = {name_of(argument): argument for argument in arguments}.values()
    for argument in arguments:
        if argument.kind == "symbol_argument":
            indices.repair_index(context, argument.children[1])
            indices.pin(context, argument.children[1])
            if context.lowest(Affine.of(argument.children[1])) < 0:
                argument.children[1].become(indices.default_size(context).node())
    passed = _pass_data(context, node, inside)
    for argument in arguments:
        if argument.kind == "symbol_argument":
            value = Affine.of(argument.children[1])
            bounds = Affine(context.lowest(value)), Affine(context.highest(value))
            inside.symbols[name_of(argument)] = Symbol("fixed", *bounds)
    repair_graph(inside, graph.children[1])
    used = effects(graph)
    for name, (data, window) in passed.items():
        is_read, is_written = directions(name, used)
        if is_read:
            hazards.note_read(context, data, window)
        if is_written:
            hazards.note_write(context, data, window, "", hazards.covers_all(inside, inside.data[name]))
    return bool(passed) and bool(used.writes)


def _pass_data(context: Context, node: Node, inside: Context) -> dict[str, tuple[Data, list[Dimension]]]:
    """Fit each data argument, as an output if the body writes it."""
    arguments, graph = node.children
    candidates = [argument for argument in arguments if argument.kind == "data_argument"]
    if not candidates and context.data:
        whole = GRAMMAR.node("whole", use(next(reversed(context.data)), "data"))
        candidates.append(GRAMMAR.node("data_argument", inside.fresh_definition("def_data"), whole))
        arguments += candidates
    wanted = effects(graph).writes & set(map(name_of, candidates))
    if candidates and not wanted:
        # A nested SDFG without an output is dropped, so its last write goes to an argument.
        for target in list(filter(None, map(destination, graph.walk())))[-1:]:
            target.children[0] = use(name_of(candidates[0]), "data")
        wanted = {name_of(candidates[0])}
    passed: dict[str, tuple[Data, list[Dimension]]] = {}
    read: set[str] = set()
    written: set[str] = set()
    for argument in candidates:
        name, access = name_of(argument), argument.children[1]
        fitted = None
        if name in wanted:
            fitted = fit_or_declare(context, access, _argument_need(context, "", read | written))
        is_writable = fitted is not None
        fitted = fitted or fit(context, access, _argument_need(context, None, written))
        if not fitted:
            if len(arguments) > 1:
                arguments[:] = [other for other in arguments if other is not argument]
            continue
        (written if is_writable else read).update(fitted[0].roots)
        passed[name] = fitted
        container = next(declared(argument, context.containers))
        for extent in container.shape:
            if passed_as(extent, arguments) is None:
                definition = inside.fresh_definition("def_symbol_size")
                arguments.append(GRAMMAR.node("symbol_argument", definition, extent.node()))
        is_initialized = hazards.is_initialized(context, *fitted)
        seen = container.seen_from_inside(arguments)
        inside.add(Data(seen, 0, frozenset([name]), is_writable, is_initialized))
    return passed


def _argument_need(context: Context, update: str | None, taken: set[str]) -> Need:
    def suits(data: Data) -> bool:
        container = data.container
        is_plain = (
            container.kind not in ("stream", "member", "table") and "offset" not in container.attributes
        )
        is_apart = data.roots.isdisjoint(taken) and hazards.may_read(context, data)
        is_usable = is_reachable(context, data) and not container.attributes & BANKS
        return is_plain and is_apart and is_usable

    return Need(update, suits, is_alias=True)
