"""The comparison of a graph's results with those of the file as it was, and the script that repeats it."""

from dataclasses import dataclass
from typing import Any

from covfuzz.targets.sdfg import native
from covfuzz.targets.sdfg.comparing import Work
from covfuzz.targets.sdfg.files import probes
from covfuzz.targets.sdfg.files.inputs import Inputs
from covfuzz.targets.sdfg.language.reference import Run
from covfuzz.targets.sdfg.native import stock
from covfuzz.targets.sdfg.native.jobs import guard_byte
from covfuzz.targets.sdfg.reproducer import called_probes

_COMPARE = """

def compare(scalars, arrays):
    expected = {{name: make_array(name, *recipe) for name, recipe in arrays.items()}}
    guards = dict(zip(arrays, {guards}))
    actual = {{name: guarded(array, guards[name]) for name, array in expected.items()}}
    run(before, **scalars, **expected)
    run(after, **scalars, **actual)
    for name in arrays:
        expect_guards(name, actual[name], guards[name])
        for i in wrong_elements(expected[name], actual[name], {tolerance:g}):
            sys.exit(f"Element {{i}} of {{name}} is {{actual[name][i]}}, not {{expected[name][i]}}")


original = load()
original.name += "_before"
{preparation}before = build(original)
"""
_BACKWARDS = """\
# Threads may take the iterations of a parallel loop in any order. This is one of them.
forwards = dace.codegen.codeobject.CodeObject.clean_code.fget
dace.codegen.codeobject.CodeObject.clean_code = property(lambda code: backwards(forwards(code)))
"""


@dataclass
class FileRun(Run):
    inputs: Inputs


def lacks_a_library(failure: native.Failure) -> bool:
    return failure.site == "undefined symbol" or (
        failure.stage == "build" and "No such file" in failure.message
    )


@dataclass(frozen=True)
class FileWork(Work):
    tolerance: float = 0
    cpu_seconds: float = 0
    is_backwards: bool = False
    preparation: str = ""
    """Source that changes `original`, the graph whose results are expected."""

    def job(self) -> native.Job:
        return native.Job(self.source, [run.arguments for run in self.runs], self.cpu_seconds)

    def excuses(self, result: native.Result) -> bool:
        return isinstance(result, native.Failure) and lacks_a_library(result)

    def wrong_elements(self, expected: Any, actual: Any) -> Any:
        return probes.wrong_elements(expected, actual, self.tolerance)

    def driver(self, runs: list[Run], has_guards: bool = False) -> str:
        if not runs:
            return super().driver(runs)
        chosen = [run.inputs for run in runs if isinstance(run, FileRun)]
        guards = [guard_byte(position) for position in range(len(chosen[0].arrays))]
        body = _COMPARE.format(guards=guards, tolerance=self.tolerance, preparation=self.preparation)
        body += f"{_BACKWARDS * self.is_backwards}after = build(sdfg)\n"
        for inputs in chosen:
            recipes = "".join(f"    {name!r}: {recipe!r},\n" for name, recipe in inputs.arrays.items())
            body += f"compare({inputs.scalars!r}, {{\n{recipes}}})\n"
        quoted = "".join(f"\n\n{source}" for source in called_probes(probes, body))
        return f"\n{probes.IMPORTS}{stock.setup_source(False, self.cpu_seconds)}{stock.GUARDS}{quoted}{body}"
