"""The commands `fuzz` and `targets`."""

import json
import os
import re
import secrets
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from covfuzz.cli import common
from covfuzz.errors import UsageError

if TYPE_CHECKING:
    from covfuzz.campaign.supervisor import Progress
    from covfuzz.report.listing import Listed

_MOST_LISTED = 40


class _WithLibfuzzerFlags(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:end])
        flags = ctx.params["libfuzzer_flags"] = []
        for flag in args[end + 1 :]:
            # libFuzzer would end a worker at these limits, before it has reported.
            if limit := re.fullmatch(r"-(runs|max_total_time)=(\d+)", flag):
                ctx.params["runs" if limit[1] == "runs" else "seconds"] = int(limit[2])
            else:
                flags.append(flag)
        return rest


def _pattern(text: str) -> str:
    try:
        return re.compile(text).pattern
    except re.error as error:
        raise ValueError(f"{text!r} is no regular expression: {error}") from None


@common.target_command(cls=_WithLibfuzzerFlags)
@click.argument("seeds", nargs=-1, type=common.PATH)
@click.option(
    "--time", "seconds", type=common.duration, metavar="TIME", help="Like 90s, 10m or 8h, with triage."
)
@click.option("--runs", type=click.IntRange(0), help="Stop after this many programs, then finish triage.")
@click.option("--jobs", type=click.IntRange(1), help="Workers. By default, one for each usable core.")
@click.option("--seed", help="Any string. With one job, the same seed starts with the same programs.")
@click.option("--no-seeds", is_flag=True, help="Ignore the committed corpus.")
@click.option("--blind", is_flag=True, help="For comparison: always generate afresh.")
@click.option(
    "-e", "--skip-exception", multiple=True, type=_pattern, metavar="REGEX", help="Only count these."
)
@click.option("--stop-on-first", is_flag=True, help="Stop at the first new finding, with status 1.")
@click.option("--fail-on-new", is_flag=True, help="Exit with status 1 if there is a new finding.")
@common.timeout_option
@common.memory_option
@common.work_option
@common.corpus_option
@common.json_option
def fuzz(chosen: common.Chosen, work: Path, as_json: bool, **given: Any) -> None:
    """Run a campaign, or resume the one in the work folder.

    SEEDS are program files or folders. libFuzzer's own flags go after `--`.
    """
    started = time.monotonic()
    from covfuzz.campaign.messages import Settings
    from covfuzz.campaign.supervisor import Supervisor
    from covfuzz.execution import process
    from covfuzz.execution.executor import Limits
    from covfuzz.report.listing import listed
    from covfuzz.report.terminal import StatusDisplay, say
    from covfuzz.store.corpus import program_files, read_program

    target, folder, committed = chosen.target, chosen.work(work), chosen.committed(given["corpus"])
    compiler = target.compiler()
    seeds = program_files(target, given["seeds"])
    for path in seeds:
        read_program(target, path)
    regressions = list(committed.regressions().values())
    settings = Settings(
        chosen.spec,
        chosen.options,
        seconds=given["seconds"],
        runs=given["runs"],
        jobs=given["jobs"] or len(os.sched_getaffinity(0)),
        seed=secrets.token_hex(4) if given["seed"] is None else given["seed"],
        seeds=seeds + ([] if given["no_seeds"] else committed.files()),
        known=regressions,
        blind=given["blind"],
        limits=Limits(given["timeout"], given["memory"]),
        skip_exceptions=given["skip_exception"],
        stop_on_first=given["stop_on_first"],
        libfuzzer_flags=given["libfuzzer_flags"],
    )
    with folder.locked():
        jobs = f"{settings.jobs} job{'s' * (settings.jobs > 1)}"
        say(
            f"Fuzzing {target.name}{f' on {compiler}' * bool(compiler)}: {jobs}, seed {settings.seed}",
            aside=True,
        )
        supervisor = Supervisor(target, folder, settings)
        with StatusDisplay() as display:
            supervisor.run(display.show)
    progress = supervisor.progress
    rows = listed(folder, progress.ledger.records.values(), regressions)
    say(_summary(chosen, work, progress, rows), aside=as_json)
    if as_json:
        times = {"cpu_seconds": process.cpu_seconds(), "wall_seconds": time.monotonic() - started}
        findings = [row.as_json() for row in rows]
        print(json.dumps({"target": target.name, **_figures(progress), **times, "findings": findings}))
    if progress.ledger.new_records and (given["fail_on_new"] or settings.stop_on_first):
        sys.exit(1)


def _figures(progress: "Progress") -> dict[str, Any]:
    return {
        "execs": progress.counts.total(),
        "accepted": progress.accepted,
        "rejected": progress.counts["rejected"],
        "failed": progress.counts["finding"],
        "repeats": progress.counts["repeat"],
        "harness_errors": progress.counts["harness-error"],
        "features": progress.features,
        "corpus": progress.corpus,
        "skipped": dict(progress.skipped),
        "triage_seconds": progress.triage_seconds,
    }


def _summary(chosen: common.Chosen, work: Path, progress: "Progress", rows: list["Listed"]) -> str:
    from covfuzz.report.terminal import status_line

    lines = [status_line(progress), ""]
    lines += [f"skipped {count:,} that match {pattern}" for pattern, count in progress.skipped.items()]
    if progress.counts["harness-error"]:
        lines.append(f"Harness errors are covfuzz's own defects. See {chosen.work(work).harness_errors}")
    lines.append(f"Findings: {len(rows)}, of which {len(progress.ledger.new_records)} new")
    lines += [f"  {row.as_line()}" for row in rows[:_MOST_LISTED]]
    steps = [(["findings", chosen.spec], "list the findings")] if len(rows) > _MOST_LISTED else []
    if rows:
        steps.append((["findings", rows[0].record.id], "read one, with its reproducer"))
        steps.append((["keep", rows[0].record.id], "make it a regression test"))
    steps.append((["cmin", chosen.spec], "merge this corpus into the committed one"))
    tail = [] if work == Path(".covfuzz") else ["--work", str(work)]
    lines += ["", "Next:", *(f"  {common.command_line(*words, *tail)}  # {why}" for words, why in steps)]
    return "\n".join(lines)


@click.command()
def targets() -> None:
    """List the built-in targets, each with its compiler's version or what to install."""
    from covfuzz.targets import BUILT_IN, load_target

    for name in BUILT_IN:
        try:
            state = load_target(name).compiler()
        except UsageError as error:
            state = f"not available: {error}"
        click.echo(f"{name:10} {state}")
