"""A user's target: from a harness, from an entry point, or from a function and a grammar."""

import builtins
import importlib
import inspect
import operator
import os
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

from covfuzz.errors import UsageError
from covfuzz.execution.instrument import location
from covfuzz.target import Target
from covfuzz.targets import DEFINING_OPTIONS, defaults, make_target
from covfuzz.targets.checks import with_checks
from covfuzz.targets.guard import guarded
from covfuzz.targets.origin import Origin, import_source, users_code
from covfuzz.targets.reproducer import Reproducer

_FUNCTIONS = ("run", "reference", "check", "repair", "prepare", "compiler")


def load_harness(spec: str, name: str, options: Mapping[str, Any]) -> Target:
    """`spec` is `file.py:name` or `module:name`, and `name` is what the target will be called."""
    its_options = {key: value for key, value in options.items() if key not in DEFINING_OPTIONS}
    target, origin = _find(spec, its_options, options.get("grammar"))
    for field in _FUNCTIONS:
        if not callable(value := getattr(target, field)) and (value is not None or field == "run"):
            raise UsageError(f"{spec}: `{field}` must be a function, and is {value!r}")
    rejects = [_exception(each, origin) for each in _several(options.get("rejects", ()))]
    rejects = [*_several(target.rejects), *rejects]
    for refusal in rejects:
        if not (isinstance(refusal, type) and issubclass(refusal, BaseException)):
            raise UsageError(f"{spec}: `rejects` takes classes of exceptions, and {refusal!r} is none")
    modules = options.get("instrument") or target.instrument
    modules = defaults.instrumented(target.run, origin) if modules == () else _several(modules)
    modules = [module.__name__ if isinstance(module, ModuleType) else module for module in modules]
    for module in modules:
        location(module)
    original, target = target, replace(target, name=name, rejects=rejects, instrument=modules)
    if "start" in options:
        target.start = options["start"]
    if "grammar" in options:
        target.grammar = Path(options["grammar"]).absolute()
    elif isinstance(target.grammar, str | os.PathLike):
        target.grammar = _beside(origin, target.grammar)
    if target.takes_tree and (target.grammar, target.start) == (original.grammar, original.start):
        # Its functions may build nodes of the original's grammar, as those of a built-in target do.
        target.language = original.language
    if target.compiler is Target.compiler:
        target.compiler = cache(partial(defaults.versions, modules))
    if target.traits is Target.traits:
        target.traits = partial(defaults.kinds, target)
    if target.unpack is Target.unpack:
        target.unpack = Reproducer(target, origin, target.prepare is not Target.prepare).files
    target.prepare = partial(_prepare, spec, target.prepare, modules)
    target.run = guarded(target, origin)
    return with_checks(target)


def _find(spec: str, options: Mapping[str, Any], grammar: str | None) -> tuple[Target, Origin]:
    source, _, name = spec.rpartition(":")
    module = import_source(source)
    try:
        found = operator.attrgetter(name)(module)
    except AttributeError:
        known = [key for key, value in vars(module).items() if isinstance(value, Target)]
        hint = f": it has {', '.join(known)}" if known else ""
        raise UsageError(f"{source} has no covfuzz.Target named {name}{hint}") from None
    if isinstance(found, Target):
        return make_target(spec, lambda: found, options), Origin(module, name, name)
    if callable(found) and grammar:
        return make_target(spec, lambda: Target(grammar, found), options), Origin(module, name, "")
    if callable(found) and _takes(found, options):
        with users_code(f"{spec} failed"):
            made = make_target(spec, found, options)
        if isinstance(made, Target):
            arguments = ", ".join(f"{key}={value!r}" for key, value in options.items())
            return made, Origin(module, name, f"{name}({arguments})")
    remedy = "to fuzz it, add --grammar FILE.lark" if callable(found) else "name one, or a function"
    raise UsageError(f"{spec} is no covfuzz.Target: {remedy}")


def _takes(function: Callable[..., Any], options: Mapping[str, Any]) -> bool:
    """Whether it needs no arguments but the options, as a function that makes a target does."""
    try:
        signature = inspect.signature(function)
        signature.bind(**{key: value for key, value in options.items() if key in signature.parameters})
    except (TypeError, ValueError):
        return False
    return True


def _several(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | set | frozenset) else [value]


def _exception(name: Any, origin: Origin) -> Any:
    if not isinstance(name, str):
        return name
    for namespace in (origin.module, builtins):
        if hasattr(namespace, name):
            return getattr(namespace, name)
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError):
        raise UsageError(f"--rejects {name}: no such exception: write it as module.Class") from None


def _beside(origin: Origin, grammar: str | os.PathLike[str]) -> Path:
    """Beside the harness, or else where covfuzz was started."""
    if "\n" in str(grammar):
        raise UsageError("`grammar` takes a path: for a grammar in a string, pass lark.Lark(text)")
    places = [origin.folder / grammar, origin.cwd / grammar]
    return next(filter(Path.exists, places), places[0])


def _prepare(spec: str, prepare: Callable[[], object], modules: list[str]) -> None:
    with users_code(f"cannot prepare {spec}"):
        prepare()
        # An import inside `run` would count as the work of the first program after every restart.
        for module in modules:
            importlib.import_module(module)
