"""Finds a target by the name that the user typed. A built-in one is imported only when it is asked for."""

import importlib
import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from covfuzz.errors import UsageError
from covfuzz.target import Target
from covfuzz.targets.checks import with_checks

_PACKAGE = Path(__file__).parents[1]
# A wheel has grammars/ and corpus/ inside the package, and a checkout has them beside it.
IS_INSTALLED = (_PACKAGE / "grammars").is_dir()
ROOT = _PACKAGE if IS_INSTALLED else _PACKAGE.parent
GRAMMARS = ROOT / "grammars"
ENTRY_POINT_GROUP = "covfuzz.targets"
DEFINING_OPTIONS = ("grammar", "start", "rejects", "instrument")
"""Those that say what a user's target is."""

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


def named_targets() -> dict[str, str]:
    """The built-in targets and those that installed packages register, each with its `module:name`."""
    from importlib.metadata import entry_points

    points = sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda point: point.name)
    return BUILT_IN | {p.name: f"{p.module}:{p.attr}" for p in points if p.name not in BUILT_IN}


def load_target(spec: str, options: Mapping[str, Any] | None = None) -> Target:
    """A built-in or registered target, or the one that `file.py:name` or `module:name` names."""
    options = options or {}
    if spec in BUILT_IN:
        return _load_built_in(spec, options)
    from covfuzz.targets.harness import load_harness

    place = spec if ":" in spec else named_targets().get(spec)
    if place is None:
        choices = f"choose {', '.join(named_targets())}, or give file.py:name"
        raise UsageError(
            f"{spec} needs a name: give {spec}:NAME" if "." in spec else f"unknown target {spec!r}: {choices}"
        )
    return load_harness(place, target_name(spec, options), options)


def make_target(spec: str, make: Callable[..., Target], options: Mapping[str, Any]) -> Target:
    for option in options.keys() - inspect.signature(make).parameters.keys():
        raise UsageError(f"the target {spec} does not take {flag(option)}")
    return make(**options)


def flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"


def as_typed(options: Mapping[str, Any]) -> list[str]:
    """The words of a command line that gives these options."""
    words = []
    for name, given in options.items():
        for value in given if isinstance(given, list | tuple) else [given]:
            words += [flag(name)] if value is True else [flag(name), str(value)]
    return words


def target_name(spec: str, options: Mapping[str, Any] | None = None) -> str:
    """The name of the target's folders. That of a plain function has its module's, since many are `loads`."""
    source, _, name = spec.rpartition(":")
    if source and "grammar" in (options or {}):
        return f"{Path(source).name.removesuffix('.py')}.{name}"
    return name


def corpus_folder(spec: str, corpus: Path | None = None, options: Mapping[str, Any] | None = None) -> Path:
    """Where committed programs are written: under the current folder, or in a checkout of covfuzz."""
    home = ROOT if spec in BUILT_IN and not IS_INSTALLED else Path()
    return (corpus or home / "corpus") / target_name(spec, options)


def shipped_corpus(spec: str, corpus: Path | None = None) -> Path | None:
    """What an installed covfuzz reads beside `corpus_folder`, and never writes to."""
    return ROOT / "corpus" / spec if spec in BUILT_IN and IS_INSTALLED and not corpus else None


def _load_built_in(name: str, options: Mapping[str, Any]) -> Target:
    module, _, function = BUILT_IN[name].partition(":")
    with _needing_extra(name):
        target = make_target(name, getattr(importlib.import_module(module), function), options)
    target.compiler = _needing_extra(name)(target.compiler)
    target.prepare = _needing_extra(name)(target.prepare)
    return with_checks(target)


@contextmanager
def _needing_extra(name: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise UsageError(f"{name} needs the module {error.name}: pip install 'covfuzz[{name}]'") from None
