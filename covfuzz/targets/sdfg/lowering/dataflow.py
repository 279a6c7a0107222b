"""Statements as nodes and memlets."""

from collections.abc import Callable

from covfuzz.grammar import Node
from covfuzz.targets.sdfg import versions
from covfuzz.targets.sdfg.language.affine import ONE, Affine
from covfuzz.targets.sdfg.language.arithmetic import IDENTITIES
from covfuzz.targets.sdfg.language.containers import (
    DTYPES,
    Container,
    Dimension,
    consumed_element,
    dimensions,
)
from covfuzz.targets.sdfg.language.effects import Effects, directions, effects
from covfuzz.targets.sdfg.language.syntax import (
    UPDATES,
    Range,
    assignments_of,
    inner,
    name_of,
    python,
    ranges_of,
)
from covfuzz.targets.sdfg.lowering.descriptors import add_container, declare, declare_arguments
from covfuzz.targets.sdfg.lowering.scopes import CONFLICT_RESOLUTIONS, Port, Scope
from covfuzz.targets.sdfg.lowering.script import Graph

LowerGraph = Callable[[Graph, list[Node], list[Node]], list[str]]
CAN_FOLLOW_EMPTY_MEMLET = ("assignment", "tasklet", "map", "nested")

_SCHEDULES = {
    "sequential": ", dace.ScheduleType.Sequential",
    "parallel": ", dace.ScheduleType.CPU_Multicore",
    "unrolled": ", dace.ScheduleType.Sequential, unroll=True",
    "unrolled_twice": ", dace.ScheduleType.Sequential, unroll=True",
    "gpu": ", dace.ScheduleType.GPU_Device",
    "fpga": ", dace.ScheduleType.FPGA_Device" * versions.HAS_FPGA,
}
_TUNINGS = {
    "static": "omp_schedule = dace.dtypes.OMPScheduleType.Static",
    "dynamic": "omp_schedule = dace.dtypes.OMPScheduleType.Dynamic",
    "guided": "omp_schedule = dace.dtypes.OMPScheduleType.Guided",
    "chunked": "omp_schedule, MAP.omp_chunk_size = dace.dtypes.OMPScheduleType.Dynamic, 2",
    "two_threads": "omp_num_threads = 2",
    "collapsed": "collapse = len(MAP.params)",
    "unrolled_twice": "unroll_factor = 2",
}


def lower_statement(scope: Scope, node: Node, used: Effects, lower_graph: LowerGraph) -> None:
    match node.kind:
        case "assignment" | "tasklet":
            first = last = _tasklet(scope, assignments_of(node))
        case "map":
            first, last = _map(scope, node, lower_graph)
        case "consume":
            first, last = _consume(scope, node, lower_graph)
        case "nested":
            first = last = _nested(scope, node, lower_graph)
        case "copy" | "fetch":
            first = last = _copy(scope, node)
        case _:
            first = last = _library_node(scope, node)
    scope.finish(used, first, last)


def _window(scope: Scope, access: Node) -> list[Dimension]:
    return dimensions(access, scope.state.graph.containers[name_of(access)])


def _feed(scope: Scope, access: Node, port: Port) -> None:
    name = name_of(access)
    scope.state.connect(scope.read(name), port, scope.state.memlet(name, _window(scope, access)))


def _drain(scope: Scope, port: Port, access: Node) -> None:
    name = name_of(access)
    scope.state.connect(port, scope.write(name, ""), scope.state.memlet(name, _window(scope, access)))


def _connectors(names: list[str]) -> str:
    """A dictionary keeps the order that a set would lose."""
    return "{" + ", ".join(f'"{name}": None' for name in names) + "}"


def _tasklet(scope: Scope, assignments: list[Node]) -> str:
    state = scope.state
    node = state.graph.script.variable("tasklet")
    inputs: dict[str, str] = {}
    outputs: list[tuple[str, str, str]] = []

    def locate(element: Node, update: str = "", extra: str = "") -> tuple[str, str]:
        """The memlet, and the subscript that the code needs after the connector."""
        indices = element.children[1]
        if element.kind == "load" and not any(part.kind == "load" for i in indices for part in i.walk()):
            return state.memlet(name_of(element), _window(scope, element), update, extra), ""
        subscript = ", ".join(python(index, read) for index in indices)
        return state.memlet(name_of(element), None, update, extra or ", volume=1"), f"[{subscript}]"

    def read(element: Node) -> str:
        memlet, subscript = locate(element)
        key = memlet + subscript
        if key not in inputs:
            inputs[key] = f"in{len(inputs)}"
            source = scope.read(name_of(element))
            if not subscript and _has_direct_edges(state.graph):
                source, memlet = _relay(scope, source, memlet, state.graph.containers[name_of(element)].dtype)
            state.connect(source, Port(node, inputs[key]), memlet)
        return inputs[key] + subscript

    code = []
    for assignment in assignments:
        element, update_node, value, guard = assignment.children
        update = UPDATES[update_node.kind]
        memlet, subscript = locate(element, update, ", dynamic=True" * bool(guard))
        condition = f"if {python(inner(guard), read)}: " if guard else ""
        code.append(f"{condition}out{len(outputs)}{subscript} = {python(value, read)}")
        outputs.append((name_of(element), update, memlet))
    for number, (name, update, memlet) in enumerate(outputs):
        state.connect(Port(node, f"out{number}"), scope.write(name, update), memlet)
    connectors = (
        f"{_connectors(list(inputs.values()))}, {_connectors([f'out{n}' for n in range(len(outputs))])}"
    )
    body = "\\n".join(code)
    scope.add(f'{node} = {state.variable}.add_tasklet("compute", {connectors}, "{body}")', node)
    return node


