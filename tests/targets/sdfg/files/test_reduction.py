import json

import dace
import pytest

from covfuzz.targets.sdfg.files import checks, graphs, syntax
from covfuzz.targets.sdfg.files.reduction import reduce_tree

PROGRAM = """symbol N i32 = 4 array A f64[N, 40] array B f64[N] array C f64[40]
temp T f64[N] view V = A[0:N, 1]
state { map i in 0:N { T[i] = V[i] * 2 } copy A[0, 0:40] -> C }
for k in 0:N { if k < 2 { state { B[0] = 1 } } else { state {
  nested(array A = T, array B = B, symbol N = N) { state { map i in 0:N, j in 0:3 { B[i] += A[i] + 77 } } }
} } }
state { map i in 0:40 { C[i] = C[i] + 55 } reduce sum T -> B[1] }
"""


def reduced(path, is_interesting):
    def test(trees):
        return [is_interesting(syntax.compact_text(tree)) and checks.is_valid(tree) for tree in trees]

    tree = syntax.read(path)
    assert test([tree]) == [True]
    *_, best = reduce_tree(tree, test)
    return syntax.graph_of(best)


@pytest.mark.parametrize("mark", ["77", "55"])
def test_a_tasklet_is_taken_out_of_all_that_is_around_it(saved, mark):
    graph = reduced(saved(PROGRAM), lambda text: f"+ {mark}" in text)
    assert graphs.count_nodes(graph) == 3
    assert len(graphs.arrays(graph)) == 1
    assert not graph["attributes"].get("symbols")
    dace.SDFG.from_json(graph).generate_code()


def test_sizes_and_ranges_shrink(saved):
    graph = reduced(saved(PROGRAM), lambda text: "+ 55" in text and "MapEntry" in text)
    assert graphs.count_nodes(graph) == 5
    assert graphs.arrays(graph)["C"]["attributes"]["shape"] == ["2"]
    assert '"39"' not in json.dumps(graph)


def test_a_damaged_graph_is_left_as_it_is():
    tree = syntax.tree_of({"type": "SDFG", "attributes": [], "nodes": [{"type": "SDFGState", "nodes": 3}]})
    assert all(best == tree for best in reduce_tree(tree, lambda trees: [True]))
