"""Declarations as symbols, constants and data descriptors."""

from itertools import count

from covfuzz.grammar import Node
from covfuzz.targets.sdfg import versions
from covfuzz.targets.sdfg.language.affine import Affine
from covfuzz.targets.sdfg.language.containers import DTYPES, Container, declared, passed_as, span_of
from covfuzz.targets.sdfg.language.syntax import name_of
from covfuzz.targets.sdfg.lowering.script import Graph

_KEYWORDS = {
    "heap": "storage=dace.StorageType.CPU_Heap",
    "register": "storage=dace.StorageType.Register",
    "thread_local": "storage=dace.StorageType.CPU_ThreadLocal",
    "gpu_global": "storage=dace.StorageType.GPU_Global",
    "gpu_shared": "storage=dace.StorageType.GPU_Shared",
    "state_lifetime": "lifetime=dace.AllocationLifetime.State",
    "sdfg_lifetime": "lifetime=dace.AllocationLifetime.SDFG",
    "global_lifetime": "lifetime=dace.AllocationLifetime.Global",
    "persistent": "lifetime=dace.AllocationLifetime.Persistent",
    "aligned": "alignment=64",
    "may_alias": "may_alias=True",
}
_FPGA_GLOBAL = "storage=dace.StorageType.FPGA_Global"
if versions.HAS_FPGA:
    _KEYWORDS |= {
        "fpga_global": _FPGA_GLOBAL,
        "fpga_local": "storage=dace.StorageType.FPGA_Local",
        "ddr_bank": _FPGA_GLOBAL + ', location={"memorytype": "DDR", "bank": "1"}',
        "hbm_banks": _FPGA_GLOBAL + ', location={"memorytype": "HBM", "bank": "0:BANKS"}',
    }
_METHODS = {"view": "add_view", "reference": "add_reference", "stream": "add_stream"}


def declare(graph: Graph, declarations: list[Node]) -> None:
    for node in declarations:
        name = name_of(node)
        if node.kind == "symbol":
            graph.add_symbol(name, node.children[1].kind)
        elif node.kind == "constant":
            graph.add_symbol(name, "i64")
            graph.header.append(f'{graph.variable}.add_constant("{name}", {node.children[1]})')
        elif node.kind == "structure":
            _add_structure(graph, node)
        else:
            container = next(declared(node, graph.containers))
            add_container(graph, container)
            if node.kind == "table":
                graph.script.imports.add("import numpy as np")
                values = f"np.array([{', '.join(node.children[2])}], np.{DTYPES[container.dtype]})"
                graph.header.append(f'{graph.variable}.add_constant("{name}", {values})')


def add_container(graph: Graph, container: Container) -> None:
    options = (container.name + f"_{number}" * bool(number) for number in count())
    label = next(option for option in options if option not in graph.used_labels)
    graph.used_labels.add(label)
    graph.containers[container.name], graph.labels[container.name] = container, label
    is_single = container.is_scalar or container.kind == "stream"
    arguments = [f'"{label}"', *([] if is_single else [graph.objects(container.shape)])]
    arguments.append(f"dace.{DTYPES[container.dtype]}")
    if not is_single and not container.is_row_major:
        strides, total = container.layout
        arguments += [f"strides={graph.objects(strides)}", f"total_size={graph.objects([total])[1:-1]}"]
    if "offset" in container.attributes:
        arguments.append(f"offset={[-1] * len(container.shape)}")
    if container.is_transient or container.kind == "table":
        arguments.append("transient=True")
    keywords = (_KEYWORDS[name] for name in sorted(container.attributes) if name in _KEYWORDS)
    arguments += [keyword.replace("BANKS", str(container.shape[0])) for keyword in keywords]
    method = _METHODS.get(container.kind, "add_scalar" if container.is_scalar else "add_array")
    graph.header.append(f"{graph.variable}.{method}({', '.join(arguments)})")


def _add_structure(graph: Graph, node: Node) -> None:
    name, members = name_of(node), []
    for member in declared(node, graph.containers):
        graph.containers[member.name], graph.labels[member.name] = member, f"{name}.{member.name}"
        dtype = f"dace.{DTYPES[member.dtype]}"
        descriptor = (
            f"Scalar({dtype})" if member.is_scalar else f"Array({dtype}, {graph.objects(member.shape)})"
        )
        members.append(f'"{member.name}": dace.data.{descriptor}')
    # The name of the C++ type must be unique in the whole program.
    arguments = f'{{{", ".join(members)}}}, "{graph.script.variable("Record")}", {bool(node.children[1])}'
    graph.header.append(f'{graph.variable}.add_datadesc("{name}", dace.data.Structure({arguments}))')


def declare_arguments(outer: Graph, inner: Graph, arguments: list[Node]) -> dict[str, str]:
    """Give a nested SDFG its symbols and arrays. Returns the symbol mapping."""
    mapping = {name_of(a): str(Affine.of(a.children[1])) for a in arguments if a.kind == "symbol_argument"}
    for name in mapping:
        inner.add_symbol(name, "i32")

    def inside(stride: Affine) -> Affine:
        if (known := passed_as(stride, arguments)) is not None:
            return known
        name = inner.script.variable("stride")
        mapping[name] = str(stride)
        inner.add_symbol(name, "i32")
        return Affine.symbol(name)

    for argument in arguments:
        if argument.kind == "data_argument":
            passed = next(declared(argument, outer.containers))
            container = passed.seen_from_inside(arguments)
            if container.is_window and not container.is_scalar:
                strides = list(map(inside, passed.layout[0]))
                container.layout = strides, span_of(container.shape, strides)
            add_container(inner, container)
    return mapping
