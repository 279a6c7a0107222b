"""Pieces of the Python source that steps write. It finds the graph in `sdfg`, with `dace` imported."""

import enum
import sys
from collections.abc import Mapping
from typing import Any

import dace


def lines(*parts: str) -> str:
    return "".join(f"{part}\n" for part in parts if part)


def import_line(cls: type) -> str:
    """Imports a class from the package that its users know it by."""
    package = ".".join(cls.__module__.split(".")[:3])
    exported = getattr(sys.modules.get(package), cls.__name__, None) is cls
    return f"from {package if exported else cls.__module__} import {cls.__name__}"


def literal(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{name!r}: {literal(item)}" for name, item in value.items()) + "}"
    kind = type(value)
    if getattr(dace.dtypes, kind.__name__, None) is kind:
        return f"dace.dtypes.{kind.__name__}.{value.name}"
    if isinstance(value, enum.Enum):
        return f"__import__('sys').modules[{kind.__module__!r}].{kind.__qualname__}.{value.name}"
    return repr(value)


def sdfg_expression(root: dace.SDFG, sdfg: dace.SDFG) -> str:
    if sdfg is root:
        return "sdfg"
    return f"list(sdfg.all_sdfgs_recursive())[{list(root.all_sdfgs_recursive()).index(sdfg)}]"


def state_line(root: dace.SDFG, state: dace.SDFGState) -> str:
    """Puts the state in the variable `state`."""
    index = list(state.sdfg.states()).index(state)
    return f"state = list({sdfg_expression(root, state.sdfg)}.states())[{index}]"


def region_line(root: dace.SDFG, region: Any) -> str:
    """Puts an SDFG, or a control flow region of one, in the variable `region`."""
    if isinstance(region, dace.SDFG):
        return f"region = {sdfg_expression(root, region)}"
    index = list(root.all_control_flow_regions(recursive=True)).index(region)
    return f"region = list(sdfg.all_control_flow_regions(recursive=True))[{index}]"


def guarded_application(class_name: str, arguments: str, extra: str = "") -> str:
    """A fix often makes a transformation refuse its site, and the reproducer must pass then."""
    return f"if {class_name}.can_be_applied_to({arguments}):\n    {class_name}.apply_to({arguments}{extra})"
