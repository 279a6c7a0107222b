"""The module that a user's target comes from."""

import importlib
import importlib.util
import inspect
import site
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import ModuleType

from covfuzz.errors import UsageError
from covfuzz.execution.instrument import location
from covfuzz.targets.excerpt import target_arguments


@dataclass(frozen=True)
class Origin:
    module: ModuleType
    name: str
    """In the module: of a target, of a function that makes one, or of a function to fuzz."""
    expression: str
    """What gives the target, or nothing if there is only the function."""
    cwd: Path = field(default_factory=Path.cwd)

    @cached_property
    def source(self) -> str:
        try:
            return inspect.getsource(self.module)
        except (OSError, TypeError):
            return ""

    @cached_property
    def arguments(self) -> dict[str, str]:
        """By field of the target, an expression in the module's own names. Empty if they are not known."""
        return target_arguments(self.source, self.name) if self.expression else {"run": self.name}

    @property
    def folder(self) -> Path:
        return Path(getattr(self.module, "__file__", None) or self.cwd / "_").parent


def import_source(source: str) -> ModuleType:
    """A file or a module, with its folder or the current one on the path."""
    is_file = source.endswith(".py")
    if is_file and not Path(source).is_file():
        raise UsageError(f"{source}: no such file")
    sys.path.insert(0, str(Path(source).absolute().parent if is_file else Path.cwd()))
    with users_code(f"cannot import {source}"):
        module = _import_file(Path(source).absolute()) if is_file else importlib.import_module(source)
    # Programs run in a scratch folder, where later imports must still work.
    sys.path[:] = dict.fromkeys(str(Path(entry).absolute()) for entry in sys.path)
    return module


@contextmanager
def users_code(failure: str) -> Iterator[None]:
    """Turns what the user's set-up raises into one line, with the place in their code."""
    try:
        yield
    except UsageError:
        raise
    except (Exception, SystemExit) as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if _is_users_file(f.filename)]
        is_placed = frames and not isinstance(error, SyntaxError)
        place = f"{frames[-1].filename}:{frames[-1].lineno}: " if is_placed else ""
        raise UsageError(f"{failure}: {place}{type(error).__name__}: {error}") from None


def place_of(package: str) -> Path | None:
    """A top-level module's file or folder, if it has Python source."""
    with suppress(UsageError):
        return location(package)
    return None


def is_installed(path: Path) -> bool:
    """Whether it is in Python's own folders, where every script finds it."""
    folders = [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()]
    return any(map(path.is_relative_to, folders))


def _is_users_file(name: str) -> bool:
    path = Path(name)
    return (
        path.is_absolute() and not is_installed(path) and not path.is_relative_to(Path(__file__).parents[1])
    )


def _import_file(path: Path) -> ModuleType:
    """Under the file's own name, unless another module has that."""
    name = path.stem.replace(".", "_")
    while name in sys.modules or name in sys.stdlib_module_names:
        file = getattr(sys.modules.get(name), "__file__", None)
        if file and Path(file).resolve() == path.resolve():
            return sys.modules[name]
        name += "_"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module
