"""Takes a graph through a sequence of stages, and to code generation."""

from collections.abc import Callable
from enum import Enum, auto

import dace
from dace.sdfg import InvalidSDFGError

from covfuzz.grammar import Node
from covfuzz.target import Finding, Rejected
from covfuzz.targets.sdfg import native, steps, versions
from covfuzz.targets.sdfg.building import (
    FAILURES,
    Built,
    Lowered,
    Stage,
    build_valid,
    is_deliberate,
    rule_of,
    traceback_of,
)

Start = Callable[[], Built]
"""Makes the untouched graph anew."""

_VALIDATE = "sdfg.validate()\n"
_PROPAGATE = "dace.sdfg.propagation.propagate_memlets_sdfg(sdfg)\n"
_PROPAGATE_BY_STATE = """\
for state in sdfg.all_states():
    dace.sdfg.propagation.propagate_memlets_state(sdfg, state)
"""
_GPU_BACKEND = (
    'dace.Config.set("compiler", "cuda", "backend", value="cuda")  # No GPU is needed to generate code.\n'
)


class Haste(Enum):
    NONE = auto()
    BLAME_ONCE = auto()
    """An exact signature does not depend on the culprit, so its repeats need no search for one."""
    STEPS_ONLY = auto()
    """As above, and no code is generated."""
    BLAME_LAST = auto()
    """The last stage is taken to be the culprit."""

    def blames(self, finding: Finding) -> bool:
        is_repeat = finding.precision == "exact" and finding.signature in _blamed
        _blamed.add(finding.signature)
        return self is Haste.NONE or (self is not Haste.BLAME_LAST and not is_repeat)


_blamed: set[str] = set()


def start(tree: Node) -> Lowered:
    """A valid graph, with the memlets around its scopes narrowed as DaCe's frontend has them."""
    built = build_valid(tree)
    if built.script.has_scopes:
        by_state = built.script.has_regions and not versions.PROPAGATES_THROUGH_REGIONS
        apply(built, Stage("propagate_memlets", _PROPAGATE_BY_STATE if by_state else _PROPAGATE))
        built.stages.clear()
    return built


def apply(built: Built, stage: Stage, validates: bool = True) -> None:
    """Raises the finding if the stage crashes or leaves an invalid graph."""
    built.stages.append(stage)
    try:
        built.run(f"\n{stage.source}")
    except NotImplementedError as error:
        raise Rejected(f"{stage.name} says that this case is not implemented: {error}") from None
    except InvalidSDFGError as error:
        raise _invalid(built, stage.name, error) from None
    except FAILURES as error:
        raise crash(built, stage.name, error) from None
    if validates:
        validate(built)


def validate(built: Built) -> None:
    """Blames the last stage."""
    try:
        built.run(_VALIDATE)
    except FAILURES as error:
        raise _invalid(built, built.stages[-1].name, error) from None


def crash(built: Built, culprit: str, error: BaseException) -> Finding:
    """The innermost transformation on the stack is at fault, not the graph method that it called."""
    finding = built.blame(error, culprit, "dace.transformation")
    if "in dace.transformation" not in finding.site:
        return built.blame(error, culprit)
    return finding


def _invalid(built: Built, culprit: str, error: BaseException) -> Finding:
    # Saving the invalid graph can fail in its turn.
    cause = error if isinstance(error, InvalidSDFGError) else error.__context__
    if isinstance(cause, InvalidSDFGError):
        summary, site = str(cause.message), rule_of(cause)
    else:
        summary, site = (
            f"the validator fails with {Finding.from_exception(error, '', 'dace').summary}",
            "broken",
        )
    summary = f"its output is invalid: {summary[:160]}"
    return Finding("invalid-output", culprit, summary, site, traceback_of(error), built.context)


def generate(built: Built, is_well_formed: bool = True) -> native.Source:
    """Consumes the graph. A finding names the last stage, though an earlier one may be at fault."""
    is_for_device = steps.needs_device(built.sdfg)
    built.run(_GPU_BACKEND * is_for_device)
    try:
        return native.generate(built.sdfg, validate=False)
    except FAILURES as error:
        built.source += "sdfg.generate_code()\n"
        # A device's code generator takes only some graphs, and says so. So does inlining, of names.
        is_choosy = is_for_device or (
            dace.Config.get_bool("compiler", "inline_sdfgs") and isinstance(error, NameError)
        )
        if isinstance(error, NotImplementedError) or (is_choosy and is_deliberate(error)):
            raise Rejected(f"the code generator declines: {type(error).__name__}") from None
        # A library node checks its operands only as it expands, so the validator has not vouched for them.
        if not is_well_formed and is_deliberate(error, "dace.libraries"):
            raise Rejected(f"a library node refuses its operands: {error}") from None
        finding = built.blame(error, built.stages[-1].name if built.stages else "codegen", "dace.codegen")
        finding.context["generates"] = True
        if isinstance(error, InvalidSDFGError):
            finding.site += f": {rule_of(error)}"
        raise finding from None


def replay(origin: Start, stages: list[Stage]) -> Built:
    built = origin()
    for stage in stages:
        apply(built, stage)
    return built


def taken_apart(origin: Start, stages: list[Stage]) -> list[Stage]:
    """With the last stage, if that is a pipeline, replaced by those of its passes that change the graph."""
    step = steps.catalog().get(stages[-1].name) if stages else None
    if not step or step.family != "pipeline":
        return stages
    return [*stages[:-1], *map(Stage._make, steps.trace(step, replay(origin, stages[:-1]).sdfg, {}))]
