"""The stand-in target for `.cl` files."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from covfuzz.errors import UsageError
from covfuzz.grammar import Grammar, Node
from covfuzz.grammar.grammar import read_text
from covfuzz.target import Finding, Passed, Rejected, Target
from covfuzz.targets.opencl import driver, oclgrind, platforms
from covfuzz.targets.opencl.language.case import lower
from covfuzz.targets.opencl.language.operations import OPERATIONS
from covfuzz.targets.opencl.language.shortcuts import lone_expression
from covfuzz.targets.opencl.launch import OPTIONS, Buffers, Launch
from covfuzz.targets.opencl.own import screening
from covfuzz.targets.opencl.own.dead_code import with_dead_code
from covfuzz.targets.opencl.own.sizes import Sizes
from covfuzz.targets.opencl.own.vote import vote
from covfuzz.targets.opencl.platforms import Device
from covfuzz.targets.opencl.processes import DeviceProcess
from covfuzz.targets.opencl.runs import Fault, Run
from covfuzz.targets.opencl.types import ELEMENTS, Type
from covfuzz.targets.opencl.verdicts import fails, finding, precedence

_LINES = r"""
start: LINE*
LINE: /[^\n]*\n/
"""


def own_kernels(generated: Target, devices: Callable[[], Sequence[Device]], sizes: Sizes) -> Target:
    grammar = Grammar(_LINES)

    def read(path: Path) -> Node:
        return grammar.parse(read_text(path).removesuffix("\n") + "\n", str(path))

    @cache
    def comparer() -> Comparer:
        return Comparer(generated, devices(), sizes)

    return Target(
        grammar,
        run=lambda text: comparer().check(text),
        name="opencl-files",
        extension="cl",
        compiler=generated.compiler,
        prepare=comparer,
        reports_findings=True,
        read=read,
        generates=False,
        batch_size=1,
        unpack=lambda lines, found: comparer().unpack(grammar.print(lines), found),
    )


class Comparer:
    def __init__(self, generated: Target, devices: Sequence[Device], sizes: Sizes) -> None:
        self._generated, self._sizes = generated, sizes
        self._processes = {device: DeviceProcess(device) for device in devices}
        self._shown: tuple[Launch, Buffers | None] | None = None
        """The launch behind the last finding, and what it should have given."""
        simulator = platforms.installed()[0]
        if not simulator.is_oclgrind:
            raise UsageError(
                "a .cl file needs Oclgrind, to rule out undefined behaviour: apt install oclgrind"
            )
        self._simulator = self._processes.get(simulator) or DeviceProcess(simulator)

    def check(self, source: str) -> Passed:
        remarks = [remark for launch in self._launches(source) for remark in self._check(launch)]
        return Passed("; ".join(dict.fromkeys(remarks)))

    def unpack(self, source: str, found: Finding | None) -> dict[str, str]:
        self._shown = None
        with suppress(Finding, Rejected):
            if found:
                self.check(source)
        launch, expected = self._shown or (self._launches(source)[0], None)
        return driver.files(launch, expected, found, next(iter(self._processes)))

    def _launches(self, source: str) -> list[Launch]:
        return screening.launches([self._simulator, *self._processes.values()], source, self._sizes)

    def _check(self, launch: Launch) -> Iterator[str]:
        """Yields remarks."""
        executed, remarks = screening.screen(self._simulator, launch)
        yield from remarks
        yield from filter(None, (device.lacks(launch) for device in self._processes))
        runs = self._run(launch)
        latitude = screening.latitude(executed)
        is_unreliable = cache(partial(self._fails_on_built_ins, executed))
        faults = [run for run in runs if isinstance(run.result, Fault)]
        found, expected = vote(launch, runs, is_unreliable)
        if found and latitude and not faults:
            yield f"the results differ ({found.summary}), but {launch.kernel} uses {latitude}"
        elif found:
            self._shown = launch, None if latitude else expected
            raise finding(launch, None, min(faults, key=precedence), runs) if latitude else found
        yield from self._check_dead_code(launch, runs, may_differ=bool(latitude))

    def _check_dead_code(self, launch: Launch, plain: list[Run], may_differ: bool) -> Iterator[str]:
        """Each run must give what it gave without the dead code."""
        mutant = with_dead_code(launch, self._generated)
        runs = self._run(mutant) if mutant else []
        if not mutant or all(
            isinstance(run.result, Fault) and run.result.kind == "build-error" for run in runs
        ):
            yield f"dead code does not fit into {launch.kernel}"
            return
        for run, before in zip(runs, plain, strict=True):
            assert not isinstance(before.result, Fault)
            if isinstance(run.result, Fault) or (
                not may_differ and launch.differences(before.result, run.result)
            ):
                self._shown = mutant, None if may_differ else before.result
                found = finding(mutant, self._shown[1], run, runs)
                raise replace(
                    found, summary=f"{found.summary} and dead code", site=f"{found.site} and dead code"
                )

    def _run(self, launch: Launch) -> list[Run]:
        able = [process for device, process in self._processes.items() if not device.lacks(launch)]
        return [process.run(launch, setting) for process in able for setting in OPTIONS]

    def _fails_on_built_ins(self, executed: Iterable[str], device: Device) -> bool:
        """Whether it contradicts the reference on one of those, for the same type."""
        language = self._generated.language
        for function, element, lanes in filter(None, map(oclgrind.demangle, executed)):
            if function in OPERATIONS and element:
                arity = OPERATIONS[function].exact.__code__.co_argcount - 1
                inputs = [language.node("input", str(number)) for number in range(arity)]
                call = language.node(f"apply{arity}", language.node(function), *inputs)
                case = lower(lone_expression(language, call, Type(ELEMENTS[element], lanes)))
                if fails(case, self._processes[device].run(case.launch, is_optimized=False)):
                    return True
        return False
