"""DaCe takes seconds to import, so a target names its functions without importing them."""

import importlib
from typing import Any


def later(module: str, function: str) -> Any:
    """A function of a module that imports DaCe."""

    def call(*arguments: Any, **keywords: Any) -> Any:
        return getattr(importlib.import_module(f"{__package__}.{module}"), function)(*arguments, **keywords)

    return call
