"""The commands that show a running or past campaign: `status` and `report`."""

import json
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from covfuzz.cli import common
from covfuzz.errors import UsageError

if TYPE_CHECKING:
    from covfuzz.report.overview import Overview

_PLAIN_WIDTH = 120


@click.command()
@click.argument("target", default="")
@common.work_option
@common.corpus_option
@common.json_option
def status(target: str, work: Path, corpus: Path | None, as_json: bool) -> None:
    """Show a running or past campaign."""
    from rich.console import Console

    from covfuzz.report import overview
    from covfuzz.report.dashboard import dashboard

    chosen = _chosen(target, work, corpus)
    is_running = any(part.is_running for part in chosen)
    if as_json:

        def figures(parts: list["Overview"]) -> dict[str, object]:
            statuses = [part.status for part in parts]
            return overview.as_json(statuses, whole=True) | {
                "running": any(part.is_running for part in parts),
                "last_run": overview.as_json(statuses),
                "findings": [row.as_json() for part in parts for row in part.rows],
            }

        print(json.dumps(figures(chosen) | {"targets": [figures([part]) for part in chosen]}))
        return
    statuses = [part.status for part in chosen]
    ended = time.strftime("%F %H:%M", time.localtime(max(part.updated for part in statuses)))
    console = Console()
    console.width = console.width if console.is_terminal else _PLAIN_WIDTH
    console.print(dashboard(statuses, "running" if is_running else f"ran until {ended}"))


@click.command()
@click.argument("target", default="")
@click.option(
    "-o", "--out", type=common.PATH, metavar="FILE", help="In place of report.html in the work folder."
)
@common.work_option
@common.corpus_option
def report(target: str, out: Path | None, work: Path, corpus: Path | None) -> None:
    """Write one HTML page on a running or past campaign."""
    from covfuzz.report.page import write_page
    from covfuzz.report.terminal import say

    page = out or work / common.REPORT
    write_page(_chosen(target, work, corpus), page, common.command_line())
    say(str(page))


def _chosen(target: str, work: Path, corpus: Path | None) -> list["Overview"]:
    from covfuzz.report.overview import overviews

    names = common.target_names(target)
    chosen = [part for part in overviews(work, corpus) if part.is_among(names)]
    if not chosen:
        raise UsageError(
            f"no campaign{f' on {target}' * bool(target)} in {work}: run `covfuzz fuzz`, or pass --work"
        )
    return chosen
