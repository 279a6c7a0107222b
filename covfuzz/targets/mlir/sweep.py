"""Runs the pass, and tells a refusal from output that does not verify."""

import re
from collections.abc import Sequence

from covfuzz.target import Finding
from covfuzz.targets.mlir.backends import PASS, Backend, Job, Result

_INCIDENTAL = re.compile(r"'?(?:memref|tensor|strided|vector)<.*|#?\d+")


def sweep(backend: Backend, jobs: Sequence[Job]) -> list[Result | Finding]:
    """A job fails alike when the pass refuses it and when the verifier refuses what the pass gave. Only
    the second goes through without the verifier."""
    results: list[Result | Finding] = []
    verified = backend.apply(jobs)
    failed = [job._replace(verifies=False) for job, r in zip(jobs, verified, strict=True) if not r.output]
    retried = iter(backend.apply(failed))
    for job, result in zip(jobs, verified, strict=True):
        is_invalid = not result.output and next(retried).output
        results.append(_invalid_output(job, result.error) if is_invalid else result)
    return results


def _invalid_output(job: Job, error: str) -> Finding:
    message = error.partition("\n")[0]
    return Finding(
        "invalid-output",
        PASS,
        f"the output does not verify: {message[:200]}",
        site=_INCIDENTAL.sub("_", message),
        details=error,
        context={"options": job.options},
    )
