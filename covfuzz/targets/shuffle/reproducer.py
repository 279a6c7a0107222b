"""Files that show a program, or its bug, with nothing but LLVM."""

import shlex
import shutil
from dataclasses import dataclass

from covfuzz.target import CANNOT_REPRODUCE, Finding
from covfuzz.targets.llvm import scripts
from covfuzz.targets.llvm.scripts import GIVE_UP, HANG_SECONDS
from covfuzz.targets.shuffle.case import Case
from covfuzz.targets.shuffle.checker import BFLOAT_HELPERS, checker
from covfuzz.targets.shuffle.machines import X86, Machine
from covfuzz.targets.shuffle.model import TRIALS
from covfuzz.targets.shuffle.toolchain import emulator, freestanding_start, linker

_PYTHON = '''"""Exits with 0 once the bug is fixed. Needs only llvmlite."""

import ctypes
import signal
import sys
from pathlib import Path

try:
    import llvmlite.binding as llvm
except ImportError:
    print("pip install llvmlite", file=sys.stderr)
    sys.exit({cannot})

SOURCE = """
{module}"""

signal.alarm({seconds})
llvm.initialize_all_targets()
llvm.initialize_all_asmprinters()
target = llvm.Target.from_triple({machine.triple!r})
options = {{"reloc": "pic", "codemodel": "default"}}
machine = target.create_target_machine({cpu.llvm_name!r}, {cpu.features!r}, {machine.level}, **options)
module = llvm.parse_assembly(SOURCE)
module.triple, module.data_layout = target.triple, str(machine.target_data)
'''
_PYTHON_OPTIMIZE = """tuning = llvm.create_pipeline_tuning_options(speed_level=2)
tuning.slp_vectorization = True
builder = llvm.create_pass_builder(machine, tuning)
builder.getModulePassManager().run(module, builder)
"""
_PYTHON_RUN = """if not set({flags!r}.split()) <= set(Path("/proc/cpuinfo").read_text().split()):
    print("this host cannot run the code", file=sys.stderr)
    sys.exit({cannot})
main = llvm.parse_assembly(Path(__file__).with_name("main.ll").read_text())
engine = llvm.create_mcjit_compiler(main, target.create_target_machine(opt=0, **options))
engine.add_object_file(llvm.ObjectFileRef.from_data(code))
engine.finalize_object()
sys.exit(ctypes.CFUNCTYPE(ctypes.c_int)(engine.get_function_address("main"))())
"""


@dataclass(frozen=True)
class Tools:
    """How a script calls LLVM."""

    llc: str
    opt: str
    flags: tuple[str, ...] = ()


def self_checking(case: Case) -> str:
    """One module for any target with a C library. Its `main` returns 1 after naming the wrong lanes."""
    commands = _compile_commands(case.machine, Tools("llc", "opt"), "llc", "opt")
    lines = ["Any target and CPU will do. This program names:", *commands, "cc test.o -o test && ./test"]
    header = "".join(f"; {line}\n" for line in lines)
    return f"{header}\n{case.ir}\n{checker(case, range(TRIALS))}" + BFLOAT_HELPERS * ("bfloat" in case.ir)


def reproducer(case: Case, finding: Finding | None, tools: Tools, in_llvmlite: bool) -> dict[str, str]:
    machine = case.machine
    runs = finding is None or finding.kind == "wrong-result"
    header = "".join(f"; {command}\n" for command in _compile_commands(machine, tools, tools.llc, tools.opt))
    files = {"test.ll": f"{header}\n{case.ir}"}
    if runs:
        trials = [finding.context["trial"]] if finding and "trial" in finding.context else range(TRIALS)
        files["main.ll"] = "declare void @entry(ptr, ptr)\n\n" + checker(case, trials)
        if emulator(machine.cpu.architecture):
            files["start.ll"] = "declare i32 @main()\n\n" + freestanding_start(machine.cpu.architecture)
    script = _shell_script(machine, tools, runs, files["test.ll"])
    # A stock `llc` is the better witness of wrong code, but it has no assertions.
    if not in_llvmlite or (runs and shutil.which(tools.llc) and shutil.which("cc")):
        return files | {"repro.sh": script}
    return files | {"llc.sh": script, "repro.py": _python_script(machine, runs, files["test.ll"])}


def _compile_commands(machine: Machine, tools: Tools, llc: str, opt: str) -> list[str]:
    source = "optimized.ll" if machine.optimizes else "test.ll"
    optimize = f"{opt} {shlex.join([*tools.flags, *machine.target_flags])} -O2 -S test.ll -o {source}"
    build = f"{llc} {shlex.join([*tools.flags, *machine.llc_flags])} -filetype=obj {source} -o test.o"
    return [optimize, build] if machine.optimizes else [build]


def _shell_script(machine: Machine, tools: Tools, runs: bool, module: str) -> str:
    architecture = machine.cpu.architecture
    lines = [*scripts.opening("LLC (and OPT)"), *scripts.required("LLC", tools.llc)]
    if machine.optimizes:
        lines += scripts.required("OPT", tools.opt)
    if runs:
        lines.append('here=$(cd "$(dirname "$0")" && pwd)')
    lines += [scripts.ENTER_SCRATCH, scripts.file("test.ll", module)]
    calls = map(scripts.timed, ("LLC", "OPT"))
    lines += [f"{command} || exit 1" for command in _compile_commands(machine, tools, *calls)]
    if not runs:
        return "\n".join(lines) + "\n"
    flags = shlex.join([*tools.flags, *machine.baseline.llc_flags])
    for part in ("main",) if architecture == X86 else ("main", "start"):
        lines.append(f'"$LLC" {flags} -filetype=obj "$here/{part}.ll" -o {part}.o || {GIVE_UP}')
    if architecture == X86:
        lines.append(f"for flag in {machine.cpu.host_flags}; do")
        lines.append(
            f'  grep -qw "$flag" /proc/cpuinfo || {{ echo "this host lacks $flag" >&2; {GIVE_UP}; }}'
        )
        lines.append("done")
        lines.append(f"cc test.o main.o -o test || {GIVE_UP}")
    else:
        lines.append(f"{linker(architecture) or 'ld.lld'} test.o main.o start.o -o test || {GIVE_UP}")
        lines.append(f"command -v {emulator(architecture)[0]} >/dev/null || {GIVE_UP}")
    return "\n".join([*lines, shlex.join([*emulator(architecture), "./test"])]) + "\n"


def _python_script(machine: Machine, runs: bool, module: str) -> str:
    script = _PYTHON.format(
        module=module, machine=machine, cpu=machine.cpu, seconds=HANG_SECONDS, cannot=CANNOT_REPRODUCE
    )
    script += _PYTHON_OPTIMIZE * machine.optimizes + "code = machine.emit_object(module)\n"
    if runs and machine.cpu.architecture == X86:
        return script + _PYTHON_RUN.format(flags=machine.cpu.host_flags, cannot=CANNOT_REPRODUCE)
    return script.replace("import ctypes\n", "").replace("from pathlib import Path\n", "")
