"""Finds the steps that this DaCe offers, and loads a user's own."""

import difflib
import importlib
import inspect
import pkgutil
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import dace
from dace.transformation import pass_pipeline, transformation
from dace.transformation.passes.simplify import SIMPLIFY_PASSES

from covfuzz.errors import UsageError
from covfuzz.targets.sdfg.steps.contracts import contract_of
from covfuzz.targets.sdfg.steps.expansions import ExpansionStep
from covfuzz.targets.sdfg.steps.passes import AUTO_OPTIMIZE, SIMPLIFY, PassStep
from covfuzz.targets.sdfg.steps.patterns import PatternStep
from covfuzz.targets.sdfg.steps.step import Step
from covfuzz.targets.sdfg.steps.subgraphs import SubgraphStep

_PACKAGES = ("dataflow", "interstate", "subgraph", "passes")
_LIBRARIES = ("standard", "blas", "linalg")
_PORTABLE_IMPLEMENTATIONS = ("pure", "specialize", "OpenMP")


@cache
def catalog() -> dict[str, Step]:
    """DaCe's steps by name, in the order of their names."""
    steps: list[Step] = [SIMPLIFY, AUTO_OPTIMIZE, *_expansions()]
    for module in _modules():
        for _, cls in inspect.getmembers(module, inspect.isclass):
            wanted = cls.__module__ == module.__name__ and contract_of(cls).offered
            if wanted and (step := _step_for(cls.__name__, cls)):
                steps.append(step)
    return {step.name: step for step in sorted(steps, key=lambda step: step.name)}


def simplify_passes() -> list[str]:
    return [cls.__name__ for cls in SIMPLIFY_PASSES]


@cache
def load_step(name: str) -> Step:
    """The step for a name in the catalog, for `module:Class` or for `file.py:Class`."""
    place, _, class_name = name.rpartition(":")
    if not place:
        if name not in catalog():
            raise UsageError(f"DaCe has no transformation or pass {name}.{_suggest(name, list(catalog()))}")
        return catalog()[name]
    module, preamble = _import(place)
    classes = dict(inspect.getmembers(module, inspect.isclass))
    if class_name not in classes:
        raise UsageError(f"{place} has no class {class_name}.{_suggest(class_name, list(classes))}")
    step = _step_for(name, classes[class_name], preamble)
    if step is None:
        raise UsageError(
            f"{name} cannot be applied. Give a DaCe transformation or pass that is not abstract, "
            "changes the graph and can be constructed without arguments."
        )
    return step


def _suggest(name: str, known: list[str]) -> str:
    near = difflib.get_close_matches(name, known)
    return f" Did you mean {' or '.join(near)}?" if near else ""


def _import(place: str) -> tuple[ModuleType, str]:
    """A user's module, and the source that makes it importable in another process."""
    path = Path(place).resolve() if place.endswith(".py") else None
    if path and not path.is_file():
        raise UsageError(f"There is no file {place}.")
    # As with `python -m`, a module may lie in the current folder.
    folder = str(path.parent if path else Path.cwd())
    if folder not in sys.path:
        sys.path.append(folder)
    try:
        module = importlib.import_module(path.stem if path else place)
    except Exception as error:
        raise UsageError(f"Cannot import {place}: {type(error).__name__}: {error}") from error
    file = Path(getattr(module, "__file__", None) or "/").resolve()
    if path and file != path:
        raise UsageError(f"Another module is already called {path.stem}. Rename {place}.")
    if not path and not file.is_relative_to(folder):
        return module, ""
    return module, f"import sys\nif {folder!r} not in sys.path:\n    sys.path.append({folder!r})\n"


def _modules() -> Iterator[ModuleType]:
    for name in _PACKAGES:
        package = importlib.import_module(f"dace.transformation.{name}")
        for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            try:
                yield importlib.import_module(found.name)
            except ImportError:  # It needs a package that is optional, or missing from DaCe's wheel.
                continue


def _step_for(name: str, cls: Any, preamble: str = "") -> Step | None:
    if not issubclass(cls, pass_pipeline.Pass) or issubclass(cls, transformation.ExpandTransformation):
        return None
    try:
        instance = cls()
        if isinstance(instance, transformation.PatternTransformation):
            cls.expressions()
            return PatternStep(name, cls, preamble)
        if isinstance(instance, transformation.SubgraphTransformation):
            return SubgraphStep(name, cls, preamble)
        only_analyses = instance.modifies() == pass_pipeline.Modifies.Nothing
    except (TypeError, NotImplementedError):  # It is abstract, or needs arguments.
        return None
    return None if only_analyses else PassStep(name, cls, preamble)


def _expansions() -> Iterator[Step]:
    for name in _LIBRARIES:
        importlib.import_module(f"dace.libraries.{name}")
    for library in dace.library._DACE_REGISTERED_LIBRARIES.values():
        if library.__name__.rpartition(".")[2] not in _LIBRARIES:
            continue
        for node_type in library._dace_library_nodes:
            for implementation, expansion in node_type.implementations.items():
                if implementation.startswith(_PORTABLE_IMPLEMENTATIONS) and not expansion.environments:
                    yield ExpansionStep(node_type, implementation)