def _has_direct_edges(graph: Graph) -> bool:
    """An empty memlet would order the tasklet after a write through a reference, and not its relays."""
    is_wanted = versions.HAS_DIRECT_EDGES and graph.script.program.has("direct_edges")
    return is_wanted and all(container.kind != "reference" for container in graph.containers.values())


def _relay(scope: Scope, source: Port, memlet: str, dtype: str) -> tuple[Port, str]:
    """A tasklet that hands one value to the next with no access node between them."""
    state, graph = scope.state, scope.state.graph
    node = graph.script.variable("relay")
    add_container(graph, Container(node, "temp", dtype, [ONE], is_scalar=True))
    scope.add(f'{node} = {state.variable}.add_tasklet("relay", {{"in0"}}, {{"out0"}}, "out0 = in0")', node)
    state.connect(source, Port(node, "in0"), memlet)
    return Port(node, "out0"), state.memlet(node)


def _map(scope: Scope, node: Node, lower_graph: LowerGraph) -> tuple[str, str]:
    state, graph = scope.state, scope.state.graph
    entry, exit_node = graph.script.variable("entry"), graph.script.variable("exit")
    graph.script.has_scopes = True
    dynamic: dict[str, str] = {}

    def bound_connector(element: Node) -> str:
        if (key := python(element)) not in dynamic:
            dynamic[key] = graph.script.variable("bound")
            state.connectors.append(f'{entry}.add_in_connector("{dynamic[key]}")')
            _feed(scope, element, Port(entry, dynamic[key]))
        return dynamic[key]

    ranges = ", ".join(_range(graph, Range.of(part), bound_connector) for part in ranges_of(node))
    schedule = node.children[0][0].kind if node.children[0] else ""
    line = (
        f'{entry}, {exit_node} = {state.variable}.add_map("loop", {{{ranges}}}{_SCHEDULES.get(schedule, "")})'
    )
    if schedule in _TUNINGS:
        line += f"\nMAP.{_TUNINGS[schedule]}".replace("MAP", f"{entry}.map")
    scope.add(line, entry, exit_node)
    inside = Scope(state, scope, entry, exit_node)
    graph.used_labels.update(
        name_of(part) for part in graph.tree.walk() if part.production.defines == "symbol"
    )
    declare(graph, node.children[3])
    inside.locals = set(map(name_of, node.children[3]))
    _body(inside, node.children[4], lower_graph)
    return entry, exit_node


def _range(graph: Graph, bounds: Range, element: Callable[[Node], str]) -> str:
    kinds = {part.kind for bound in (bounds.start, bounds.stop) for part in bound.walk()}
    as_objects = graph.script.program.has("symbol_objects") and kinds.isdisjoint(
        ("load", "minimum", "maximum")
    )
    symbol = graph.symbol_object if as_objects else str

    def text(bound: Node, shift: int) -> str:
        return python((Affine.of(bound) + shift).node(), element, symbol)

    if as_objects:
        ends = [text(bounds.start, 0), text(bounds.stop, -1)][:: -1 if bounds.descends else 1]
        return f'"{bounds.name}": ({ends[0]}, {ends[1]}, {"-" * bounds.descends}{bounds.step})'
    if bounds.descends:
        return f'"{bounds.name}": "{text(bounds.stop, -1)}:{text(bounds.start, -1)}:-{bounds.step}"'
    step = f":{bounds.step}" * (bounds.step > 1)
    return f'"{bounds.name}": "{text(bounds.start, 0)}:{text(bounds.stop, 0)}{step}"'


def _body(inside: Scope, statements: list[Node], lower_graph: LowerGraph) -> None:
    for statement in statements:
        lower_statement(inside, statement, effects(statement), lower_graph)
    inside.close()


