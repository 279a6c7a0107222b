"""Places a failing SDFG file in the middle of a large graph, and measures how `tmin` reduces that.

    python benchmarks/load_reduction.py part.sdfg transform --apply MapTiling

The rest is a chain of states with maps, nested SDFGs, loops and branches. It feeds the part's inputs, and
reads its results.
"""

import json
import resource
import tempfile
from pathlib import Path

import click
import dace
from figures import covfuzz, report

from covfuzz.targets.sdfg.files.graphs import count_nodes

N = dace.symbol("width")


def add_stage(sdfg, number, source, target):
    """Returns its first state and its last."""
    state = sdfg.add_state(f"stage_{number}")
    if number % 4 == 3:
        inner = dace.SDFG(f"inner_{number}")
        for name in "XY":
            inner.add_array(name, [N], dace.float64)
        add_map(inner.add_state("body"), "X", "Y", number)
        node = dace.nodes.NestedSDFG(inner.name, inner, {"X"}, {"Y"}, {"width": N})
        state.add_node(node)
        state.add_edge(state.add_read(source), None, node, "X", dace.Memlet(f"{source}[0:width]"))
        state.add_edge(node, "Y", state.add_write(target), None, dace.Memlet(f"{target}[0:width]"))
    else:
        add_map(state, source, target, number)
    if number % 6 != 1:
        return state, state
    before, guard, after = (sdfg.add_state(f"{name}_{number}") for name in ("before", "guard", "after"))
    counter = f"t{number}"
    sdfg.add_edge(before, guard, dace.InterstateEdge(assignments={counter: "0"}))
    sdfg.add_edge(guard, state, dace.InterstateEdge(f"{counter} < 2"))
    sdfg.add_edge(state, guard, dace.InterstateEdge(assignments={counter: f"{counter} + 1"}))
    sdfg.add_edge(guard, after, dace.InterstateEdge(f"not ({counter} < 2)"))
    return before, after


def add_map(state, source, target, number):
    inputs = {"a": dace.Memlet(f"{source}[k]"), "b": dace.Memlet(f"{source}[width - 1 - k]")}
    code, output = f"c = (a + b) * 0.5 + {number % 3}", {"c": dace.Memlet(f"{target}[k]")}
    state.add_mapped_tasklet(f"mix_{number}", {"k": "0:width"}, inputs, code, output, external_edges=True)


def add_link(sdfg, label, source, target):
    """Carries one element from an array to another."""
    state = sdfg.add_state(label)
    tasklet = state.add_tasklet(label, {"a"}, {"b"}, "b = a")
    first = {
        name: dace.Memlet(f"{name}[{', '.join('0' * len(sdfg.arrays[name].shape))}]")
        for name in (source, target)
    }
    state.add_edge(state.add_read(source), None, tasklet, "a", first[source])
    state.add_edge(tasklet, "b", state.add_write(target), None, first[target])
    return state


def embed(sdfg, nodes):
    """Adds at least that many nodes, half before the graph's own and half after."""
    start, [end] = sdfg.start_block, sdfg.sink_nodes()[:1]
    others = sdfg.sink_nodes()[1:]
    own = [name for name, data in sdfg.arrays.items() if not data.transient and data.dtype == dace.float64]
    stages = nodes // 6 + 1
    sdfg.add_symbol("width", dace.int32)
    for number in range(stages + 1):
        sdfg.add_array(f"field_{number}", [N], dace.float64, transient=0 < number < stages)
    chain = [add_stage(sdfg, number, f"field_{number}", f"field_{number + 1}") for number in range(stages)]
    middle = f"field_{stages // 2}"
    feed, drain = add_link(sdfg, "feed", middle, own[0]), add_link(sdfg, "drain", own[-1], middle)
    chain[stages // 2 : stages // 2] = [(feed, feed), (start, end), (drain, drain)]
    for (_, last), (first, _) in zip(chain, chain[1:], strict=False):  # noqa: RUF007
        sdfg.add_edge(last, first, dace.InterstateEdge())
    for other in others:
        sdfg.add_edge(other, drain, dace.InterstateEdge())
    sdfg.start_block = sdfg.node_id(chain[0][0])


@click.command(help=__doc__, context_settings={"ignore_unknown_options": True})
@click.argument("part", type=click.Path(exists=True, path_type=Path))
@click.argument("target")
@click.argument("options", nargs=-1)
@click.option("--nodes", default=500, show_default=True)
@click.option("--keep", type=click.Path(path_type=Path), help="A folder for big.sdfg and small.sdfg.")
def main(part, target, options, nodes, keep):
    sdfg = dace.SDFG.from_file(str(part))
    embed(sdfg, nodes)
    sdfg.validate()
    with tempfile.TemporaryDirectory() as name:
        big, small = (Path(keep or name, f"{size}.sdfg") for size in ("big", "small"))
        sdfg.save(str(big))
        click.echo(covfuzz("tmin", target, big, "-o", small, *options).strip())
        dace.SDFG.from_file(str(small)).validate()
        before, after = (count_nodes(json.loads(path.read_text())) for path in (big, small))
    report(f"{part.stem}: nodes and states left of {before}", after)
    report(f"{part.stem}: CPU seconds", sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))


if __name__ == "__main__":
    main()
