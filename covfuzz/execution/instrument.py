"""Branch coverage of Python code, added to its source or to the functions that exist already.

Each branch stores one byte into `feedback.counters`, which costs a fraction of a call into atheris.
"""

import ast
import gc
import hashlib
import importlib.abc
import importlib.machinery
import importlib.util
import marshal
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import platformdirs

from covfuzz import feedback
from covfuzz.errors import UsageError
from covfuzz.store.files import write_atomically
from covfuzz.target import Target

_COUNTERS = "__covfuzz_counters__"
_SOURCE_BYTES_PER_SLOT = 40
# Rounding keeps most edits from moving the slots of later files, which would void their cached code.
_SLOT_ROUNDING = 64
_OWN_VERSION = hashlib.sha256(Path(__file__).read_bytes()).digest()


def instrument(target: Target) -> str:
    """Size the feature map and instrument the target's modules, whether imported already or later.

    Features keep their meaning for as long as the result stays the same.
    """
    slots: dict[str, range] = {}
    start = target.feature_slots
    fingerprint = hashlib.sha256(_OWN_VERSION + str(start).encode())
    for path in sorted(_source_files(target.instrument)):
        source = path.read_bytes()
        count = (len(source) // _SOURCE_BYTES_PER_SLOT // _SLOT_ROUNDING + 1) * _SLOT_ROUNDING
        slots[str(path)] = range(start, start + count)
        start += count
        fingerprint.update(hashlib.sha256(source).digest())
    feedback.reserve(target.feature_slots, start - target.feature_slots)
    _mark_existing_functions(slots)
    sys.meta_path.insert(0, _Finder(slots))
    return fingerprint.hexdigest()[:16]


def location(module: str) -> Path:
    """A module's file or a package's folder, found without importing it."""
    top, *rest = module.split(".")
    for candidate in _places(top, rest) if top else ():
        if candidate.is_dir() or (candidate.suffix == ".py" and candidate.exists()):
            return candidate
    raise UsageError(f"cannot instrument {module}: it is not an installed module with Python source")


def import_again(modules: Iterable[str]) -> None:
    """Run the top level of those that are imported already, for coverage.py to see. Spoils this process."""
    files = set(map(str, _source_files(modules)))
    specs = {
        name: sys.modules.pop(name).__spec__
        for name, module in sorted(sys.modules.items())
        if getattr(module, "__dict__", {}).get("__file__") in files
    }
    for name, spec in specs.items():
        if spec and spec.loader and name not in sys.modules:
            # A module that refuses to run twice counts as far as it got.
            with suppress(Exception):
                sys.modules[name] = importlib.util.module_from_spec(spec)
                spec.loader.exec_module(sys.modules[name])


def _places(top: str, rest: list[str]) -> Iterator[Path]:
    spec = (
        getattr(sys.modules[top], "__spec__", None) if top in sys.modules else importlib.util.find_spec(top)
    )
    if spec and spec.submodule_search_locations is not None:
        for folder in spec.submodule_search_locations:
            yield Path(folder, *rest)
            yield Path(folder, *rest).with_suffix(".py")
    elif spec and spec.has_location and not rest:
        yield Path(spec.origin or "")
    # Frozen modules and aliases such as os.path.
    if file := getattr(sys.modules.get(".".join([top, *rest])), "__file__", None):
        yield Path(file)


def _source_files(modules: Iterable[str]) -> set[Path]:
    places = map(location, modules)
    files = (file for place in places for file in (place.rglob("*.py") if place.is_dir() else [place]))
    return set(filter(Path.is_file, files))


def _mark_existing_functions(slots: dict[str, range]) -> None:
    """Give marked code to the functions of imported modules. Every reference to one then leads to it."""
    functions = defaultdict(list)
    for function in gc.get_objects():
        if type(function) is FunctionType and (path := function.__globals__.get("__file__")) in slots:
            functions[path].append(function)
    for path, existing in functions.items():
        loader = _Loader("", path, slots[path])
        plain = _by_place(compile(loader.get_data(path), path, "exec", dont_inherit=True))
        marked = _by_place(loader.get_code(""))
        # Code that does not equal what the source gives was generated or rewritten, and stays as it is.
        replacements = {
            old: new
            for place, olds in plain.items()
            if len(olds) == len(marked[place])
            for old, new in zip(olds, marked[place], strict=True)
        }
        for function in existing:
            function.__globals__[_COUNTERS] = feedback.counters
            function.__code__ = replacements.get(function.__code__, function.__code__)


def _by_place(module: CodeType) -> dict[tuple[str, int], list[CodeType]]:
    found, pending = defaultdict(list), [module]
    for code in pending:
        found[code.co_qualname, code.co_firstlineno].append(code)
        pending += (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return found


class _Finder(importlib.abc.MetaPathFinder):
    def __init__(self, slots: dict[str, range]) -> None:
        self._slots = slots

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        others = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, others), None)
        if spec and spec.origin in self._slots:
            spec.loader = _Loader(name, spec.origin, self._slots[spec.origin])
        return spec