def _consume(scope: Scope, node: Node, lower_graph: LowerGraph) -> tuple[str, str]:
    state, graph, script = scope.state, scope.state.graph, scope.state.graph.script
    entry, exit_node, tasklet = script.variable("entry"), script.variable("exit"), script.variable("tasklet")
    script.has_scopes = True
    element, stream = name_of(node), name_of(node.children[1])
    scope.add(
        f'{entry}, {exit_node} = {state.variable}.add_consume("drain", ("worker", "2"))', entry, exit_node
    )
    state.connect(scope.read(stream), Port(entry, "IN_stream"), state.memlet(stream, extra=", dynamic=True"))
    inside = Scope(state, scope, entry, exit_node)
    add_container(graph, consumed_element(node, graph.containers[stream]))
    inside.locals = {element}
    inside.add(
        f'{tasklet} = {state.variable}.add_tasklet("take", {{"in0"}}, {{"out0"}}, "out0 = in0")', tasklet
    )
    state.connect(Port(entry, "OUT_stream"), Port(tasklet, "in0"), state.memlet(stream))
    state.connect(Port(tasklet, "out0"), inside.write(element, ""), state.memlet(element))
    inside.finish(Effects(set(), {element}), tasklet, tasklet)
    _body(inside, node.children[2], lower_graph)
    return entry, exit_node


def _copy(scope: Scope, node: Node) -> str:
    state = scope.state
    named, other = node.children[:2]
    source, destination = (named, other) if node.kind == "copy" else (other, named)
    update = inner(node.children[2], "", lambda operator: operator.kind) if node.kind == "copy" else ""
    # A memlet that crosses a scope names the container outside it.
    if scope.parent and name_of(other) not in scope.locals:
        named, other = other, named
    other_subset = state.graph.subset(name_of(other), _window(scope, other))
    memlet = state.memlet(name_of(named), _window(scope, named), update, f', other_subset="{other_subset}"')
    start, end = scope.read(name_of(source)), scope.write(name_of(destination), update)
    state.connect(start, end, memlet)
    return start.node if end.connector else end.node


def _library_node(scope: Scope, node: Node) -> str:
    state, script = scope.state, scope.state.graph.script
    variable = script.variable(node.kind)
    *operands, result = (child for child in node.children if isinstance(child, Node) and child.children)
    inputs: list[str | None]
    output: str | None
    if node.kind == "reduce":
        operator, axis = node.children[0].kind, inner(node.children[2], None, int)
        long_axes = [n for n, dimension in enumerate(_window(scope, operands[0])) if dimension.length != ONE]
        axes = None if axis is None else [long_axes[axis]]
        line = (
            f'{state.variable}.add_reduce("{CONFLICT_RESOLUTIONS[operator]}", {axes}, {IDENTITIES[operator]})'
        )
        inputs, output = [None], None
    elif node.kind == "matmul":
        script.imports.add("from dace.libraries.blas import MatMul")
        line, inputs, output = f'MatMul("matmul")\n{state.variable}.add_node({variable})', ["_a", "_b"], "_c"
    else:
        script.imports.add(f"from {versions.TRANSPOSE} import Transpose")
        dtype = DTYPES[state.graph.containers[name_of(result)].dtype]
        line = f'Transpose("transpose", dace.{dtype})\n{state.variable}.add_node({variable})'
        inputs, output = ["_inp"], "_out"
    scope.add(f"{variable} = {line}", variable)
    for operand, connector in zip(operands, inputs, strict=True):
        _feed(scope, operand, Port(variable, connector))
    _drain(scope, Port(variable, output), result)
    return variable


def _nested(scope: Scope, node: Node, lower_graph: LowerGraph) -> str:
    state, outer, script = scope.state, scope.state.graph, scope.state.graph.script
    arguments, body = node.children
    variable = script.variable("nested")
    script.has_scopes = True
    graph = Graph(script, script.variable("inner"), body)
    mapping = declare_arguments(outer, graph, arguments)
    lines = lower_graph(graph, *body.children)
    used, inputs, outputs = effects(body), [], []
    for argument in arguments:
        if argument.kind == "data_argument":
            name = name_of(argument)
            is_read, is_written = directions(name, used)
            if is_read:
                inputs.append(name)
                _feed(scope, argument.children[1], Port(variable, name))
            if is_written:
                outputs.append(name)
                _drain(scope, Port(variable, name), argument.children[1])
    parent = f"{outer.variable}, " * versions.NESTED_TAKES_PARENT
    call = f"{graph.variable}, {parent}{_connectors(inputs)}, {_connectors(outputs)}, {mapping}".replace(
        "'", '"'
    )
    scope.add("\n".join([*lines, f"{variable} = {state.variable}.add_nested_sdfg({call})"]), variable)
    if versions.NESTED_NEEDS_INTEGRATION:
        script.integration.append(f"{variable}.integrate_into_parent()")
    return variable
