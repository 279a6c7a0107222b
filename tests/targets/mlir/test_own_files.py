import json

import pytest

from covfuzz.errors import UsageError
from covfuzz.targets import load_target

FINE = """func.func @fine(%t: tensor<2xf32>, %f: f32, %i: index) -> tensor<2xf32> {
  %0 = tensor.insert %f into %t[%i] : tensor<2xf32>
  return %0 : tensor<2xf32>
}
"""
REFUSED = """func.func @refused(%t: tensor<2xf32>) {
  "unknown.op"(%t) : (tensor<2xf32>) -> ()
  return
}
"""
RUN = '// RUN: mlir-opt %s -one-shot-bufferize="bufferize-function-boundaries test-analysis-only"\n'
DIES_ON_SEED_7 = """case "$module $*" in *@doomed*seed=7*) kill -SEGV $$;; esac"""


def joined(*splits):
    return "\n// -----\n\n".join(splits)


def test_splits_are_swept_with_the_options_of_the_run_line(available, covfuzz, folder):
    available("bufferize")
    (folder / "a tëst.mlir").write_text("\ufeff" + joined(RUN + FINE, REFUSED, FINE), newline="\r\n")
    (folder / "plain.mlir").write_text(joined(FINE, REFUSED))
    with_run_line, plain = json.loads(
        covfuzz("run", "bufferize", "a tëst.mlir", "plain.mlir", "--json").stdout
    )
    assert with_run_line["outcome"] == "ok"
    assert (
        "2 of 3 splits bufferize, in 19 orders; the first that does not is at line 8"
        in with_run_line["summary"]
    )
    assert plain["summary"].startswith("2 of 2 splits")


def test_a_crash_names_its_split_and_seed_and_is_reduced(iree, wrapped, covfuzz, folder):
    option = ["--mlir-opt", wrapped(iree.tool.path, DIES_ON_SEED_7)]
    (folder / "test.mlir").write_text(joined(FINE, "func.func private @doomed()\n"))
    [row] = json.loads(covfuzz("run", "bufferize", "test.mlir", "--json", *option, status=1).stdout)
    assert row["outcome"] == "crash"
    assert row["summary"].startswith("split at line 7") and "analysis-fuzzer-seed=7" in row["summary"]
    covfuzz("tmin", "bufferize", "test.mlir", "-o", "small.mlir", *option)
    assert (folder / "small.mlir").read_text() == "func.func private @doomed()\n"


def test_a_file_that_is_no_mlir_is_refused_with_the_place(iree, tmp_path):
    path = tmp_path / "broken.mlir"
    path.write_text("// A comment.\n// -----\n" + FINE.replace("into", "onto"))
    with pytest.raises(UsageError, match=r"broken\.mlir:4: iree-opt cannot read it: .*into"):
        load_target("bufferize").for_file(path).read(path)
