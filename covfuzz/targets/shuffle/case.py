"""A lowered program with its inputs and expected results, and the check of what came out."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from covfuzz.target import Finding
from covfuzz.targets.shuffle import model
from covfuzz.targets.shuffle.machines import Machine

Memory = NDArray[np.uint8]
"""A row of bytes for each trial: the inputs, then room for the results."""

ALIGNMENT = 64
FILLER = 0xA5


class Region(NamedTuple):
    """A value at its place in a row of memory."""

    name: str
    offset: int
    value: model.Lanes

    @property
    def lane_size(self) -> int:
        return self.value.type.element.bits // 8

    @property
    def stop(self) -> int:
        return self.offset + self.value.type.bits // 8

    def read(self, memory: Memory) -> model.Bits:
        lanes = np.ascontiguousarray(memory[:, self.offset : self.stop])
        return lanes.view(f"<u{self.lane_size}").astype(np.uint64)

    def spell(self, bits: int) -> str:
        return f"0x{bits:0{2 * self.lane_size}x}"


@dataclass(frozen=True)
class Case:
    machine: Machine
    ir: str
    """Defines `void @entry(ptr %in, ptr %out)`."""
    inputs: list[Region]
    outputs: list[Region]
    """The results, each followed by bytes that must stay as they are."""

    @property
    def output_offset(self) -> int:
        return self.outputs[0].offset

    @property
    def row_size(self) -> int:
        return self.outputs[-1].stop

    def memory(self) -> Memory:
        memory = np.full((model.TRIALS, self.row_size), FILLER, np.uint8)
        for region in self.inputs:
            spelled = model.lane_bytes(region.value.bits, region.lane_size)
            memory[:, region.offset : region.stop] = spelled.reshape(model.TRIALS, -1)
        return memory

    def check(self, memory: Memory) -> Finding | None:
        """The finding, if the compiled code left a wrong lane in `memory`."""
        for region in self.outputs:
            found = region.read(memory)
            is_wrong = (found != region.value.bits) & ~region.value.unknown
            if is_wrong.any():
                trial = int(is_wrong.sum(1).argmax())
                return self._finding(region, trial, np.flatnonzero(is_wrong[trial]).tolist(), found[trial])
        return None

    def _finding(self, region: Region, trial: int, lanes: list[int], found: model.Bits) -> Finding:
        expected = region.value.bits[trial]
        details = [
            f"{source.name} = {source.value.type} " + " ".join(map(source.spell, source.value.bits[trial]))
            for source in self.inputs
        ] + [
            f"{region.name}, lane {lane}: expected {region.spell(expected[lane])}, "
            f"found {region.spell(found[lane])}"
            for lane in lanes
        ]
        listed = ", ".join(map(str, lanes[:8])) + ", ..." * (len(lanes) > 8)
        return Finding(
            "wrong-result",
            "codegen",
            f"{region.value.type} {region.name} is wrong in lane {listed} on {self.machine}",
            details="\n".join(details),
            context={"trial": trial, "lanes": lanes},
        )
