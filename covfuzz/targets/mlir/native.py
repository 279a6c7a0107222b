"""A script that bufferizes a program, compiles it and runs it, with nothing but MLIR's own tools."""

from __future__ import annotations

import shlex
import shutil
from dataclasses import dataclass
from math import isnan
from pathlib import Path

import numpy as np

from covfuzz.targets.llvm import scripts
from covfuzz.targets.llvm.scripts import GIVE_UP
from covfuzz.targets.llvm.tools import beside, find_program
from covfuzz.targets.mlir.backends import pipeline_for
from covfuzz.targets.mlir.language.operation import Block
from covfuzz.targets.mlir.language.program import Program
from covfuzz.targets.mlir.language.regions import Call
from covfuzz.targets.mlir.language.values import Type, Value, dense
from covfuzz.targets.mlir.language.vector import PrintTensor
from covfuzz.targets.mlir.language.writer import Writer

LOWERING = """\\
  --scf-forall-to-for --convert-linalg-to-loops --convert-vector-to-scf=full-unroll \\
  --expand-strided-metadata --lower-affine --convert-scf-to-cf --convert-vector-to-llvm \\
  --finalize-memref-to-llvm --convert-arith-to-llvm --convert-index-to-llvm --convert-func-to-llvm \\
  --convert-cf-to-llvm --convert-ub-to-llvm --reconcile-unrealized-casts"""
_RUN = f"""
for tool in "$LOWERING_OPT" "$MLIR_RUNNER"; do
  command -v "$tool" >/dev/null || {{ echo "not run natively: no $tool" >&2; {GIVE_UP}; }}
done
"$LOWERING_OPT" bufferized.mlir -o lowered.mlir {LOWERING} || {GIVE_UP}
bin=$(dirname "$(readlink -f "$(command -v "$MLIR_RUNNER")")")
library=$(ls "$bin"/../lib/libmlir_c_runner_utils.so* | head -n 1)
[ -n "$library" ] || {{ echo "not run natively: no libmlir_c_runner_utils" >&2; {GIVE_UP}; }}
# New memory is filled with junk, so that it cannot be right by chance.
GLIBC_TUNABLES=glibc.malloc.tcache_count=0:glibc.malloc.perturb=165 LLVM_DISABLE_SYMBOLIZATION=1 \\
  "$MLIR_RUNNER" lowered.mlir -e main --entry-point-result=void --shared-libs="$library" \\
  > output.txt 2> errors.txt
status=$?
[ $status -le 128 ] || {{ echo "FAIL: the program dies of signal $((status - 128))"; exit 1; }}
[ $status = 0 ] || {{ cat errors.txt >&2; {GIVE_UP}; }}
grep -oE -- '-?[0-9]+' output.txt | paste expected.txt - | awk -F '\\t' '
  $2 != "?" && $2 != $3 {{ print "FAIL: " $1 ": expected " $2 ", found " $3; failed = 1 }}
  END {{ exit failed }}'"""


@dataclass(frozen=True)
class Runner:
    """An `mlir-runner`, and the `mlir-opt` of its build to lower for it."""

    path: str = "mlir-runner"
    opt: str = "mlir-opt"

    @classmethod
    def find(cls, mlir_opt: str = "") -> Runner | None:
        """The one beside that `mlir-opt`, else the newest that is installed."""
        for opt in filter(None, (mlir_opt, find_program("mlir-opt"))):
            if runner := beside(str(shutil.which(opt)), "mlir-opt", "mlir-runner"):
                named = Path(opt).name.replace("mlir-opt", "mlir-runner")
                return cls(runner if opt == mlir_opt or not shutil.which(named) else named, opt)
        return None


def driver(program: Program) -> str:
    """A `@main` that prints what `@entry` returns. It passes buffers, so that the pass copies nothing on
    the way in, and puts a read-only argument in read-only memory."""
    writer, entry = Writer(), program.entry
    globals_, arguments = "", []
    for number, (array, readonly) in enumerate(zip(program.inputs, entry.readonly, strict=True)):
        type_ = Type.static(array.shape)
        name = f"@argument{number} : {str(type_).replace('tensor', 'memref')}"
        globals_ += f'memref.global "private"{" constant" * readonly} {name} = {dense(array)}\n'
        buffer = writer.define(f"memref.get_global {name}")
        types = f"{name.partition(' : ')[2]} to {type_}"
        arguments.append(
            Value(writer.define(f"bufferization.to_tensor {buffer} restrict writable : {types}"), type_)
        )
    results = [Value(f"%result{number}", type_) for number, type_ in enumerate(entry.types)]
    Block([(results, Call(entry, arguments)), *(([], PrintTensor(value)) for value in results)], []).write(
        writer, []
    )
    writer.add("return")
    return f"{globals_}func.func @main() {writer.body()}\n"


def expected_lines(program: Program) -> str:
    """A label and a value for each number that is printed. `?` is any."""
    return "".join(
        f"{label}{list(index) or ''}\t{'?' if isnan(value) else int(value)}\n"
        for label, array in program.expected
        for index, value in np.ndenumerate(array)
    )


def command(mlir_opt: str, options: str, file: str = "test.mlir") -> str:
    return f"{mlir_opt} {file} {shlex.quote(f'--pass-pipeline={pipeline_for(options)}')}"


def script_that_bufferizes(module: str, mlir_opt: str, all_options: list[str], flags: str = "") -> str:
    """It fails if the pass dies, or if its output does not verify. A refusal is no failure."""
    lines = [*_opening(mlir_opt), scripts.file("test.mlir", module)]
    for options in all_options:
        run = command(scripts.timed("MLIR_OPT") + flags, options)
        lines += [
            f"{run} --verify-each=0 > /dev/null",
            f"case $? in 0) {run} > /dev/null || exit 1;; 1) ;; *) exit 1;; esac",
        ]
    return "\n".join(lines) + "\n"


def script_that_runs(program: Program, mlir_opt: str, options: str, runner: Runner) -> str:
    bufferize = command('"$MLIR_OPT"', options, "-")
    lines = [
        *_opening(mlir_opt, LOWERING_OPT=runner.opt, MLIR_RUNNER=runner.path),
        scripts.file("test.mlir", program.mlir),
        scripts.file("main.mlir", driver(program)),
        scripts.file("expected.txt", expected_lines(program)),
        f"bufferize() {{ {bufferize} --mlir-print-op-generic -o bufferized.mlir; }}",
        "bufferize < test.mlir",
        "case $? in 0) ;; 1) echo 'the pass refuses the program'; exit 0;; *) exit 1;; esac",
        f"cat test.mlir main.mlir | bufferize || {GIVE_UP}",
    ]
    return "\n".join(lines) + _RUN + "\n"


def _opening(mlir_opt: str, **others: str) -> list[str]:
    lines = [*scripts.opening("MLIR_OPT"), *scripts.required("MLIR_OPT", mlir_opt)]
    lines += (line for variable, program in others.items() for line in scripts.default(variable, program))
    return [*lines, scripts.ENTER_SCRATCH]
