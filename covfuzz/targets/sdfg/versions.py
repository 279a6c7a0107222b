"""Everything that differs between DaCe 1 and DaCe 2. Importing this module does not import DaCe."""

from importlib import metadata

_VERSION = metadata.version("dace")

IS_DACE_1: bool = _VERSION.startswith("1.")


def compiler() -> str:
    """The name and version of the compiler under test."""
    return f"dace {_VERSION}"
