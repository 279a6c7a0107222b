"""What tells one miscompile from another: the notable things in its instructions."""

import re

from covfuzz.targets.shuffle.case import Case

_INSTRUCTION = re.compile(r" = (?!load|getelementptr|call)(\w+) (?:[a-z]+ )?<\d+ x (\w+)>")
_FAMILIES = {"icmp": "compare", "fcmp": "compare", "sext": "extend", "zext": "extend"}
_ODD_WIDTH = re.compile(r"\bi(?!(1|8|16|32|64)\b)\d+")


def traits(case: Case) -> set[str]:
    """The reducer moves to the simplest type that still fails, so a type here is one that matters."""
    ir = _ODD_WIDTH.sub("odd", case.ir)
    found = {f"{_FAMILIES.get(opcode, opcode)} {element}" for opcode, element in _INSTRUCTION.findall(ir)}
    return found | {case.machine.cpu.architecture} | ({"O0"} if case.machine.level == 0 else set())
