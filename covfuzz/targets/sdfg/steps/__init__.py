"""DaCe's transformations, passes and expansions, as steps that give the source which applies them."""

from covfuzz.targets.sdfg.language.requests import Value
from covfuzz.targets.sdfg.steps.devices import devices_of, needs_device
from covfuzz.targets.sdfg.steps.discovery import catalog, load_step, simplify_passes
from covfuzz.targets.sdfg.steps.step import Site, Step
from covfuzz.targets.sdfg.steps.tracing import trace

__all__ = [
    "Site",
    "Step",
    "Value",
    "catalog",
    "devices_of",
    "load_step",
    "needs_device",
    "simplify_passes",
    "trace",
]
