"""The options of a step: which can be fuzzed, with what values, and what DaCe gets for them."""

from collections.abc import Mapping, Sequence
from typing import Any

import dace

from covfuzz.errors import UsageError
from covfuzz.targets.sdfg.language.requests import Value

Settings = Mapping[str, Any]
"""Values of properties, as DaCe takes them."""

_PLUMBING = frozenset(
    {"cfg_id", "state_id", "expr_index", "top_down", "apply_to_conditionals"}
    | {"debug", "verbose", "progress", "print_report", "validate", "validate_all", "strict_validate"}
)
# With these the caller vouches for legality.
_PROMISES = ("permissive", "assume_")
_HOST_MEMBERS = {
    "ScheduleType": ("Default", "Sequential", "CPU_Multicore"),
    "StorageType": ("Default", "CPU_Heap", "Register"),
}
_COUNTS = (1, 2, 3, 4)
# A leading 1 could leave a map with no dimension, which tiling refuses.
_SHAPES = ([2], [3], [4], [5], [2, 3], [3, 1], [4, 2, 3])


def discover_options(cls: type) -> dict[str, Sequence[Value]]:
    """A few values for each property of the class whose type suggests some."""
    found = {name: _values_of(prop) for name, prop in _properties(cls).items()}
    return {
        name: values
        for name, values in found.items()
        if values and name not in _PLUMBING and not name.startswith(_PROMISES)
    }


def to_setting(cls: type, name: str, value: Value) -> Any:
    if not isinstance(value, str):
        return value
    members = getattr(_properties(cls)[name].dtype, "__members__", {})
    if value not in members:
        raise UsageError(f"{value} is not a value of the option {name} of {cls.__name__}.")
    return members[value]


def _properties(cls: type) -> Mapping[str, Any]:
    return getattr(cls, "__properties__", {})


def _values_of(prop: Any) -> Sequence[Value]:
    if isinstance(prop, dace.properties.ShapeProperty):
        return _SHAPES
    if prop.dtype is bool or isinstance(prop.default, bool):
        return (False, True)
    if prop.dtype is int or isinstance(prop.default, int):
        return _COUNTS
    if members := getattr(prop.dtype, "__members__", None):
        return _HOST_MEMBERS.get(prop.dtype.__name__) or [name for name in members if name != "Undefined"]
    return ()
