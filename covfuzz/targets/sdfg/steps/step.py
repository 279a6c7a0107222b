"""What all families of steps share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import dace

from covfuzz.errors import UsageError
from covfuzz.targets.sdfg.language.requests import Value
from covfuzz.targets.sdfg.steps.contracts import contract_of
from covfuzz.targets.sdfg.steps.devices import devices_named, devices_of
from covfuzz.targets.sdfg.steps.options import Settings, discover_options, to_setting
from covfuzz.targets.sdfg.steps.source import import_line

Family = Literal["pattern", "subgraph", "pass", "pipeline", "expansion"]


class Site(NamedTuple):
    source: str
    parts: Sequence[Any] = ()
    """The nodes or blocks that the step matched."""
    variant: str = ""
    """Tells apart several ways to apply it to them."""


class Step(ABC):
    """Something that DaCe can do to a graph."""

    family: Family

    def __init__(self, name: str, cls: Any, preamble: str = "") -> None:
        """`preamble` is source that makes the class's module importable."""
        self.name = name
        self._cls = cls
        self._imports = preamble + import_line(cls)
        self._contract = contract = contract_of(cls)
        self.options: dict[str, Sequence[Value]] = {
            option: contract.values.get(option, values)
            for option, values in discover_options(cls).items()
            if option not in contract.pinned
        }
        """The options that may be fuzzed. Any combination of these values is honest."""
        self._devices = devices_named(cls.__name__)
        self.runnable = contract.runnable and not self._devices
        """If false, the output is validated and taken to code generation, but not run."""
        self.keeps_values = contract.keeps_values

    def sites(self, sdfg: dace.SDFG, options: Mapping[str, Value]) -> Iterator[str]:
        """The source that applies the step, for each of its matches."""
        return (site.source for site in self.matches(sdfg, options))

    @abstractmethod
    def matches(self, sdfg: dace.SDFG, options: Mapping[str, Value]) -> Iterator[Site]:
        """Each place where DaCe and the step's contract allow it.

        An exception in DaCe's matching propagates. Do not change the graph while iterating.
        """

    def matching_source(self, options: Mapping[str, Value]) -> str:
        """Source that only looks for sites. Empty for a step that leaves no matching to DaCe."""
        return ""

    def _mixes_devices(self, sdfg: dace.SDFG) -> bool:
        """A step for one device takes it for granted that the graph is not on another."""
        return bool(self._devices and devices_of(sdfg) - self._devices)

    def settings(self, options: Mapping[str, Value]) -> Settings:
        settings = dict(self._contract.defaults)
        for name, value in options.items():
            if name not in self.options:
                known = ", ".join(self.options) or "none"
                raise UsageError(f"{self.name} has no option {name} that can be set. It has: {known}.")
            settings[name] = to_setting(self._cls, name, value)
        return settings
