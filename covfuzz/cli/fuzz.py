"""The command `fuzz`."""

import importlib.util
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
from covfuzz.cli.chosen import Chosen, target_command
from covfuzz.errors import UsageError

if TYPE_CHECKING:
    from covfuzz.report.overview import Overview
    from covfuzz.store.status import Status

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


@target_command(cls=_WithLibfuzzerFlags)
@click.argument("seeds", nargs=-1, type=common.PATH)
@click.option(
    "--time", "seconds", type=common.duration, metavar="TIME", help="Like 90s, 10m or 8h, with triage."
)
@click.option(
    "--cpu-time", type=common.duration, metavar="TIME", help="The same, in CPU time of all processes."
)
@click.option("--runs", type=click.IntRange(0), help="Stop after this many programs, then finish triage.")
@click.option("--jobs", type=click.IntRange(1), help="Workers. By default, one for each usable core.")
@click.option("--cluster", metavar="ADDRESS", help="Run the workers on the Dask cluster of this scheduler.")
@click.option("--seed", help="Any string. With one job, the same seed starts with the same programs.")
@click.option("--no-seeds", is_flag=True, help="Ignore the committed corpus.")
@click.option("--only-seeds", is_flag=True, help="Only mutate the seeds, and generate nothing afresh.")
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
def fuzz(chosen: Chosen, work: Path, as_json: bool, **given: Any) -> None:
    """Run a campaign, or resume the one in the work folder.

    TARGET may be several with commas between them, `dace` or `all`. SEEDS are program files or folders.
    libFuzzer's own flags go after `--`.
    """
    started = time.monotonic()
    from covfuzz.campaign.director import Director
    from covfuzz.campaign.messages import Cluster, Settings
    from covfuzz.cli.subjects import subjects
    from covfuzz.execution import process
    from covfuzz.execution.executor import Limits
    from covfuzz.report import overview
    from covfuzz.report.dashboard import Display
    from covfuzz.report.page import write_page
    from covfuzz.report.terminal import say

    if given["only_seeds"] and given["blind"]:
        raise UsageError("--only-seeds never generates and --blind always does: choose one")
    if (address := given["cluster"]) and not importlib.util.find_spec("distributed"):
        raise UsageError("--cluster needs Dask: pip install 'covfuzz[cluster]'")
    fuzzed = subjects(chosen, given["seeds"], work, given["corpus"], given["no_seeds"], given["only_seeds"])
    settings = Settings(
        seconds=given["seconds"],
        cpu_seconds=given["cpu_time"],
        runs=given["runs"],
        jobs=given["jobs"] or (sys.maxsize if address else len(os.sched_getaffinity(0))),
        cluster=Cluster(address, fuzzed[0].work.scratch / "claims") if address else None,
        seed=secrets.token_hex(4) if given["seed"] is None else given["seed"],
        blind=given["blind"],
        limits=Limits(given["timeout"], given["memory"]),
        skip_exceptions=given["skip_exception"],
        stop_on_first=given["stop_on_first"],
        libfuzzer_flags=given["libfuzzer_flags"],
    )
    by_compiler: dict[str, list[str]] = {}
    for subject in fuzzed:
        by_compiler.setdefault(subject.target.compiler(), []).append(subject.target.name)
    what = "; ".join(
        ", ".join(names) + f" on {compiler}" * bool(compiler) for compiler, names in by_compiler.items()
    )
    where = f"the cluster at {address}" if address else f"{settings.jobs} job{'s' * (settings.jobs > 1)}"
    say(f"Fuzzing {what}: {where}, seed {settings.seed}", aside=True)
    director = Director(fuzzed, settings)
    with Display() as display:
        director.run(display.show)
        display.finish(director.statuses)
    if director.failures and not director.statuses:
        raise UsageError("\n".join(director.failures))

    for name in {subject.target.name for subject in fuzzed} - {status.name for status in director.statuses}:
        say(f"{name} had no turn: give the campaign more time", aside=True)
    every = overview.overviews(work, given["corpus"])
    parts = [part for part in every if part.work.path in {subject.work.path for subject in fuzzed}]
    rows = [row for part in parts for row in part.rows]
    is_brief = display.is_live and not as_json
    say(_summary(director.statuses, parts, work, chosen.defining_flags(), is_brief), aside=as_json)
    try:
        write_page(every, work / common.REPORT, common.command_line())
        say(f"The report is {work / common.REPORT}", aside=as_json)
    except OSError as error:
        say(f"The report could not be written: {error.strerror}", aside=True)
    if as_json:
        figures = overview.as_json(director.statuses)
        figures |= {
            "target": ",".join(subject.target.name for subject in fuzzed),
            "cpu_seconds": max(process.cpu_seconds(), figures["cpu_seconds"]),
            "wall_seconds": time.monotonic() - started,
            "findings": [row.as_json() for row in rows],
            "targets": [overview.as_json([status]) for status in director.statuses],
        }
        print(json.dumps(figures))
    if director.failures:
        raise UsageError("\n".join(director.failures))
    if any(status.new for status in director.statuses) and (given["fail_on_new"] or settings.stop_on_first):
        sys.exit(1)


def _summary(
    statuses: list["Status"], parts: list["Overview"], work: Path, flags: list[str], is_brief: bool
) -> str:
    """A brief one leaves out what the dashboard still shows."""
    from covfuzz.report.dashboard import status_line
    from covfuzz.report.listing import rank

    lines = []
    for status in statuses:
        if not is_brief:
            lines.append(f"{status.name}: " * (len(statuses) > 1) + status_line(status))
            lines += [f"skipped {count:,} that match {text}" for text, count in status.run.skipped.items()]
        if status.run.outcomes["harness-error"]:
            lines.append(
                f"Harness errors are no fault of the compiler. See {work / status.name}/harness-errors"
            )
    rows = sorted((row for part in parts for row in part.rows), key=lambda row: (not row.new, rank(row)))
    lines += ["", f"Findings: {len(rows)}, of which {sum(len(status.new) for status in statuses)} new"]
    lines += [f"  {row.as_line()}" for row in rows[:_MOST_LISTED]]
    steps = [(["findings"], "list the findings")] if len(rows) > _MOST_LISTED else []
    if rows:
        steps.append((["findings", rows[0].record.id], "read one, with its reproducer"))
        steps.append((["keep", rows[0].record.id], "make it a regression test"))
    steps += [
        (["cmin", status.target, *flags], "merge its corpus into the committed one")
        for status in statuses[:1]
    ]
    tail = [] if work == Path(".covfuzz") else ["--work", str(work)]
    lines += ["", "Next:", *(f"  {common.command_line(*words, *tail)}  # {why}" for words, why in steps)]
    return "\n".join(lines)
