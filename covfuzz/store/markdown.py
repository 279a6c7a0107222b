"""A finding as text to paste into the compiler's issue tracker."""

import re
from collections.abc import Mapping

from covfuzz.store.record import Record

_LONGEST_BLOCK = 30_000
_MACHINE_PATH = re.compile(r'(?<=File ")[^"]*/site-packages/')


def report(record: Record, program: str, files: Mapping[str, str]) -> str:
    finding = record.finding
    parts = [
        f"# {finding.kind} in {_code(finding.culprit)}",
        _code(finding.summary),
        f"Seen with {record.compiler or record.target}.",
    ]
    for name, language in (("repro.py", "python"), ("repro.sh", "sh")):
        if name in files:
            parts += ["## To reproduce", f"`{name}` exits with 0 once the bug is fixed."]
            parts.append(_block(files[name], language))
    if finding.details:
        parts += ["## What happens", _block(_MACHINE_PATH.sub("", finding.details)[-_LONGEST_BLOCK:])]
    parts += [f"## The input, {'reduced' if record.reduced else 'not yet reduced'}", _block(program)]
    return "\n\n".join(parts) + "\n"


def _fence(text: str, least: int) -> str:
    """Longer than any run of backticks inside, so that the text stays text."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    fence, space = _fence(text, 1), " " * ("`" in text)
    return f"{fence}{space}{' '.join(text.split())}{space}{fence}"


def _block(text: str, language: str = "") -> str:
    if len(text) > _LONGEST_BLOCK:
        return "It is too long to paste: attach the file from the finding's folder."
    return f"{_fence(text, 3)}{language}\n{text.rstrip()}\n{_fence(text, 3)}"