class _Loader(importlib.machinery.SourceFileLoader):
    def __init__(self, name: str, path: str, slots: range) -> None:
        super().__init__(name, path)
        self._slots = slots

    def exec_module(self, module: ModuleType) -> None:
        setattr(module, _COUNTERS, feedback.counters)
        super().exec_module(module)

    def get_code(self, fullname: str) -> CodeType:
        source = self.get_data(self.path)
        # One cache file for each source file and place in the map, so that edits do not pile up.
        name = hashlib.sha256(f"{sys.version} {self.path} {self._slots.start}".encode()).hexdigest()[:24]
        cache = platformdirs.user_cache_path("covfuzz") / "instrumented" / name
        stamp = hashlib.sha256(_OWN_VERSION + source).digest()
        with suppress(OSError):
            cached = cache.read_bytes()
            if cached.startswith(stamp):
                loaded: CodeType = marshal.loads(cached[len(stamp) :])
                return loaded
        tree = _BranchMarker(self._slots).visit(ast.parse(source, self.path))
        code: CodeType = compile(ast.fix_missing_locations(tree), self.path, "exec", dont_inherit=True)
        with suppress(OSError):
            write_atomically(cache, stamp + marshal.dumps(code))
        return code


class _BranchMarker(ast.NodeTransformer):
    def __init__(self, slots: range) -> None:
        self._slots = slots
        self._count = 0

    def _next_slot(self) -> ast.Constant:
        self._count += 1
        return ast.Constant(self._slots[self._count % len(self._slots)])

    def _mark(self, body: list[ast.stmt], owner: ast.AST, position: int = 0) -> None:
        slot = ast.Subscript(ast.Name(_COUNTERS, ast.Load()), self._next_slot(), ast.Store())
        body.insert(
            position, ast.copy_location(ast.Assign([slot], ast.Constant(1)), body[0] if body else owner)
        )

    def _marked(self, value: ast.expr) -> ast.expr:
        store = ast.Attribute(ast.Name(_COUNTERS, ast.Load()), "__setitem__", ast.Load())
        call = ast.Call(store, [self._next_slot(), ast.Constant(1)], [])
        return ast.copy_location(ast.BoolOp(ast.Or(), [call, value]), value)

    def visit(self, node: Any) -> Any:
        self.generic_visit(node)
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self._mark(node.body, node, int(ast.get_docstring(node) is not None))
            case ast.If() | ast.For() | ast.While():
                self._mark(node.body, node)
                self._mark(node.orelse, node)
            case ast.ExceptHandler() | ast.match_case():
                self._mark(node.body, node)
            case ast.IfExp():
                node.body, node.orelse = self._marked(node.body), self._marked(node.orelse)
            case ast.BoolOp():
                node.values[1:] = map(self._marked, node.values[1:])
        return node
