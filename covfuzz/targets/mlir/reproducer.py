"""What a finding says and holds, so that it shows without covfuzz."""

from covfuzz.target import Finding, HarnessError
from covfuzz.targets.mlir import native
from covfuzz.targets.mlir.backends import Tool
from covfuzz.targets.mlir.checking import check
from covfuzz.targets.mlir.language.program import Program
from covfuzz.targets.mlir.native import Runner

_NOT_NATIVE = " (not confirmed natively: no mlir-runner is installed)"


def explained(finding: Finding, runner: Runner | None) -> Finding:
    if options := finding.context.get("options"):
        finding.details = f"{native.command('mlir-opt', options)}\n\n{finding.details or finding.summary}"
    if finding.kind == "wrong-result" and not runner:
        finding.summary += _NOT_NATIVE
    return finding


def reproducer(
    program: Program, finding: Finding | None, mlir_opt: str, runner: Runner | None
) -> dict[str, str]:
    # A crash in this process does not say in which order it came.
    known = finding and finding.context.get("options")
    all_options = [known] if known else program.all_options
    if finding is None or finding.kind == "wrong-result":
        script = native.script_that_runs(program, mlir_opt, all_options[0], runner or Runner())
    else:
        script = native.script_that_bufferizes(program.mlir, mlir_opt, all_options)
    return {"test.mlir": headed(program, all_options), "repro.sh": script}


def headed(program: Program, all_options: list[str]) -> str:
    return (
        "".join(f"// RUN: {native.command('mlir-opt', options, '%s')}\n" for options in all_options)
        + program.mlir
    )


def shows(mlir_opt: str, program: Program, finding: Finding | None) -> bool:
    """Whether that build fails in the same way and the same order."""
    if finding is None or finding.kind in ("hang", "memory"):
        return finding is None
    try:
        [verdict] = check(Tool.find(mlir_opt), [program], annotates=False)
    except Finding as death:
        verdict = death
    except HarnessError:
        return False
    if not isinstance(verdict, Finding):
        return False
    return (verdict.signature, verdict.context) == (finding.signature, finding.context)
