"""Puts the `bufferize` target together."""

import hashlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from covfuzz import feedback
from covfuzz.errors import UsageError
from covfuzz.grammar import Node
from covfuzz.grammar.grammar import position, read_text
from covfuzz.target import Deferred, Finding, Reached, Target
from covfuzz.targets import GRAMMARS
from covfuzz.targets.mlir import analysis, backends, reproducer
from covfuzz.targets.mlir.backends import Backend, Iree, Tool
from covfuzz.targets.mlir.checking import Verdict, check
from covfuzz.targets.mlir.language.builder import build, repair
from covfuzz.targets.mlir.language.program import Program
from covfuzz.targets.mlir.language.scope import Misfit
from covfuzz.targets.mlir.language.weights import SIZE, WEIGHTS
from covfuzz.targets.mlir.native import Runner
from covfuzz.targets.mlir.own_files import own_files
from covfuzz.targets.mlir.reduction import reduce_program
from covfuzz.targets.mlir.traits import traits

_BATCH_SIZE = 64

_find_runner = cache(Runner.find)


def bufferize(mlir_opt: str | None = None) -> Target:
    return _with_tool(Tool.find(mlir_opt)) if mlir_opt else _with_iree(Iree())


def _with_iree(iree: Iree) -> Target:
    def run(tree: Node, annotates: bool) -> None:
        [verdict] = _verdicts(iree, "", [build(tree)], annotates)
        if not isinstance(verdict, Reached):
            raise verdict
        feedback.numbered_features(verdict)

    def unpack(tree: Node, finding: Finding | None) -> dict[str, str]:
        program, runner = build(tree), _find_runner("")
        # MLIR's maintainers would rather see it in a plain mlir-opt.
        is_stock = runner and reproducer.shows(runner.opt, program, finding)
        return reproducer.reproducer(
            program, finding, runner.opt if runner and is_stock else iree.tool.path, runner
        )

    target = _target(lambda tree: run(tree, feedback.is_collecting()), iree.describe, lambda: iree.tool)
    target.recheck = lambda tree, finding: run(tree, annotates=False)
    target.prepare = lambda: (iree.context, _find_runner(""))
    target.explain_death = backends.explain_death
    target.unpack = unpack
    return target


def _with_tool(tool: Tool) -> Target:
    def run(tree: Node) -> Deferred:
        program = build(tree)
        return Deferred(program, hashlib.sha256(f"{program.all_options} {program.mlir}".encode()).digest())

    target = _target(run, tool.describe, lambda: tool)
    target.check_batch = lambda programs: _verdicts(tool, tool.path, programs, feedback.is_collecting())
    target.batch_size = _BATCH_SIZE
    target.unpack = lambda tree, finding: reproducer.reproducer(
        build(tree), finding, tool.path, _find_runner(tool.path)
    )
    return target


def _verdicts(backend: Backend, mlir_opt: str, programs: list[Program], annotates: bool) -> list[Verdict]:
    return [
        reproducer.explained(verdict, _find_runner(mlir_opt)) if isinstance(verdict, Finding) else verdict
        for verdict in check(backend, programs, annotates)
    ]


def _target(run: Callable[[Node], object], compiler: Callable[[], str], tool: Callable[[], Tool]) -> Target:
    """All but the back end."""

    def read(path: Path) -> Node:
        tree = target.language.parse(read_text(path), str(path))
        try:
            build(tree)
        except Misfit as misfit:
            raise UsageError(f"{position(path, misfit.name)}: {misfit}") from None
        return tree

    def lower(tree: Node) -> str:
        program = build(tree)
        return reproducer.headed(program, program.all_options)

    target = Target(
        GRAMMARS / "bufferize.lark",
        run=run,
        name="bufferize",
        extension="bufferize",
        takes_tree=True,
        compiler=compiler,
        reports_findings=True,
        own_files={"mlir": partial(own_files, tool, compiler)},
        read=read,
        weights=WEIGHTS,
        size=SIZE,
        repair=repair,
        reduce=lambda tree, test: reduce_program(target, tree, test),
        feature_slots=analysis.SLOTS,
        traits=traits,
        lower=lower,
        lowered_extension="mlir",
    )
    return target
