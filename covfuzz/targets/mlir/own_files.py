"""The stand-in for a user's `.mlir` file: each split goes through the pass in many orders, and is not run."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from covfuzz.errors import UsageError
from covfuzz.grammar import Grammar, Node
from covfuzz.grammar.grammar import read_text
from covfuzz.target import Finding, Passed, Rejected, Target
from covfuzz.targets.mlir import native
from covfuzz.targets.mlir.backends import PASS, Job, Result, Tool
from covfuzz.targets.mlir.language.program import order_options
from covfuzz.targets.mlir.sweep import sweep

ORDERS = [
    *map(order_options, ("bottom-up", "top-down", "bottom-up-from-terminators")),
    *(order_options("fuzzer", seed) for seed in range(1, 17)),
]
_DEFAULT_OPTIONS = "bufferize-function-boundaries allow-return-allocs-from-loops allow-unknown-ops"
_FLAG = "--allow-unregistered-dialect"
_TIMEOUT = 300.0
_DEEPEST = 40
# Trees are made by `_nested`. A region is one item, so that the reducer can delete it whole.
_LINES = r"""
start: item*
item: LINE -> line
    | OPENING item* LINE -> region
LINE: /[^\n]*\n/
OPENING: /[^\n]*\{[^\n]*\n/
"""
_MARKER = re.compile(r"[ \t]*// -----(?!-)")
_RUN_OPTIONS = re.compile(rf"""^\s*// RUN:.*{PASS}(?:="([^"]*)"|='([^']*)'|=(\S+)|\{{([^}}]*)\}}|\b)""", re.M)
_SWEPT = re.compile(
    r"analysis-heuristic|analysis-fuzzer-seed|test-analysis-only|print-conflicts|dump-alias-sets"
)


@dataclass
class _Split:
    line: int
    text: str


def own_files(find_tool: Callable[[], Tool], compiler: Callable[[], str]) -> Target:
    """Always by a tool, so that a crash in one split leaves the others checked."""
    grammar = Grammar(_LINES)

    def tool() -> Tool:
        return replace(find_tool(), flags=(_FLAG,))

    def read(path: Path) -> Node:
        text = read_text(path)
        _require_mlir(tool(), path, text)
        return _nested(grammar, text)

    def unpack(tree: Node, finding: Finding | None) -> dict[str, str]:
        text = grammar.print(tree)
        options = [finding.context["options"]] if finding else _all_options(text)
        flags = f" {_FLAG} --split-input-file"
        splits = [
            split.text for split in _splits(text) if not finding or split.line == finding.context["line"]
        ]
        module = "// -----\n".join(splits)
        return {
            "test.mlir": module,
            "repro.sh": native.script_that_bufferizes(module, tool().path, options, flags),
        }

    return Target(
        grammar,
        run=lambda tree: _check(tool(), text := grammar.print(tree), _all_options(text)),
        recheck=lambda tree, finding: _check(tool(), grammar.print(tree), [finding.context["options"]]),
        name="bufferize-mlir",
        extension="mlir",
        takes_tree=True,
        compiler=compiler,
        reports_findings=True,
        generates=False,
        timeout=_TIMEOUT,
        read=read,
        unpack=unpack,
    )


def _check(tool: Tool, text: str, all_options: list[str]) -> Passed:
    splits, findings, refusals = _splits(text), [], []
    for split in splits:
        results = list(_results(tool, [Job(split.text, options) for options in all_options]))
        if finding := next((result for result in results if isinstance(result, Finding)), None):
            finding.context["line"] = split.line
            findings.append(finding)
        elif not any(result.output for result in results if isinstance(result, Result)):
            refusals.append(f"line {split.line}: {next(r.error for r in results if isinstance(r, Result))}")
    if findings:
        raise _summarized(findings)
    if len(refusals) == len(splits):
        raise Rejected(refusals[0] if refusals else "it holds no operation")
    remark = f"{len(splits) - len(refusals)} of {len(splits)} splits bufferize, in {len(ORDERS)} orders"
    return Passed(f"{remark}; the first that does not is at {refusals[0]}" if refusals else remark)


def _results(tool: Tool, jobs: list[Job]) -> Iterator[Result | Finding]:
    """Up to the first job that the tool dies of."""
    try:
        yield from sweep(tool, jobs)
    except Finding as together:
        for job in jobs:
            try:
                yield from sweep(tool, [job])
            except Finding as death:
                yield replace(death, context={"options": job.options})
                return
        yield replace(together, context={"options": jobs[0].options})


def _summarized(findings: list[Finding]) -> Finding:
    lines = [f"split at line {f.context['line']}, with {f.context['options']}: {f.summary}" for f in findings]
    first = findings[0]
    others = ", ".join(str(finding.context["line"]) for finding in findings[1:])
    summary = lines[0] + f" (the splits at lines {others} fail too)" * bool(others)
    return replace(first, summary=summary, details="\n".join([*lines, "", first.details]))


def _all_options(text: str) -> list[str]:
    """Those of the file's own RUN lines, if it has any, each in every order."""
    given = ["".join(groups).split() for groups in _RUN_OPTIONS.findall(text)]
    kept = [
        " ".join(w for w in words if re.fullmatch(r"[\w=,.-]+", w) and not _SWEPT.match(w)) for words in given
    ]
    return [
        f"{options} {order}".strip()
        for options in dict.fromkeys(kept or [_DEFAULT_OPTIONS])
        for order in ORDERS
    ]


def _splits(text: str) -> list[_Split]:
    splits = [_Split(1, "")]
    for number, line in enumerate(text.split("\n"), 1):
        if _MARKER.match(line):
            splits.append(_Split(number + 1, ""))
        else:
            # The tool would split at a marker anywhere in a line.
            splits[-1].text += line.replace("// ---", "// - -") + "\n"
    return [split for split in splits if re.search(r"^[ \t]*(?!//)\S", split.text, re.M)]


def _require_mlir(tool: Tool, path: Path, text: str) -> None:
    splits = _splits(text)
    try:
        results = tool.apply([Job(split.text, None) for split in splits])
    except Finding:
        # The check will report it.
        return
    if splits and not any(result.output for result in results):
        line = splits[0].line + max(results[0].line - 1, 0)
        raise UsageError(f"{path}:{line}: {Path(tool.path).name} cannot read it: {results[0].error}")


def _nested(grammar: Grammar, text: str) -> Node:
    items: list[Node] = []
    openings: list[int] = []
    for line in re.findall(r"[^\n]*\n", text if text.endswith("\n") else text + "\n"):
        code = line.partition("//")[0]
        balance = code.count("{") - code.count("}")
        if balance < 0 and openings and (first := openings.pop()) >= 0:
            items[first:] = [grammar.node("region", items[first].children[0], items[first + 1 :], line)]
            continue
        if balance > 0:
            openings.append(len(items) if len(openings) < _DEEPEST else -1)
        items.append(grammar.node("line", line))
    return grammar.node("start", items)
