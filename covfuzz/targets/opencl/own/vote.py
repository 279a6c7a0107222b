"""Decides who is wrong about a kernel whose result is not known."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from covfuzz.target import Finding
from covfuzz.targets.opencl.launch import Buffers, Launch
from covfuzz.targets.opencl.platforms import Device
from covfuzz.targets.opencl.runs import Fault, Run
from covfuzz.targets.opencl.verdicts import finding, precedence


def vote(
    launch: Launch, runs: Sequence[Run], is_unreliable: Callable[[Device], bool]
) -> tuple[Finding | None, Buffers | None]:
    """The result of the most runs is right. In a tie, a device that fails on the kernel's built-ins loses."""
    camps: list[tuple[Buffers, list[Run]]] = []
    for run in runs:
        if not isinstance(run.result, Fault):
            camp = next(
                (members for result, members in camps if not launch.differences(result, run.result)), None
            )
            if camp is None:
                camps.append((run.result, camp := []))
            camp.append(run)
    camps.sort(key=lambda camp: -len(camp[1]))
    leading = [camp for camp in camps if len(camp[1]) == len(camps[0][1])]
    if len(leading) > 1:
        leading = [
            camp for camp in leading if not any(is_unreliable(run.device) for run in camp[1])
        ] or leading
    if len(leading) > 1:
        # Optimizers are the likelier to be wrong.
        leading = [camp for camp in leading if not all(run.is_optimized for run in camp[1])] or leading
    expected, right = leading[0] if leading else (None, [])
    wrong = [run for run in runs if not any(run is other for other in right)]
    if not wrong:
        return None, expected
    blamed = min(wrong, key=precedence)
    found = finding(launch, expected, blamed, runs)
    if len(leading) > 1 and found.kind == "wrong-result":
        suspects = dict.fromkeys(run.device.label for _, members in leading for run in members)
        summary = (
            f"they disagree, and no third platform breaks the tie: on {blamed.device.label}, {found.summary}"
        )
        found = replace(found, culprit=" or ".join(suspects), summary=summary)
    return found, expected
