"""Branch coverage of Python code, added as modules are imported.

Each branch stores one byte into `feedback.counters`, which costs a fraction of a call into atheris.
"""

import ast
import hashlib
import importlib.abc
import importlib.machinery
import importlib.util
import marshal
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from types import CodeType, ModuleType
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


def instrument(target: Target) -> None:
    """Size the feature map, and instrument the target's modules when they are imported."""
    for name in target.instrument:
        if name in sys.modules:
            raise UsageError(f"cannot instrument {name}, which is imported already: import it in `run`")
    slots: dict[str, range] = {}
    start = target.feature_slots
    for path in sorted({path for name in target.instrument for path in _source_files(name)}):
        count = (path.stat().st_size // _SOURCE_BYTES_PER_SLOT // _SLOT_ROUNDING + 1) * _SLOT_ROUNDING
        slots[str(path)] = range(start, start + count)
        start += count
    feedback.reserve(target.feature_slots, start - target.feature_slots)
    sys.meta_path.insert(0, _Finder(slots))


def location(module: str) -> Path:
    """A module's file or a package's folder, found without importing it."""
    top, *rest = module.split(".")
    spec = importlib.util.find_spec(top)
    if spec and spec.origin:
        path = (
            Path(spec.origin).parent.joinpath(*rest) if spec.submodule_search_locations else Path(spec.origin)
        )
        for candidate in (path, path.with_suffix(".py")):
            if candidate.exists():
                return candidate
    raise UsageError(f"cannot instrument {module}: it is not an installed Python module")


def _source_files(module: str) -> list[Path]:
    path = location(module)
    return list(path.rglob("*.py")) if path.is_dir() else [path]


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
