"""Take a batch of jobs from source to results, in as few builds as its errors allow."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from covfuzz.target import HarnessError
from covfuzz.targets.sdfg.native import unit
from covfuzz.targets.sdfg.native.calls import check_arguments
from covfuzz.targets.sdfg.native.jobs import Build, Failure, Job, Result, Source
from covfuzz.targets.sdfg.native.runner import LoadError, run_library
from covfuzz.targets.sdfg.native.toolchain import build_library


def run_jobs(jobs: list[Job], build: Build) -> list[Result]:
    results: dict[int, Result] = {}
    shared: dict[int, Job] = {}
    with _new_library() as library:
        for index, job in enumerate(jobs):
            if failure := check_arguments(job):
                results[index] = failure
            elif unit.can_share_unit(job.source):
                shared[index] = job
            else:
                results |= _build_and_run({index: job}, library, build)
        results |= _build_and_run(shared, library, build)
    return [results[index] for index in range(len(jobs))]


@contextmanager
def built_alone(source: Source, build: Build) -> Iterator[Callable[[Job], Result]]:
    """Builds one program, and gives what runs a job of it. Each job gets a process of its own."""

    def run(job: Job) -> Result:
        try:
            return failure or check_arguments(job) or run_library(library, {0: job}, build)[0]
        except LoadError as error:
            return _link_failure(error)

    with _new_library() as library:
        output = build_library(unit.join({0: source}), library, build)
        failure = None if output is None else _first_error(output)
        yield run


@contextmanager
def _new_library() -> Iterator[Path]:
    # In the current folder, so that it goes with an executor's scratch folder if that is killed.
    with tempfile.TemporaryDirectory(prefix="batch-", dir=Path.cwd()) as folder:
        yield Path(folder) / "batch.so"


def _link_failure(error: LoadError) -> Failure:
    return Failure("build", str(error), "undefined symbol")


def _first_error(output: str) -> Failure:
    if failure := unit.first_error(output):
        return failure
    raise HarnessError(f"g++ failed without naming an error:\n{output}")


def _build_and_run(jobs: Mapping[int, Job], library: Path, build: Build) -> dict[int, Result]:
    if not jobs:
        return {}
    results: dict[int, Result] = {}
    output = build_library(unit.join({index: job.source for index, job in jobs.items()}), library, build)
    if output is None:
        try:
            return run_library(library, jobs, build)
        except LoadError as error:
            if len(jobs) == 1:
                return dict.fromkeys(jobs, _link_failure(error))
    elif len(jobs) == 1:
        return dict.fromkeys(jobs, _first_error(output))
    else:
        results.update(unit.attribute_errors(output))
    rest = [index for index in jobs if index not in results]
    for group in [rest] if results else [rest[: len(rest) // 2], rest[len(rest) // 2 :]]:
        results |= _build_and_run({index: jobs[index] for index in group}, library, build)
    return results
