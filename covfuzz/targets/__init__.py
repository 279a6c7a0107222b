"""Finds a target by the name that the user typed. A built-in one is imported only when it is asked for."""

import importlib.util
import inspect
import sys
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from covfuzz.errors import UsageError
from covfuzz.target import Target

ROOT = Path(__file__).parents[2]
GRAMMARS = ROOT / "grammars"

# Each is a function whose parameters are the target's own command-line options.
BUILT_IN = {
    "validate": "covfuzz.targets.sdfg.targets:validate",
    "roundtrip": "covfuzz.targets.sdfg.targets:roundtrip",
    "simplify": "covfuzz.targets.sdfg.targets:simplify",
    "transform": "covfuzz.targets.sdfg.targets:transform",
    "compile": "covfuzz.targets.sdfg.targets:compile_and_run",
    "load": "covfuzz.targets.sdfg.files.targets:load",
    "shuffle": "covfuzz.targets.shuffle.target:shuffle",
    "bufferize": "covfuzz.targets.mlir.target:bufferize",
    "opencl": "covfuzz.targets.opencl.target:opencl",
}


def load_target(spec: str, options: Mapping[str, Any] | None = None) -> Target:
    """A built-in target, or the one that `file.py:name` or `module:name` names."""
    found = _load_built_in(spec) if spec in BUILT_IN else _load_users(spec)
    accepted = () if isinstance(found, Target) else inspect.signature(found).parameters
    for option in options or {}:
        if option not in accepted:
            raise UsageError(f"the target {spec} does not take --{option.replace('_', '-')}")
    target: Target = found if isinstance(found, Target) else found(**(options or {}))
    if spec not in BUILT_IN:
        target.name = spec.rpartition(":")[2]
    return target


def corpus_folder(spec: str, corpus: Path | None = None) -> Path:
    """By default a built-in target's corpus is covfuzz's own, and a user's is under the current folder."""
    return (corpus or (ROOT if spec in BUILT_IN else Path()) / "corpus") / spec.rpartition(":")[2]


def _load_built_in(name: str) -> Any:
    module, _, function = BUILT_IN[name].partition(":")
    try:
        return getattr(importlib.import_module(module), function)
    except ModuleNotFoundError as error:
        raise UsageError(f"{name} needs the module {error.name}: pip install 'covfuzz[{name}]'") from None


def _load_users(spec: str) -> Target:
    source, _, name = spec.rpartition(":")
    if not source:
        raise UsageError(f"unknown target {spec!r}: choose {', '.join(BUILT_IN)}, or give file.py:name")
    is_file = source.endswith(".py")
    sys.path.insert(0, str(Path(source).parent.resolve() if is_file else Path.cwd()))
    try:
        module = _import_file(Path(source)) if is_file else importlib.import_module(source)
    except Exception as error:
        raise UsageError(f"cannot import {source}: {type(error).__name__}: {error}") from None
    target = getattr(module, name, None)
    if not isinstance(target, Target):
        raise UsageError(f"{source} has no covfuzz.Target named {name}")
    if isinstance(target.grammar, str | Path):
        target.grammar = Path(module.__file__ or "").parent / target.grammar
    return target


def _import_file(path: Path) -> ModuleType:
    """Under a name of its own, since the file's may be that of another module."""
    spec = importlib.util.spec_from_file_location("_covfuzz_harness", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
