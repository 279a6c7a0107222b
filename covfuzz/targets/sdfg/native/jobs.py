"""What goes into a batch, what comes out, and the conditions that reproducers share with it."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Literal

from numpy.typing import NDArray

Arguments = dict[str, NDArray[Any] | int | float | bool]
"""Arrays as flat buffers of their total size; scalars and symbols by value. Extra names are ignored."""
Arrays = dict[str, NDArray[Any]]

CPU_SECONDS = 0.3
"""For one call."""
WALL_SECONDS = 20.0
"""For one call. A deadlock uses no CPU time."""
GUARD_BYTES = 256


class Build(Enum):
    PLAIN = auto()
    """Unoptimized, on one thread, with fresh memory poisoned."""
    ZEROED = auto()
    """As plain, but with zeros in fresh memory and around the arrays."""
    OPTIMIZED = auto()
    """With DaCe's own flags, on several threads."""


def guard_byte(position: int) -> int:
    """What surrounds the array at this position among the arguments.

    These bytes make a moderate number in every type, so both reading one and adding to one show. They
    vary so that a copy from one guard to the next shows too.
    """
    return 0x40 + position % 3


def openmp_environment(optimized: bool) -> dict[str, str]:
    return {"OMP_NUM_THREADS": "3" if optimized else "1", "OMP_WAIT_POLICY": "passive"}


@dataclass(frozen=True)
class Parameter:
    name: str
    dtype: str
    """NumPy's name for it."""
    is_array: bool


@dataclass(frozen=True)
class Source:
    """The C++ of one SDFG. Equal programs have equal `code`."""

    name: str
    code: str
    runs_on_host: bool
    """False if it needs another compiler or a library. Such a source cannot be part of a job."""
    parameters: tuple[Parameter, ...]
    init_parameters: tuple[str, ...]


@dataclass
class Job:
    source: Source
    calls: list[Arguments]
    cpu_seconds: float = CPU_SECONDS


@dataclass
class Failure:
    stage: Literal["build", "crash", "hang", "guard", "arguments"]
    message: str
    site: str
    """The same for every program that fails for the same reason."""
    line: int = 0
    """Of a build error in the program's own code."""


Result = Failure | list[Arrays]
"""A failure, or for each call its arrays afterwards."""
