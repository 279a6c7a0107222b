"""Take a batch of jobs from source to results, in as few builds as its errors allow."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

from covfuzz.target import HarnessError
from covfuzz.targets.sdfg.native import unit
from covfuzz.targets.sdfg.native.calls import check_arguments
from covfuzz.targets.sdfg.native.jobs import Failure, Job, Result
from covfuzz.targets.sdfg.native.runner import LoadError, run_library
from covfuzz.targets.sdfg.native.toolchain import build_library


def run_jobs(jobs: list[Job], optimized: bool) -> list[Result]:
    """The result of each job. `optimized` builds with DaCe's own flags and runs several threads."""
    results: dict[int, Result] = {}
    shared: dict[int, Job] = {}
    # In the current folder, so that it goes with an executor's scratch folder if that is killed.
    with tempfile.TemporaryDirectory(prefix="batch-", dir=Path.cwd()) as folder:
        library = Path(folder) / "batch.so"
        for index, job in enumerate(jobs):
            if failure := check_arguments(job):
                results[index] = failure
            elif unit.can_share_unit(job.source):
                shared[index] = job
            else:
                results |= _build_and_run({index: job}, library, optimized)
        results |= _build_and_run(shared, library, optimized)
    return [results[index] for index in range(len(jobs))]


def _build_and_run(jobs: Mapping[int, Job], library: Path, optimized: bool) -> dict[int, Result]:
    if not jobs:
        return {}
    results: dict[int, Result] = {}
    output = build_library(unit.join({index: job.source for index, job in jobs.items()}), library, optimized)
    if output is None:
        try:
            return run_library(library, jobs, optimized)
        except LoadError as error:
            failure: Failure | None = Failure("build", str(error), "undefined symbol")
    else:
        failure = unit.first_error(output)
        results.update(unit.attribute_errors(output))

    if len(jobs) == 1:
        if failure is None:
            raise HarnessError(f"g++ failed without naming an error:\n{output}")
        return dict.fromkeys(jobs, failure)
    rest = [index for index in jobs if index not in results]
    for group in [rest] if results else [rest[: len(rest) // 2], rest[len(rest) // 2 :]]:
        results |= _build_and_run({index: jobs[index] for index in group}, library, optimized)
    return results
