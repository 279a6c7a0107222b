"""Judges runs by the reference, and says in a finding who is wrong and how the others did."""

from collections.abc import Sequence

from covfuzz.target import Finding, HarnessError
from covfuzz.targets.opencl.language.case import Case
from covfuzz.targets.opencl.launch import Buffers, Launch
from covfuzz.targets.opencl.runs import Fault, Run


def fails(case: Case, run: Run) -> bool:
    return isinstance(run.result, Fault) or bool(case.launch.differences(case.expected, run.result))


def precedence(run: Run) -> tuple[bool, bool]:
    """Of several that fail, a real device comes before the simulator, and then the unoptimized run."""
    return run.device.is_oclgrind, run.is_optimized


def judge(case: Case, runs: Sequence[Run]) -> Finding | None:
    if report := next((run.undefined for run in runs if run.undefined and not run.is_optimized), ""):
        raise HarnessError(f"Oclgrind finds undefined behaviour in a generated kernel: {report}")
    failing = [run for run in runs if fails(case, run)]
    if not failing:
        return None
    if len(failing) == len(runs) and _is_unanimous(case.launch, runs):
        raise HarnessError(
            f"every platform contradicts the reference: {_describe(case.launch, case.expected, runs[0])}"
        )
    blamed = min(failing, key=precedence)
    return finding(case.launch, case.expected, blamed, runs)


def _is_unanimous(launch: Launch, runs: Sequence[Run]) -> bool:
    if len({run.device.description.platform for run in runs}) < 2:
        return False
    results = [run.result for run in runs]
    if isinstance(first := results[0], Fault):
        return all(isinstance(result, Fault) and result.kind == "build-error" for result in results)
    return not any(isinstance(result, Fault) or launch.differences(first, result) for result in results)


def finding(launch: Launch, expected: Buffers | None, blamed: Run, runs: Sequence[Run]) -> Finding:
    result, device = blamed.result, blamed.device
    others = "\n".join(f"{run}: {_describe(launch, expected, run)}" for run in runs)
    sizes = (",".join(map(str, extent)) for extent in (launch.gsize, launch.lsize))
    details = [others, "kernel.cl, with global size {} and local size {}:\n".format(*sizes) + launch.source]
    context = {"device": device.description.name, "platform": device.description.platform}
    setting = "only with optimizations" if blamed.is_optimized else "without optimizations"
    if isinstance(result, Fault):
        kind, summary, site = result.kind, result.summary, result.site
        details.insert(1, result.log)
    else:
        kind, summary, site = "wrong-result", _describe(launch, expected, blamed), ""
    return Finding(
        kind,
        device.label,
        f"{summary}, {setting}",
        site or (setting if kind == "wrong-result" else f"{summary.rpartition(' while ')[2]} {setting}"),
        "\n\n".join(filter(None, details)),
        context | {"optimized": blamed.is_optimized},
        "normal" if site else "vague",
    )


def _describe(launch: Launch, expected: Buffers | None, run: Run) -> str:
    if isinstance(run.result, Fault):
        return run.result.summary
    differences = launch.differences(expected, run.result, most=1) if expected is not None else []
    return str(differences[0]) if differences else "as expected"
