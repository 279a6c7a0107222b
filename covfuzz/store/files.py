"""Files that are either whole or absent."""

import json
import os
from pathlib import Path
from typing import Any

from covfuzz.errors import UsageError
from covfuzz.grammar.grammar import read_text

FORMAT = 1
"""The version of every JSON file that covfuzz stores."""


def write_atomically(path: Path, content: str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Readers skip names that start with a dot.
    partial = path.with_name(f".{os.getpid()}.partial")
    try:
        partial.write_bytes(
            content.encode(errors="backslashreplace") if isinstance(content, str) else content
        )
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def visible(folder: Path, pattern: str = "*") -> list[Path]:
    return sorted(path for path in folder.glob(pattern) if not path.name.startswith("."))


def write_json(path: Path, fields: dict[str, Any]) -> None:
    write_atomically(path, json.dumps({"format": FORMAT, **fields}, indent=2) + "\n")


def read_json(path: Path) -> dict[str, Any]:
    try:
        fields = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise UsageError(f"{path}:{error.lineno}:{error.colno}: {error.msg}: repair or delete it") from None
    version = fields.pop("format", None) if isinstance(fields, dict) else None
    if version != FORMAT:
        raise UsageError(f"{path}: has format {version}, and this covfuzz reads {FORMAT}: upgrade covfuzz")
    return dict(fields)
