"""The part of a harness's source that its functions need, without the `Target` around them."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_BRANCHES = (ast.If, ast.IfExp, ast.For, ast.While, ast.Match, ast.comprehension, ast.ClassDef)


@dataclass(frozen=True)
class Excerpt:
    text: str
    """Whole statements, as they were written."""
    tree: ast.Module
    """Those statements, and the expressions that need them."""

    @property
    def imports(self) -> set[str]:
        """Top-level packages, wherever they are imported."""
        return {name.partition(".")[0] for node in ast.walk(self.tree) for name in _imported(node)}

    @property
    def is_glue(self) -> bool:
        """One function at most, with no branch, that hands the program to a library."""
        nodes = list(ast.walk(self.tree))
        functions = sum(isinstance(node, (*_DEFINITIONS, ast.Lambda)) for node in nodes)
        has_branches = any(isinstance(node, _BRANCHES) for node in nodes)
        return functions <= 1 and not has_branches and bool(self.imports - {"covfuzz"})


def target_arguments(source: str, name: str) -> dict[str, str]:
    """By field, the expressions in `name = covfuzz.Target(...)`. Empty if it is made in another way."""
    mentions = [statement for statement in ast.parse(source).body if name in _names(statement)]
    match [statement for statement in mentions if not _is_main_block(statement)]:
        case [ast.Assign(value=ast.Call() as call) | ast.AnnAssign(value=ast.Call() as call)]:
            if ast.unparse(call.func).endswith("Target") and all(word.arg for word in call.keywords):
                arguments = dict(zip(["grammar", "run"], call.args, strict=False))
                arguments |= {str(word.arg): word.value for word in call.keywords}
                return {field: ast.unparse(value) for field, value in arguments.items()}
    return {}


def excerpt(source: str, expressions: Iterable[str]) -> Excerpt:
    """The statements that the expressions need, and those that are there for their effect."""
    statements = [statement for statement in ast.parse(source).body if not _is_main_block(statement)]
    roots = [ast.parse(expression).body[0] for expression in expressions]
    kept = [statement for statement in statements if _has_effect(statement)]
    needed: set[str] = set()
    while missing := {name for node in (*roots, *kept) for name in _names(node)} - needed:
        needed |= missing
        kept = [statement for statement in statements if statement in kept or _binds(statement) & needed]
    text = "\n".join(_written(source, statement, needed) for statement in kept)
    return Excerpt(text, ast.Module([*kept, *roots], []))


def _written(source: str, statement: ast.stmt, needed: set[str]) -> str:
    if isinstance(statement, ast.Import | ast.ImportFrom):
        if not _has_effect(statement):
            statement.names = [alias for alias in statement.names if _bound_by(alias) in needed]
        return ast.unparse(statement)
    text = ast.get_source_segment(source, statement) or ""
    if not isinstance(statement, _DEFINITIONS):
        return text
    return "\n".join(
        ["", *(f"@{ast.unparse(decorator)}" for decorator in statement.decorator_list), text, ""]
    )


def _bound_by(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _names(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


def _binds(statement: ast.stmt) -> set[str]:
    """The names that a statement does nothing but bind."""
    match statement:
        case ast.Import() | ast.ImportFrom():
            return set(map(_bound_by, statement.names)) - {"*"}
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return {statement.name}
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return {name}
    return set()


def _has_effect(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(value=ast.Constant()):
            return False
        case ast.ImportFrom(module="__future__"):
            return True
    return not _binds(statement)


def _is_main_block(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and "__name__" in _names(statement.test)


def _imported(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and node.module and not node.level and node.module != "__future__":
        yield node.module
