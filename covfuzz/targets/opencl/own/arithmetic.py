"""Makes Oclgrind show signed overflow and division by zero, which it does not report.

Its unoptimized bitcode gets a check before each such instruction. A check that fails reads from a null
pointer, which Oclgrind does report, with the name of the value that was read.
"""

import ctypes
import re
from itertools import count
from pathlib import Path
from typing import Any

from covfuzz.target import Target

_INSTRUCTION = re.compile(
    r"^  %\S+ = (?:(add|sub|mul)(?: nuw)? nsw|([su](?:div|rem))(?: exact)?) (i\d+|<(\d+) x (i\d+)>) "
    r"(<.*?>|[%\w.-]+), (<.*?>|[%\w.-]+)(, !dbg (!\d+))?$",
    re.MULTILINE,
)
_LOCATION = re.compile(r"^(!\d+) = (?:distinct )?!DILocation\(line: (\d+)", re.MULTILINE)
_REPORT = re.compile(r"covfuzz\.(\w+)\.(\d+)")
# Each sets %bad, from the operands %a and %b.
_SIGN_IS_SET = "%z = and T %x, %y; %bad = icmp slt T %z, 0"
_CHECKS = {
    "add": f"%r = add T %a, %b; %x = xor T %r, %a; %y = xor T %r, %b; {_SIGN_IS_SET}",
    "sub": f"%r = sub T %a, %b; %x = xor T %r, %a; %y = xor T %a, %b; {_SIGN_IS_SET}",
    "mul": "%r = mul T %a, %b; %zero = icmp eq T %b, 0; %negates = icmp eq T %b, -1; "
    "%odd = or i1 %zero, %negates; %d = select i1 %odd, T 1, T %b; %q = sdiv T %r, %d; "
    "%lost = icmp ne T %q, %a; %lowest = icmp eq T %a, LOWEST; %x = and i1 %negates, %lowest; "
    "%bad = select i1 %odd, i1 %x, i1 %lost",
    "quotient": "%x = icmp eq T %a, LOWEST; %y = icmp eq T %b, -1; %bad = and i1 %x, %y",
    "divisor": "%bad = icmp eq T %b, 0",
}


def checked_binary(_: Target, bitcode: bytes) -> bytes | None:
    """Call it in Oclgrind's process: only its own LLVM writes what it can read. None if that is hidden."""
    loaded = re.search(
        r"/.*/lib(LLVM|oclgrind-\d)[^/\n]*$", Path("/proc/self/maps").read_text(), re.MULTILINE
    )
    try:
        llvm = _Llvm(ctypes.CDLL(loaded[0] if loaded else None))
        return llvm.assemble(_with_checks(llvm.disassemble(bitcode)))
    except (AttributeError, ValueError):
        return None


def first_fault(stderr: str) -> str:
    match = _REPORT.search(stderr)
    return f"{match[1].replace('_', ' ').capitalize()}, at line {match[2]}" if match else ""


def _with_checks(module: str) -> str:
    lines, numbers = dict(_LOCATION.findall(module)), count()
    functions: dict[str, str] = {}

    def check(kind: str, type_: str, line: str) -> str:
        fault = "division_by_zero" if kind == "divisor" else "signed_overflow"
        report = f"%covfuzz.{fault}.{line} = load i8, i8 addrspace(1)* null"
        name = f"@covfuzz_{kind}_{type_}_{line}"
        body = (
            _CHECKS[kind].replace("LOWEST", str(-(1 << int(type_[1:]) - 1))).replace("T", type_).split("; ")
        )
        body += ["br i1 %bad, label %report, label %done", "report:", report, "ret void"]
        functions[name] = "\n".join(
            [f"define void {name}({type_} %a, {type_} %b) {{", *body, "done:", "ret void", "}"]
        )
        return name

    def guarded(match: re.Match[str]) -> str:
        overflowing, dividing, type_, lanes, element, first, second, tail, location = match.groups()
        kinds = [overflowing] if overflowing else ["divisor", "quotient"][: 1 + (dividing[0] == "s")]
        line, before = lines.get(location, "0"), []
        for lane in range(int(lanes or 1)):
            operands = [f"%covfuzz{next(numbers)}" if lanes else whole for whole in (first, second)]
            for name, whole in zip(operands, (first, second), strict=True):
                before += [f"{name} = extractelement {type_} {whole}, i32 {lane}"] * bool(lanes)
            passed = ", ".join(f"{element or type_} {operand}" for operand in operands)
            before += [f"call void {check(k, element or type_, line)}({passed}){tail or ''}" for k in kinds]
        return "\n".join([*before, match[0]])

    return "\n".join([_INSTRUCTION.sub(guarded, module), *functions.values()])


class _Llvm:
    """LLVM's C interface. Nothing is freed, since the process is short-lived."""

    def __init__(self, library: Any) -> None:
        self._library = library
        self._context = self._call("LLVMContextCreate")

    def _call(self, name: str, *arguments: Any) -> ctypes.c_void_p:
        function = getattr(self._library, name)
        function.restype = ctypes.c_void_p
        return ctypes.c_void_p(function(*arguments))

    def _parse(self, content: bytes) -> ctypes.c_void_p:
        """Text or bitcode."""
        buffer = self._call(
            "LLVMCreateMemoryBufferWithMemoryRangeCopy", content, ctypes.c_size_t(len(content)), b""
        )
        module, message = ctypes.c_void_p(), ctypes.c_char_p()
        self._call("LLVMParseIRInContext", self._context, buffer, ctypes.byref(module), ctypes.byref(message))
        if not module:
            raise ValueError(message.value)
        return module

    def disassemble(self, bitcode: bytes) -> str:
        return ctypes.string_at(self._call("LLVMPrintModuleToString", self._parse(bitcode))).decode()

    def assemble(self, text: str) -> bytes:
        buffer = self._call("LLVMWriteBitcodeToMemoryBuffer", self._parse(text.encode()))
        size = self._call("LLVMGetBufferSize", buffer).value or 0
        return ctypes.string_at(self._call("LLVMGetBufferStart", buffer), size)
