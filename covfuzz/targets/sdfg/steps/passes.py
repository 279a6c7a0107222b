"""Passes and pipelines, which take the whole graph."""

from collections.abc import Iterator, Mapping

import dace
from dace.transformation.passes.simplify import SIMPLIFY_PASSES

from covfuzz.targets.sdfg.language.requests import Value
from covfuzz.targets.sdfg.steps import source
from covfuzz.targets.sdfg.steps.devices import needs_device
from covfuzz.targets.sdfg.steps.step import Site, Step

_IMPORT_PIPELINE = "from dace.transformation.pass_pipeline import Pipeline"


class PassStep(Step):
    family = "pass"

    def matches(self, sdfg: dace.SDFG, options: Mapping[str, Value]) -> Iterator[Site]:
        settings = self.settings(options)
        if not self._contract.accepts(sdfg):
            return
        if self._cls in SIMPLIFY_PASSES and not settings:
            yield Site(simplify_pass_source(self._cls.__name__))
            return
        lines = source.lines(
            _IMPORT_PIPELINE,
            self._imports,
            f"step = {self._cls.__name__}()",
            *(f"step.{name} = {source.literal(value)}" for name, value in settings.items()),
            "Pipeline([step]).apply_pass(sdfg, {})",
        )
        yield Site(lines)


class PipelineStep(Step):
    """One of DaCe's functions that run many passes."""

    family = "pipeline"

    def __init__(self, name: str, call: str, is_for_host: bool = False) -> None:
        super().__init__(name, object)
        self._call, self._is_for_host = call, is_for_host

    def matches(self, sdfg: dace.SDFG, options: Mapping[str, Value]) -> Iterator[Site]:
        self.settings(options)  # Refuses any option.
        if not (self._is_for_host and needs_device(sdfg)):
            yield Site(self._call)


SIMPLIFY = PipelineStep("simplify", source.lines("sdfg.simplify(validate=False)"))
AUTO_OPTIMIZE = PipelineStep(
    "auto_optimize",
    source.lines(
        "from dace.transformation.auto.auto_optimize import auto_optimize",
        "auto_optimize(sdfg, dace.DeviceType.CPU, validate=False)",
    ),
    is_for_host=True,
)


def simplify_pass_source(name: str) -> str:
    """Runs one pass once as simplify does: with its analyses and options, and in nested SDFGs too."""
    return source.lines(
        _IMPORT_PIPELINE,
        "from dace.transformation.passes.simplify import SIMPLIFY_PASSES, SimplifyPass",
        f"others = {{p.__name__ for p in SIMPLIFY_PASSES}} - {{{name!r}}}",
        "Pipeline.apply_pass(SimplifyPass(skip=others), sdfg, {})  # One round of that pass alone.",
    )
