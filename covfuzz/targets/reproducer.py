"""A repro.py for a user's target, which needs no covfuzz.

Where the harness only calls the compiler, the script holds a copy of what it needs from it. Where the harness
is part of the compiler, the script imports it, so that a fix shows. Each script is tried before it is kept.
"""

import inspect
import os
import re
import resource
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from covfuzz.grammar import Node, is_verbatim
from covfuzz.target import Finding, Target
from covfuzz.targets import checks
from covfuzz.targets.excerpt import excerpt
from covfuzz.targets.origin import Origin, is_installed, place_of

_LONGEST_TRIAL = 60
_WITHOUT_COVFUZZ = (
    "import runpy, sys; sys.modules['covfuzz'] = None; runpy.run_path('repro.py', run_name='__main__')"
)
_STAND_IN = """from unittest.mock import Mock

# The little of covfuzz that the harness uses.
covfuzz = sys.modules["covfuzz"] = Mock(Passed=str)
covfuzz.Target = lambda grammar, run, *rest, **fields: Mock(run=run, **fields)
covfuzz.Rejected = type("Rejected", (Exception,), {})
covfuzz.Finding = type("Finding", (Exception,), {"__init__": lambda self, *words, **fields: None})"""
_NODE = """class Node:
    __match_args__ = ("kind", "children")

    def __init__(self, kind, children):
        self.kind, self.children = kind, children

    def walk(self):
        yield self
        for child in self.children:
            for item in child if isinstance(child, list) else [child]:
                yield from item.walk() if isinstance(item, Node) else ()"""


