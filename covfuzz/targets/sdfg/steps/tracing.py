"""Takes a pipeline apart into the passes that changed the graph, so that one of them can be blamed."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

import dace
from dace.transformation.pass_pipeline import FixedPointPipeline, Modifies
from dace.transformation.passes.simplify import SimplifyPass

from covfuzz.target import Timeout
from covfuzz.targets.sdfg.language.requests import Value
from covfuzz.targets.sdfg.snapshot import first_change, snapshot
from covfuzz.targets.sdfg.steps.passes import AUTO_OPTIMIZE, SIMPLIFY, simplify_pass_source
from covfuzz.targets.sdfg.steps.source import lines
from covfuzz.targets.sdfg.steps.step import Step

_SPLIT_EDGES = "from dace.transformation.helpers import split_interstate_edges"
# Ends the search for a fixed point that never comes.
_MAX_PARTS = 200
_CPU = "dace.DeviceType.CPU"


def trace(step: Step, sdfg: dace.SDFG, options: Mapping[str, Value]) -> list[tuple[str, str]]:
    """The name and source of each part of a pipeline that changed the graph or, last, raised.

    This changes `sdfg`. A replay of the parts computes each analysis anew, so a fault that it does
    not show lies in the pipeline itself. Any other step has no parts: it gives its first site.
    """
    if step not in (SIMPLIFY, AUTO_OPTIMIZE):
        return [(step.name, site) for site in islice(step.sites(sdfg, options), 1)]
    recorder = _Recorder(sdfg)
    # The part that raised is on record, and raises again in the replay.
    with suppress(Exception, Timeout):
        if step is SIMPLIFY:
            recorder.simplify()
        else:
            recorder.auto_optimize()
    return recorder.parts


class _Recorder:
    def __init__(self, sdfg: dace.SDFG) -> None:
        self._sdfg = sdfg
        self.parts: list[tuple[str, str]] = []

    def simplify(self) -> None:
        pipeline = SimplifyPass()
        apply_subpass = pipeline.apply_subpass

        def recorded(sdfg: dace.SDFG, inner: Any, results: dict[str, Any]) -> Any:
            name = type(inner).__name__
            if inner.modifies() == Modifies.Nothing:
                with self._analysis(name, type(inner).__module__):
                    return apply_subpass(sdfg, inner, results)
            with self._part(name, simplify_pass_source(name)):
                return apply_subpass(sdfg, inner, results)

        pipeline.apply_subpass = recorded
        if FixedPointPipeline.apply_pass(pipeline, self._sdfg, {}) is not None:
            self._run("split_interstate_edges", _SPLIT_EDGES, "split_interstate_edges(sdfg)")

    def auto_optimize(self) -> None:
        """Its stages for the CPU. It is one long function that offers no hook between them."""
        self._repeat("dataflow", "TrivialMapElimination")
        while True:
            self.simplify()
            before = len(self.parts)
            self._repeat("interstate", "LoopToMap")
            self._repeat("interstate", "RefineNestedAccess")
            if len(self.parts) == before or len(self.parts) > _MAX_PARTS:
                break
        self._repeat("dataflow", "MapCollapse")
        self.simplify()
        self._call("greedy_fuse", f"sdfg, device={_CPU}, validate_all=False")
        self._call("greedy_fuse", f"sdfg, device={_CPU}, validate_all=False, recursive=False, stencil=True")
        self._repeat("interstate", "MoveLoopIntoMap")
        self._call("tile_wcrs", "nested, False", "for nested in list(sdfg.all_sdfgs_recursive()):\n    ")
        self._repeat("dataflow", "MapCollapse")
        self._call("set_fast_implementations", f"sdfg, {_CPU}")
        self._run(
            "expand_library_nodes",
            "from dace.sdfg import infer_types",
            "infer_types.infer_connector_types(sdfg)",
            "infer_types.set_default_schedule_and_storage_types(sdfg, None)",
            "sdfg.expand_library_nodes()",
        )
        self._call("move_small_arrays_to_stack", "sdfg")
        self._call("make_transients_persistent", f"sdfg, {_CPU}")

    def _repeat(self, package: str, name: str) -> None:
        application = f"sdfg.apply_transformations_repeated({name}, validate=False)"
        self._run(name, f"from dace.transformation.{package} import {name}", application)

    def _call(self, function: str, arguments: str, loop: str = "") -> None:
        imports = f"from dace.transformation.auto.auto_optimize import {function}"
        self._run(function, imports, f"{loop}{function}({arguments})")

    def _run(self, name: str, *source: str) -> None:
        with self._part(name, lines(*source)):
            exec(lines(*source), {"dace": dace, "sdfg": self._sdfg})

    @contextmanager
    def _part(self, name: str, source: str) -> Iterator[None]:
        # Compare graphs, since a pass may change one and report nothing.
        before = snapshot(self._sdfg)
        self.parts.append((name, source))
        yield
        if not first_change(before, snapshot(self._sdfg)):
            self.parts.pop()

    @contextmanager
    def _analysis(self, name: str, module: str) -> Iterator[None]:
        """An analysis is a part only if it raises."""
        imports = ("from dace.transformation.pass_pipeline import Pipeline", f"from {module} import {name}")
        self.parts.append((name, lines(*imports, f"Pipeline([{name}()]).apply_pass(sdfg, {{}})")))
        yield
        self.parts.pop()
