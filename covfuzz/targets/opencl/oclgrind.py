"""What is particular to Oclgrind: where it is, how it is set up, and what it prints."""

import re
import shutil
from pathlib import Path

from covfuzz.targets.opencl.launch import Launch
from covfuzz.targets.opencl.types import ELEMENTS

NAME = "Oclgrind"
UNINITIALIZED = {"OCLGRIND_UNINITIALIZED": "1"}
"""This check dies on code as plain as `(int4)(low, high)`, so no finding may rest on it."""

_MOST_FUNCTIONS = 512
_LIBRARY = "liboclgrind-rt-icd.so"
_INSTRUCTION = re.compile(r"^ *([\d,]+) - (?:call )?([\w.]+(?: \w+)?)", re.MULTILINE)
_MANGLED = re.compile(r"_Z(\d+)(\w+)")
_REPORT = re.compile(r"^(\S.*)\n(?:.*\n)??\tKernel: .*\n((?:\n?\t.*\n)*)", re.MULTILINE)
_FATAL = re.compile(r"OCLGRIND FATAL ERROR.*\n(.*)")
_CODES = dict(zip("chstijlmfd", ELEMENTS, strict=True))
"""How names are mangled."""


def library() -> str | None:
    """The ICD that belongs to the command. Debian does not register it."""
    if not (command := shutil.which("oclgrind")):
        return None
    prefix = Path(command).resolve().parents[1]
    found = (path for folder in ("lib*", "lib*/*") for path in prefix.glob(f"{folder}/{_LIBRARY}"))
    return next(map(str, found), None)


def warm_up() -> Launch:
    """Run this first. Oclgrind's table of counts is only as long as one work-group's list of functions, and
    overflows if the groups call different ones. It never shrinks, so this kernel makes room."""
    names = [f"f{number}" for number in range(_MOST_FUNCTIONS)]
    functions = "".join(f"void {name}(void) {{}}\n" for name in names)
    return Launch(
        f"{functions}kernel void k(void) {{ {'(); '.join(names)}(); }}", "k", (1, 1, 1), (1, 1, 1), ()
    )


def executed(stdout: str) -> dict[str, int]:
    """How often each instruction ran, and each function, by its mangled name."""
    histogram = stdout.rpartition("Instructions executed for kernel")[2]
    return {name: int(count.replace(",", "")) for count, name in _INSTRUCTION.findall(histogram)}


def demangle(name: str) -> tuple[str, str, int] | None:
    """Of a built-in: its name, and the element and the lanes of its first operand if that is a number."""
    if not (match := _MANGLED.fullmatch(name)):
        return None
    function, operands = match[2][: int(match[1])], match[2][int(match[1]) :]
    first = re.match(r"(?:Dv(\d+)_)?(.?)", operands)
    assert first
    return function, _CODES.get(first[2], ""), int(first[1] or 1)


def fatal_error(stderr: str) -> str:
    """Why it gave up on a kernel, if it did."""
    match = _FATAL.search(stderr)
    return match[1].strip() if match else ""


def undefined_behaviour(stderr: str) -> str:
    """Its first report, in one line. It reports on standard error alone, and goes on."""
    if not (match := _REPORT.search(stderr)):
        return ""
    line = re.search(r"At line (\d+)", match[2])
    message = re.sub(
        r" at (\w+ memory) address \w+| address 0x\w+", lambda m: m[1] and f" in {m[1]}", match[1]
    )
    return message + (f", at line {line[1]}" if line else "")