@dataclass(frozen=True)
class Reproducer:
    target: Target
    origin: Origin
    prepares: bool

    def files(self, tree: Node, finding: Finding | None) -> dict[str, str]:
        target = self.target
        files = {}
        if target.lower and not is_verbatim(tree):
            files[f"lowered.{target.lowered_extension}"] = target.lower(tree)
        for setup, calls in self._setups(finding):
            rejects = [refusal.__qualname__ for refusal in target.rejects]
            rejects += ["covfuzz.Rejected"] if _STAND_IN in setup else []
            script = _joined(setup, self._program(tree), self._trial(calls, rejects, finding))
            # Waiting for these a second time would be slow.
            is_endless = finding is not None and finding.kind in ("hang", "memory")
            if _shows(setup, None) if is_endless else _shows(script, finding):
                return files | {"repro.py": script}
        return files

    def _setups(self, finding: Finding | None) -> Iterator[tuple[str, dict[str, str]]]:
        """From the plainest: the start of a script, and its expression for each of the functions."""
        target, origin, harness = self.target, self.origin, self.origin.module.__name__
        fields = ["run", *(["check"] if target.check else [])]
        fields += (
            ["reference"] if target.reference and (not finding or finding.site == checks.DIFFERS) else []
        )
        fields += ["prepare"] if self.prepares else []
        homes = {r.__qualname__.partition(".")[0]: r.__module__ for r in target.rejects}
        own = [name for name, home in homes.items() if home == harness]
        imports = [
            f"from {home} import {name}" for name, home in homes.items() if home not in (harness, "builtins")
        ]
        packages = {home.partition(".")[0] for home in homes.values()} - {harness}

        is_compiler = any(f"{harness}.".startswith(f"{module}.") for module in target.instrument)
        is_compiler |= finding is not None and f" in {harness}." in finding.site
        if not is_compiler and origin.arguments.keys() >= set(fields):
            calls = {field: origin.arguments[field] for field in fields}
            copy = excerpt(origin.source, [*calls.values(), *own])
            if "__file__" not in copy.text:
                body = "\n".join([*imports, copy.text])
                stands_in = "covfuzz" in copy.imports
                yield self._setup(body, packages | copy.imports, stands_in), calls

        names = [origin.name.partition(".")[0], *own]
        body = "\n".join([*imports, self._import(names)])
        calls = {"run": origin.name}
        if origin.expression:
            body += f"\ntarget = {origin.expression}"
            calls = {field: f"target.{field}" for field in fields}
        packages |= {name.partition(".")[0] for name in (harness, *target.instrument)}
        yield self._setup(body, packages, "covfuzz" in origin.source), calls
        # Its other modules may use covfuzz too, or it may read files as it is imported.
        opening = f"import contextlib\n\nwith contextlib.chdir({str(origin.cwd)!r}):\n"
        body = opening + textwrap.indent(body, "    ")
        yield self._setup(body, packages, True), calls

    def _import(self, names: list[str]) -> str:
        module = self.origin.module
        path = Path(getattr(module, "__file__", None) or "")
        is_renamed = path.stem not in ("", "__init__", module.__name__.rpartition(".")[2])
        if not is_renamed and module.__name__.replace(".", "_").isidentifier():
            return f"from {module.__name__} import {', '.join(names)}"
        lines = ["import runpy", f"harness = runpy.run_path({str(path)!r})"]
        return "\n".join([*lines, *(f"{name} = harness[{name!r}]" for name in names)])

    def _setup(self, body: str, packages: set[str], stands_in: bool) -> str:
        places = [place for name in sorted(packages - {"covfuzz"}) if (place := place_of(name))]
        folders = dict.fromkeys(str(place.parent) for place in places if not is_installed(place))
        futures = re.findall(r"^from __future__ .*\n?", body, re.MULTILINE)
        for line in futures:
            body = body.replace(line, "")
        return _joined(
            '"""Exits with 0 once the bug is fixed."""',
            "".join(futures) + "import sys",
            "\n".join(f"sys.path.insert(0, {folder!r})" for folder in folders),
            _STAND_IN * stands_in,
            body,
        )

    def _program(self, tree: Node) -> str:
        if self.target.takes_tree:
            return f"{_NODE}\n\n\nPROGRAM = {_literal(tree)}"
        lines = self.target.language.print(tree).splitlines(keepends=True) or [""]
        if len(lines) == 1:
            return f"PROGRAM = {lines[0]!r}"
        return "PROGRAM = (\n" + "".join(f"    {line!r}\n" for line in lines) + ")"

    def _trial(self, calls: dict[str, str], rejects: list[str], finding: Finding | None) -> str:
        call = {field: f"({text})" if text.startswith("lambda") else text for field, text in calls.items()}
        before = [f"{call['prepare']}()"] if "prepare" in call else []
        steps, after = [f"result = {call['run']}(PROGRAM)"], []
        if "reference" in call:
            before.insert(0, f"\n{inspect.getsource(checks.same)}\n")
            steps.insert(0, f"expected = {call['reference']}(PROGRAM)")
            after += [
                "if not same(result, expected):",
                '    sys.exit(f"expected {expected!r}, actual {result!r}")',
            ]
        if "check" in call:
            after.append(f"verdict = {call['check']}(PROGRAM, result)")
            after += [
                "if verdict is not None and not verdict:",
                '    sys.exit(f"the check fails on {result!r}")',
            ]
        handlers = []
        if rejects:
            names = rejects[0] if len(rejects) == 1 else f"({', '.join(rejects)})"
            handlers += [f"except {names}:", "    sys.exit(0)  # A proper refusal."]
        if finding and finding.site.startswith("SystemExit in "):
            handlers += [
                "except SystemExit as error:",
                '    raise RuntimeError("it tried to exit") from error',
            ]
        if handlers:
            steps = ["try:", *(f"    {step}" for step in steps), *handlers]
        return "\n".join([*before, *self._limit(finding), *steps, *after])

    def _limit(self, finding: Finding | None) -> list[str]:
        if finding and finding.kind == "hang":
            seconds = re.search(r"after ([\d.]+) ", finding.summary)
            limit = seconds[1] if seconds else self.target.timeout
            return ["import faulthandler", "", f"faulthandler.dump_traceback_later({limit}, exit=True)"]
        if finding and finding.kind == "memory":
            limit = resource.getrlimit(resource.RLIMIT_AS)[0]
            return ["import resource", "", f"resource.setrlimit(resource.RLIMIT_AS, ({limit}, {limit}))"]
        return []


def _joined(*parts: str) -> str:
    return "\n\n".join(part.strip("\n") for part in parts if part) + "\n"


def _literal(value: object) -> str:
    if isinstance(value, Node):
        return f"Node({value.kind!r}, {_literal(value.children)})"
    return f"[{', '.join(map(_literal, value))}]" if isinstance(value, list) else repr(str(value))


def _shows(script: str, finding: Finding | None) -> bool:
    """Whether it fails in the finding's way, or passes if there is none, where covfuzz cannot be imported."""
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONHASHSEED"}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "repro.py").write_text(script, encoding="utf-8")
        try:
            ran = subprocess.run(
                [sys.executable, "-c", _WITHOUT_COVFUZZ],
                cwd=folder,
                env=environment,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                timeout=_LONGEST_TRIAL,
            )
        except subprocess.TimeoutExpired:
            return False
    if not finding or not ran.returncode:
        return not finding and not ran.returncode
    # The type of each exception stands on the first line after its frames.
    raised = re.findall(r"^  .*\n([\w.<>]+)(?::|$)", ran.stderr.decode(errors="replace"), re.MULTILINE)
    names = {name.rpartition(".")[2] for name in raised}
    if exception := re.match(r"(\w+) in ", finding.site):
        return bool(names & {exception[1], "Finding"})
    return names <= {"Finding", "AssertionError"} or "Finding" in names
