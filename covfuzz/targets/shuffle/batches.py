"""The back end for an installed `llc`: many programs in one module, linked and run together."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from covfuzz import feedback
from covfuzz.execution.process import signal_name
from covfuzz.target import Finding, HarnessError, Reached
from covfuzz.targets.llvm.tools import Completed, run_compiler, run_limited
from covfuzz.targets.shuffle import crashes
from covfuzz.targets.shuffle.blame import blame, limit_flag
from covfuzz.targets.shuffle.case import ALIGNMENT, Case
from covfuzz.targets.shuffle.machines import Machine
from covfuzz.targets.shuffle.model import TRIALS
from covfuzz.targets.shuffle.toolchain import Toolchain, emulator, freestanding_start, lacking_to_run, linker

_FUNCTION = re.compile(r"^(?:test|entry)\.(\d+):.*?^\.Lfunc_end", re.MULTILINE | re.DOTALL)
_INSTRUCTION = re.compile(r"^\t([a-z][\w.]*)\t?([^#/\n]*)", re.MULTILINE)
_REGISTER_CLASS = re.compile(r"[xyz]mm|%k|\.\d*[bhsd]\b|\be\d+, mf?\d|[(\[]")
# Calls of a library, and the RISC-V conversions that qemu 7.2 dies on.
_NOT_RUNNABLE = re.compile(r"\b(__\w+|mem(cpy|set|move)|vf[nw]?cvt\.rtz)\b")
_RUN_TRIALS = f"""
define internal void @run(ptr %entry, i64 %row, i64 %results) noinline nounwind optnone {{
start:
  %out = getelementptr i8, ptr @row, i64 %results
  br label %loop
loop:
  %trial = phi i64 [ 0, %start ], [ %next, %loop ]
  call i64 @read(i32 0, ptr @row, i64 %row)
  call void %entry(ptr @row, ptr %out)
  call i64 @write(i32 1, ptr @row, i64 %row)
  %next = add i64 %trial, 1
  %is_done = icmp eq i64 %next, {TRIALS}
  br i1 %is_done, label %done, label %loop
done:
  ret void
}}
"""


class Batches:
    def __init__(self, toolchain: Toolchain, timeout: float, *llc_flags: str) -> None:
        self._tools, self._timeout, self._llc_flags = toolchain, timeout, llc_flags

    def check(self, cases: list[Case]) -> list[Finding | Reached]:
        """Raises the `Finding` if a tool or the compiled code dies: any of the cases may be the cause."""
        groups: defaultdict[Machine, list[int]] = defaultdict(list)
        for number, case in enumerate(cases):
            # Each function names its own CPU, so one `llc` serves all of an architecture's.
            shared = case.machine if case.machine.cpu.features else case.machine.baseline
            groups[case.machine._replace(name=shared.name)].append(number)
        verdicts: dict[int, Finding | Reached] = {}
        for machine, numbers in groups.items():
            verdicts.update(
                zip(numbers, self._check_group(machine, [cases[n] for n in numbers]), strict=True)
            )
        return [verdicts[number] for number in range(len(cases))]

    def optimize(self, case: Case, limit: int) -> tuple[str, str]:
        ran = self._opt(case.ir, case.machine, limit_flag(limit))
        # The optimizer's choice of CPU must not override the one that this is compiled for.
        return re.sub(r'"target-\w+"="[^"]*"', "", ran.stdout.decode()), ran.stderr.decode()

    def is_miscompiled(self, case: Case, limit: int) -> tuple[bool, str]:
        limited = Batches(self._tools, self._timeout, limit_flag(limit))
        try:
            # The driver is compiled along with the case, so the passes are counted with it too.
            module = _numbered(case, 0)
            log = limited._llc(module + _driver({0: case}, case.machine), case.machine).stderr.decode()
            return bool(limited._link_and_run(module, case.machine, {0: case})[0]), log
        except Finding:
            return False, ""

    def _check_group(self, machine: Machine, cases: Sequence[Case]) -> list[Finding | Reached]:
        module = "\n".join(_numbered(case, number) for number, case in enumerate(cases))
        if machine.optimizes:
            module = self._opt(module, machine).stdout.decode()
        code: defaultdict[int, str] = defaultdict(str)
        for function in _FUNCTION.finditer(self._llc(module, machine).stdout.decode()):
            code[int(function[1])] += function[0]
        runnable = {
            number: case
            for number, case in enumerate(cases)
            if not lacking_to_run(case.machine.name) and not _NOT_RUNNABLE.search(code[number])
        }
        findings = self._link_and_run(module, machine, runnable) if runnable else {}
        for number, finding in findings.items():
            if finding:
                blame(finding, cases[number], self)
        return [findings.get(number) or _features(code[number]) for number in range(len(cases))]

    def _link_and_run(
        self, module: str, machine: Machine, cases: dict[int, Case]
    ) -> dict[int, Finding | None]:
        architecture = machine.cpu.architecture
        memories = {number: case.memory() for number, case in cases.items()}
        module += _driver(cases, machine)
        with tempfile.TemporaryDirectory() as folder:
            object_file, program, data = (Path(folder, name) for name in ("batch.o", "batch", "data"))
            object_file.write_bytes(self._llc(module, machine, "-filetype=obj").stdout)
            # What calls a library is never run.
            link = [str(linker(architecture)), "--unresolved-symbols=ignore-all", str(object_file)]
            linked = run_limited([*link, "-o", program], self._timeout)
            if linked.returncode:
                raise HarnessError(f"{link[0]} failed: {linked.stderr.decode(errors='replace')}")
            data.write_bytes(b"".join(memory.tobytes() for memory in memories.values()))
            with data.open("rb") as rows:
                ran = run_limited([*emulator(architecture), program], self._timeout, stdin=rows)
        complaint = ran.stderr.decode(errors="replace").strip()
        # The program itself prints nothing there, and qemu passes its signals on with this one message.
        if ran.returncode > 0 or (complaint and not complaint.startswith("qemu: uncaught target signal")):
            raise HarnessError(f"cannot run {architecture} code: {complaint}")
        if ran.returncode:
            raise crashes.compiled_code_died(signal_name(ran.returncode))
        findings, output = {}, np.frombuffer(ran.stdout, np.uint8)
        for number, memory in memories.items():
            findings[number] = cases[number].check(output[: memory.size].reshape(memory.shape))
            output = output[memory.size :]
        return findings

    def _opt(self, module: str, machine: Machine, *flags: str) -> Completed:
        return self._tool([str(self._tools.opt), *machine.target_flags, "-O2", "-S", *flags], module)

    def _llc(self, module: str, machine: Machine, *flags: str) -> Completed:
        return self._tool([self._tools.llc, *machine.llc_flags, *self._llc_flags, *flags], module)

    def _tool(self, command: list[str], module: str) -> Completed:
        ran = run_compiler([*command, *self._tools.flags], module, self._timeout, "codegen")
        if not ran.returncode:
            return ran
        stderr = ran.stderr.decode(errors="replace")
        if re.search(r"<stdin>:\d+:\d+: error", stderr):
            raise HarnessError(f"{command[0]} cannot read the module: {stderr}")
        raise crashes.explain(stderr) or Finding("crash", "codegen", f"exit with status {ran.returncode}")


def _numbered(case: Case, number: int) -> str:
    ir = re.sub(r"@(test|entry)\b", rf"@\1.{number}", case.ir)
    return ir.replace("nounwind {\n  ", f'nounwind "target-cpu"="{case.machine.cpu.llvm_name}" {{\n  ')


def _driver(cases: dict[int, Case], machine: Machine) -> str:
    """Reads each row of memory from standard input, calls its case, and writes the row out again."""
    calls = "".join(
        f"  call void @run(ptr @entry.{number}, i64 {case.row_size}, i64 {case.output_offset})\n"
        for number, case in cases.items()
    )
    size = max(case.row_size for case in cases.values())
    row = f"@row = internal global [{size} x i8] zeroinitializer, align {ALIGNMENT}\n"
    main = f"define i32 @main() noinline nounwind optnone {{\n{calls}  ret i32 0\n}}\n"
    return "\n".join(["", row, _RUN_TRIALS, main, freestanding_start(machine.cpu.architecture)])


def _features(assembly: str) -> Reached:
    """Each instruction with its register classes, and each pair of neighbouring mnemonics."""
    instructions = _INSTRUCTION.findall(assembly)
    forms = [(mnemonic, *_REGISTER_CLASS.findall(operands)) for mnemonic, operands in instructions]
    pairs = pairwise(mnemonic for mnemonic, _ in instructions)
    return Reached(feedback.slot(*parts) for parts in {*forms, *pairs})
