import gzip
import json
import pickle
from pathlib import Path

import lark
import pytest

from covfuzz import Rejected
from covfuzz.errors import UsageError
from covfuzz.grammar import decode, encode
from covfuzz.targets import GRAMMARS
from covfuzz.targets.sdfg.files import case, reading, syntax

PROGRAM = "array A f64[4] state { map i in 0:4 { A[i] = 1 } }"


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data[: len(data) // 2], "is truncated"),
        (lambda data: gzip.compress(data)[:-20], "is truncated"),
        (lambda data: gzip.compress(data)[:-8] + bytes(8), "is damaged"),
        (lambda data: pickle.dumps(Trap()), "is a pickle"),
        (lambda data: gzip.compress(pickle.dumps(Trap())), "is a pickle"),
        (lambda data: pickle.dumps(Trap(), protocol=0), "is a pickle"),
        (lambda data: b"", "is empty"),
        (lambda data: b"<html>", "is no saved SDFG"),
        (lambda data: b"[1]", "no SDFG"),
        (lambda data: data.replace(b",", b";", 1), r"sdfg:2:\d+: is not valid JSON"),
        (lambda data: b'{"type": "SDFG", "a": ' + b"[" * 300 + b"]" * 300 + b"}", "nested too deeply"),
        (lambda data: b"[" * 100_000, "nested too deeply"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(saved, spoil, cause):
    path = saved(PROGRAM)
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(UsageError, match=cause):
        reading.read_graph(path)
    assert not Path("unpickled").exists()


@pytest.mark.parametrize(
    "resave",
    [
        gzip.compress,
        lambda data: b"\xef\xbb\xbf\r\n" + data.replace(b"\n", b"\r\n"),
        lambda data: data.decode().encode("utf-16"),
        lambda data: json.dumps(json.loads(data), sort_keys=True).encode(),
    ],
)
def test_a_file_means_the_same_however_it_was_saved(saved, resave):
    path = saved(PROGRAM)
    graph = json.loads(path.read_text())
    path.write_bytes(resave(path.read_bytes()))
    tree = syntax.read(path)
    assert syntax.graph_of(tree) == graph
    assert {"state", "access", "scope_node", "memlet", "range"} <= {node.kind for node in tree.walk()}


def test_lark_parses_what_dace_saves_to_the_same_tree(saved):
    path = saved(
        "array A f64[4] for k in 0:3 { if k < 1 { state { nested(array A = A) { state { A[0] = 1 } } } } }"
    )
    lark.Lark((GRAMMARS / "sdfg_json.lark").read_text(), parser="lalr").parse(path.read_text())
    tree = syntax.read(path)
    assert syntax.grammar().parse(path.read_text()) == tree
    assert decode(syntax.grammar().start, encode(syntax.grammar().start, tree)) == tree


def test_a_file_of_another_version_is_refused_as_that(saved, check):
    path = saved(PROGRAM)
    graph = json.loads(path.read_text().replace('"Tasklet"', '"Novelty"')) | {"dace_version": "9.1"}
    path.write_text(json.dumps(graph))
    outcome = check("simplify", path)
    assert isinstance(outcome, Rejected)
    assert "saved by DaCe 9.1" in str(outcome)
    assert "Novelty" in str(outcome)


def test_a_stored_program_holds_its_steps_and_symbols(saved):
    path = saved(PROGRAM)
    tree = case.read(path, "transform", ["MapTiling"], {"N": 8})
    path.write_bytes(case.write(tree, path))
    assert case.read(path, "transform", [], {}) == tree
    assert case.Case.of(case.read(path, "transform", ["MapFusion"], {})).steps[0].name == "MapFusion"
    assert case.Case.of(case.read(path, "simplify", [], {})).steps[0].name == "simplify"
    text = path.read_text()
    for old, new, cause in [('"format": 1', '"format": 2', "upgrade covfuzz"), ('"all"', "-1", "is damaged")]:
        path.write_text(text.replace(old, new, 1))
        with pytest.raises(UsageError, match=cause):
            case.read(path, "transform", [], {})


@pytest.mark.parametrize("text", ["N", "N=", "=8", "N=eight", "N=nan", "2=3"])
def test_a_symbol_needs_a_name_and_a_number(text):
    with pytest.raises(UsageError, match="like N=8"):
        case.parse_symbols([text])
