"""Files that are either whole or absent."""

import json
import os
from pathlib import Path
from typing import Any

from covfuzz.errors import Damaged, UsageError

FORMAT = 1
"""The version of every JSON file that covfuzz stores."""
PARTIAL = ".partial"


def write_atomically(path: Path, content: str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Readers skip names that start with a dot.
    partial = path.with_name(f".{os.getpid()}{PARTIAL}")
    try:
        partial.write_bytes(
            content.encode(errors="backslashreplace") if isinstance(content, str) else content
        )
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def visible(folder: Path, pattern: str = "*") -> list[Path]:
    return sorted(path for path in folder.glob(pattern) if not path.name.startswith("."))


def write_json(path: Path, fields: dict[str, Any], indent: int | None = 2) -> None:
    write_atomically(path, json.dumps({"format": FORMAT, **fields}, indent=indent, default=repr) + "\n")


def read_json(path: Path) -> dict[str, Any]:
    try:
        fields = json.loads(path.read_bytes())
    except json.JSONDecodeError as error:
        raise Damaged(f"{path}:{error.lineno}:{error.colno}: {error.msg}") from None
    except (FileNotFoundError, UnicodeDecodeError) as error:
        raise Damaged(f"{path}: {'not text' if isinstance(error, ValueError) else 'missing'}") from None
    version = fields.pop("format", None) if isinstance(fields, dict) else None
    if not isinstance(version, int):
        raise Damaged(f"{path}: has no format version")
    if version != FORMAT:
        raise UsageError(f"{path}: has format {version}, and this covfuzz reads {FORMAT}: upgrade covfuzz")
    return dict(fields)


def last_line(log: Path) -> str:
    return log.read_text(errors="replace").strip().rpartition("\n")[2]
