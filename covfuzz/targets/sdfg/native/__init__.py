"""Build many generated programs in one g++ call, and run them in a disposable process."""

from covfuzz.targets.sdfg.native.batch import built_alone, run_jobs
from covfuzz.targets.sdfg.native.jobs import Arguments, Arrays, Build, Failure, Job, Result, Source
from covfuzz.targets.sdfg.native.source import element_type, generate
from covfuzz.targets.sdfg.native.toolchain import require_compiler, warm_up

__all__ = [
    "Arguments",
    "Arrays",
    "Build",
    "Failure",
    "Job",
    "Result",
    "Source",
    "built_alone",
    "element_type",
    "generate",
    "require_compiler",
    "run_jobs",
    "warm_up",
]
