"""What a user's target gets for the fields that it leaves out."""

import inspect
import platform
import sys
from collections.abc import Callable, Collection, Iterable
from functools import partial
from importlib import metadata
from typing import Any

from covfuzz.grammar import Node
from covfuzz.target import Target
from covfuzz.targets.excerpt import excerpt
from covfuzz.targets.origin import Origin, is_installed, place_of


def instrumented(run: Callable[[Any], object], origin: Origin) -> list[str]:
    """The package that defines `run`. For a harness's own function, also the packages that it uses."""
    while isinstance(run := inspect.unwrap(run), partial):
        run = run.func
    harness = origin.module.__name__
    # A method that a parser inherits belongs to the parser.
    owner = run.__self__ if inspect.ismethod(run) else run
    home = getattr(owner, "__module__", None) or harness
    packages = {_top(home)}
    if home == harness and not _is_library(_top(home)):
        names = [name for name, value in vars(origin.module).items() if value is run]
        needed = excerpt(
            origin.source, [origin.arguments["run"]] if origin.arguments else names or [origin.name]
        )
        # Beside a compiler, the standard library is only plumbing.
        others = needed.imports - sys.stdlib_module_names - {"covfuzz"}
        packages = (others or needed.imports) if needed.is_glue else packages | others
    elif not origin.expression:
        packages.add(_top(harness))
    # A project that is not a package has its parts side by side.
    folders = {place.parent for name in packages if (place := place_of(name)) and not is_installed(place)}
    for name in {_top(name) for name in list(sys.modules)} - {_top(harness), "__main__"}:
        if (place := place_of(name)) and place.parent in folders:
            packages.add(name)
    return sorted(filter(place_of, packages - {"covfuzz"}))


def versions(modules: Iterable[str]) -> str:
    """Of the installed distributions among the modules, and of Python for its own."""
    packages = sorted(filter(_is_library, set(map(_top, modules))))
    own = [name for name in packages if name in sys.stdlib_module_names]
    providers = metadata.packages_distributions() if own != packages else {}
    found = {
        f"{name} {metadata.version(name)}" for package in packages for name in providers.get(package, ())
    }
    return ", ".join([*sorted(found), *(f"{name} of Python {platform.python_version()}" for name in own)])


def kinds(target: Target, program: Node) -> Collection[str]:
    return {node.kind for node in (target.language.derivation(program) or program).walk()}


def _top(module: str) -> str:
    return module.partition(".")[0]


def _is_library(package: str) -> bool:
    place = place_of(package)
    return place is not None and is_installed(place)
