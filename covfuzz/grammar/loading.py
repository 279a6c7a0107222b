"""Builds the Lark parser that a grammar needs, and says what to do if there is none."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import lark
import platformdirs
import regex
from lark.indenter import Indenter, PythonIndenter

from covfuzz.errors import UsageError
from covfuzz.grammar import from_lark

_KEPT_OPTIONS = (
    "postlex",
    "regex",
    "g_regex_flags",
    "priority",
    "lexer_callbacks",
    "edit_terminals",
    "import_paths",
)
_MOST_SUGGESTED = 6
_WORTH_CACHING = 2000
_REMEDIES = {
    "used but not defined": "define it or %import it",
    "defined more than once": "rename one, or use %override or %extend",
    "defined twice": "remove one of the two ways to write it",
    "zero-width": "make it match at least one character, and optional where it is used",
    "Recursion in terminal": "make it a rule",
}


@contextmanager
def explained(path: str, source: str) -> Iterator[None]:
    """Turns whatever loading a grammar raises into one line."""
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    except OSError as error:
        raise UsageError(f"{path}: cannot %import {error.filename}: put it beside the grammar") from None
    except RecursionError:
        raise UsageError(
            f"{path}: nested too deeply to load: move inner groups to rules of their own"
        ) from None
    except (lark.LarkError, re.error, regex.error, ValueError, AssertionError) as error:
        # Lark asserts some of what it requires.
        raise UsageError(f"{path}{_in_one_line(str(error), source)}") from None


def _in_one_line(message: str, source: str) -> str:
    first, *rest = [line.strip() for line in message.strip().splitlines() if line.strip()] or ["unusable"]
    if place := re.search(r",? at line (\d+),? col(?:umn)? (\d+)", first):
        cause = re.sub(r"Token\('\w+', (.*)\)", r"\1", first[: place.start()])
        lines = source.split("\n")[: int(place[1])]
        heads = re.findall(r"^\s*[?!]*(\w+)[^:\n\"/]*:", "\n".join(lines), re.MULTILINE)
        # The line may be one of an imported file.
        if rest and "Expected" not in rest[0] and rest[0] not in "".join(lines[-1:]):
            return f": {cause} at line {place[1]} of a file that it imports: correct {rest[0][:60]!r}"
        return f":{place[1]}:{place[2]}: {cause}: correct the syntax of {heads[-1] if heads else 'the line'}"
    remedy = next(
        (remedy for symptom, remedy in _REMEDIES.items() if symptom in first), "correct the grammar"
    )
    return f": {' '.join([first.rstrip('.:'), *rest[:1]])[:300]}: {remedy}"


def own_copy(parser: Any, start: str | None, algorithm: str = "") -> lark.Lark:
    """covfuzz replaces a parser's tree building, and the user's may be the very one under test."""
    given = parser.options
    options = {name: getattr(given, name) for name in _KEPT_OPTIONS}
    lexer = given.lexer if isinstance(given.lexer, str) and not algorithm else "auto"
    algorithm = algorithm or ("lalr" if given.parser == "lalr" else "earley")
    if hasattr(parser, "grammar"):
        definitions = parser.grammar
    elif hasattr(parser, "source_grammar"):
        # It came from Lark's cache.
        definitions = from_lark.load(
            parser.source_grammar, given.source_path or "<string>", given.import_paths
        )
    else:
        raise UsageError("a parser from Lark.load has lost its grammar: give the .lark file")
    start = _existing(definitions, start or given.start[0])
    return lark.Lark(definitions, parser=algorithm, lexer=lexer, start=start, **options)


def inferred(source: str, path: str, start: str | None, algorithm: str = "lalr") -> lark.Lark:
    """LALR where Lark can build it, else Earley. The `regex` module and an indenter where they are needed."""
    definitions = from_lark.load(source, path or "<string>", [])
    options: dict[str, Any] = {"start": _existing(definitions, start or "start")}
    patterns, indenter = from_lark.patterns(definitions), _indenter(definitions)
    options |= {"regex": not all(map(_is_standard, patterns)), "postlex": indenter}
    if algorithm == "lalr":
        try:
            if path and len(source) > _WORTH_CACHING:
                return _cached(source, definitions, path, options)
            return lark.Lark(definitions, parser="lalr", **options)
        except lark.GrammarError as error:
            if "collision" not in str(error):
                raise
    return lark.Lark(definitions, parser="earley", **options)


def _cached(source: str, definitions: Any, path: str, options: dict[str, Any]) -> lark.Lark:
    """One file for each grammar's path and start rule. Lark notices a changed grammar or a broken file."""
    folder = platformdirs.user_cache_path("covfuzz") / "grammars"
    name = hashlib.sha256(os.fsencode(f"{Path(path).resolve()} {options['start']}")).hexdigest()[:24]
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return from_lark.cached_lalr(source, definitions, str(folder / name), source_path=path, **options)


def _is_standard(pattern: str) -> bool:
    if re.search(r"\[:\^?[a-z]+:\]", pattern):
        return False
    try:
        re.compile(pattern)
    except re.error:
        return False
    return True


def _existing(definitions: Any, start: str) -> str:
    uses = from_lark.rule_uses(definitions)
    if start in uses:
        return start
    used = {name for rule, names in uses.items() for name in names if name != rule}
    roots = [name for name in uses if name not in used] or list(uses)
    if not roots:
        raise UsageError(f"has no rules: add one named {start}")
    raise UsageError(
        f"has no rule named {start}: choose the start rule with --start, or with start= in Python. "
        f"It may be {' or '.join(roots[:_MOST_SUGGESTED])}"
    )


def _indenter(definitions: Any) -> Indenter | None:
    """For a grammar that declares an INDENT and a DEDENT. Its newline is what comes before INDENT."""
    declared = from_lark.declared(definitions)
    indent = next((name for name in declared if name.endswith("INDENT") and "UNINDENT" not in name), None)
    dedent = next((name for name in declared if name.endswith(("DEDENT", "UNINDENT", "OUTDENT"))), None)
    if not (indent and dedent):
        return None
    newline = from_lark.newline_terminal(definitions, indent)
    if not newline:
        raise UsageError(f"cannot tell which newline goes with {indent}: give a lark.Lark with an Indenter")
    names = {"NL_type": newline, "INDENT_type": indent, "DEDENT_type": dedent}
    indenter: Indenter = type("InferredIndenter", (PythonIndenter,), names)()
    return indenter
