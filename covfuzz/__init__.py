"""covfuzz: a grammar-driven, coverage-guided fuzzer for compilers."""

import importlib
from typing import TYPE_CHECKING

__all__ = ["Deferred", "Finding", "Node", "Passed", "Reached", "Rejected", "Target", "feature", "tick"]

if TYPE_CHECKING:
    from covfuzz.feedback import feature, tick
    from covfuzz.grammar import Node
    from covfuzz.target import Deferred, Finding, Passed, Reached, Rejected, Target
else:
    # Imported on first use, since the command line starts a second time before it needs any of them.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'covfuzz' has no attribute {name!r}")
        home = {"feature": "feedback", "tick": "feedback", "Node": "grammar"}.get(name, "target")
        value = globals()[name] = getattr(importlib.import_module(f"covfuzz.{home}"), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
