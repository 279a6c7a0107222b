"""Build many generated programs in one g++ call, and run them in a disposable process."""

from covfuzz.targets.sdfg.native.batch import run_jobs
from covfuzz.targets.sdfg.native.jobs import Arguments, Arrays, Failure, Job, Result, Source
from covfuzz.targets.sdfg.native.source import generate
from covfuzz.targets.sdfg.native.toolchain import require_compiler, warm_up

__all__ = [
    "Arguments",
    "Arrays",
    "Failure",
    "Job",
    "Result",
    "Source",
    "generate",
    "require_compiler",
    "run_jobs",
    "warm_up",
]
