"""Names a crash of LLVM from what it printed."""

import re

from covfuzz.target import Finding
from covfuzz.targets.llvm.messages import failed_check, last_words

SELECTION_PASS = re.compile(r".*(Instruction Selection|-isel)")
_PASS = re.compile(r"""Running pass (?:'(.+?)' on|"([\w-]+))""")
_FATAL = re.compile(r"(?:LLVM ERROR|\berror): (.*)")
_NODE = re.compile(r"(?:t\d+|0x[0-9a-f]+): (?:nxv|v)?\d*([a-z]+\d*)[\w,]* = ([\w:]+).*")
_LEGALIZED_NODE = re.compile(r"#\d+: \w+: [\w,]+ = ([\w:]+)")


def explain(stderr: str) -> Finding | None:
    """None if LLVM said nothing about it."""
    passes = [old or new for old, new in _PASS.findall(stderr)]
    # The same fault shows under each architecture's name for this pass.
    culprit = SELECTION_PASS.sub("isel", passes[-1]) if passes else "codegen"
    site = _site(stderr)
    if not site and not passes:
        return None
    summary = site or f"LLVM dies of a signal in {culprit}"
    return Finding("crash", culprit, summary, site, last_words(stderr))


def explain_death(stderr: str) -> Finding | None:
    """For a process that both compiles and runs the code. Python's fault handler tells which it was doing."""
    in_compiled_code = re.search(r"Fatal Python error: (.*)\n\n.*\n.* in _call_compiled_code", stderr)
    return compiled_code_died(in_compiled_code[1]) if in_compiled_code else explain(stderr)


def compiled_code_died(cause: str) -> Finding:
    return Finding("wrong-result", "codegen", f"the compiled code dies: {cause}")


def _site(stderr: str) -> str:
    if check := failed_check(stderr):
        return check
    if match := _FATAL.search(stderr):
        # The number of lanes is incidental. The element type and the operation are not.
        message = _NODE.sub(r"\1 = \2", match[1]).strip()
        node = _LEGALIZED_NODE.search(stderr)
        return f"{message} ({node[1]})" if node else message
    return ""
