"""Tells one state of covfuzz's own code from another."""

import hashlib
from functools import cache
from importlib import metadata
from pathlib import Path

from covfuzz.targets import GRAMMARS


@cache
def build() -> str:
    """Encoded programs and their features mean the same only to the very same code and grammars."""
    sources = [*sorted(Path(__file__).parents[1].rglob("*.py")), *sorted(GRAMMARS.glob("*.lark"))]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    return f"covfuzz {metadata.version('covfuzz')} (build {digest[:8]})"
