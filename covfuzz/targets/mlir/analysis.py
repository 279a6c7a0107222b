"""Feedback from what the analysis decided. It stands in for code coverage, which no packaged MLIR gives."""

import re
from collections import defaultdict

from covfuzz import feedback
from covfuzz.target import Reached
from covfuzz.targets.mlir.buffers.syntax import Op, parse_module

ANNOTATE = "test-analysis-only print-conflicts"
SLOTS = 1 << 16
_DECISIONS = re.compile(r"__inplace_operands_attr__ = \[([^]]*)\]")
_CONFLICT = re.compile(r'"C_(\d+)\[([A-Z-]+)')
_SUMMARY = re.compile(r'bufferization\.access = "[\w-]+"|__equivalent_func_args__ = \[[^]]*\]')


def features(annotated: str) -> Reached:
    """For each tensor operand, whether it is in place, by its user and either its producer or the region
    around. For each conflict, the operations that define, write and read. For each function, its summary."""
    found: set[tuple[str, ...]] = set()
    conflicts: defaultdict[str, set[str]] = defaultdict(set)

    def visit(op: Op, parent: str, producers: dict[str, str]) -> None:
        if decisions := _DECISIONS.search(op.text):
            for operand, decision in zip(op.operands, decisions[1].split(", "), strict=False):
                if decision != '"none"':
                    found.add((op.name, decision, "of", producers[operand]))
                    found.add((op.name, decision, "in", parent))
        for number, role in _CONFLICT.findall(op.text):
            conflicts[number].add(f"{role} {op.name}")
        if op.name in ("func.func", "func.return"):
            found.add(tuple(_SUMMARY.findall(op.text)[:2]))
        for region in op.regions:
            producers.update(dict.fromkeys(region.arguments, f"argument of {op.name}"))
            for inner in region.ops:
                visit(inner, op.name, producers)
        producers.update(dict.fromkeys(op.results, op.name))

    for function in parse_module(annotated) if annotated else ():
        visit(function, "", {})
    found.update(tuple(sorted(roles)) for roles in conflicts.values())
    return Reached(feedback.slot(*parts) for parts in found)
