"""A campaign's state in the terminal: a live table, or a plain line now and then."""

import sys
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Self

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from covfuzz.report.terminal import PLAIN_LINE_SECONDS, clock, live_display, printable, say
from covfuzz.store.status import Status
from covfuzz.store.tally import Tally

_BARS = "▁▂▃▄▅▆▇█"
_TREND_WIDTH = 8
_REFRESH_SECONDS = 0.5
_LONGEST_PLAIN_PAUSE = 300.0
_RECENT_SECONDS = 20.0


def status_line(status: Status) -> str:
    run = status.run
    parts = [
        clock(run.seconds["wall"]) + (f", {clock(status.ends - time.time())} left" if status.ends else ""),
        f"{run.runs:,} runs ({_speed(status):,.0f}/s)",
        f"{run.accepted / max(run.runs, 1):.0%} accepted",
        f"{status.features:,} features",
        f"corpus {status.corpus:,}",
        f"findings {_findings(status)}",
        f"last discovery {_since_discovery(status)}",
    ]
    parts += [f"harness errors {errors:,}" for errors in [run.outcomes["harness-error"]] if errors]
    parts += [f"skipped {run.skipped.total():,}"] * bool(run.skipped)
    return " | ".join(parts)


def dashboard(statuses: Sequence[Status], state: str) -> RenderableType:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column("Target", style="bold", no_wrap=True)
    for title in ("Jobs", "Runs", "/s", "Accepted", "Features", "Trend", "Corpus", "Quiet for", "Findings"):
        table.add_column(title, justify="right", no_wrap=True)
    for status in statuses:
        run = status.run
        table.add_row(
            Text(printable(status.name)),
            str(status.jobs),
            f"{run.runs:,}",
            f"{_speed(status):,.{int(_speed(status) < 10)}f}",
            f"{run.accepted / max(run.runs, 1):.0%}",
            f"{status.features:,}",
            Text(_trend(status), "green"),
            f"{status.corpus:,}",
            _since_discovery(status),
            Text(_findings(status), "bold red" if status.new else ""),
        )
    run = Tally.sum(status.run for status in statuses)
    ends = max(status.ends or 0 for status in statuses)
    times = [f"{clock(max(status.run.seconds['wall'] for status in statuses))} {state}"]
    times += [f"{clock(ends - time.time())} left"] * bool(ends)
    times += [f"{run.seconds['triage'] / max(run.seconds['cpu'], 1):.0%} of the CPU time in triage"]
    lines = Table.grid(padding=(0, 2))
    for title, counts in stage_counts(run, sum(status.unreduced for status in statuses)).items():
        if counts:
            text = ", ".join(f"{count:,} {name}" for name, count in counts.items())
            lines.add_row(Text(title, "dim"), Text(printable(text)))
    return Group(Text(", ".join(times), "bold"), "", table, "", lines)


def stage_counts(run: Tally, unreduced: int) -> dict[str, dict[str, int]]:
    events, outcomes = run.events, run.outcomes
    troubles = {"harness errors": outcomes["harness-error"], "restarts": events["restarts"]}
    return {
        "Programs": {"replayed": events["replayed"], "bred": max(run.runs - events["replayed"], 0)},
        "Stages": dict(run.ticks["stage"] + Counter({"checked in batches": events["batched"]})),
        "Outcomes": {
            "accepted": run.accepted,
            "rejected": outcomes["rejected"],
            "failed": outcomes["finding"],
        },
        "Corpus": {name: events[name] for name in ("kept", "shrunk", "culled")},
        "Triage": {name: events[name] for name in ("found", "reduced", "confirmed")} | {"waiting": unreduced},
        "Skipped": {f"by {pattern}": count for pattern, count in run.skipped.items()},
        "Trouble": {name: count for name, count in troubles.items() if count},
    }


def _speed(status: Status) -> float:
    """Lately while it runs, and over the whole run afterwards."""
    history, run = status.history, status.run
    if status.jobs and history:
        start = max(history[-1].wall_seconds - _RECENT_SECONDS, status.earlier.seconds["wall"])
        first = next((sample for sample in history[::-1] if sample.wall_seconds <= start), None)
        if first and history[-1].wall_seconds > first.wall_seconds + _RECENT_SECONDS / 2:
            return (history[-1].runs - first.runs) / (history[-1].wall_seconds - first.wall_seconds)
    return run.runs / max(run.seconds["wall"], 0.1)


def _trend(status: Status) -> str:
    """Features over time, from their count after the first period to that of now."""
    history = status.history
    values = [
        history[(len(history) - 1) * (n + 1) // _TREND_WIDTH].features
        for n in range(_TREND_WIDTH * bool(history))
    ]
    low, high = min(values, default=0), max(values, default=0)
    return "".join(_BARS[(value - low) * (len(_BARS) - 1) // max(high - low, 1)] for value in values)


def _findings(status: Status) -> str:
    return f"{status.findings:,}" + f" ({len(status.new):,} new)" * bool(status.new)


def _since_discovery(status: Status) -> str:
    return clock(status.updated - status.last_discovery) if status.last_discovery else "-"


class Display:
    def __init__(self) -> None:
        live = live_display()
        self._live = live if sys.stderr.isatty() and live.console.is_interactive else None
        self.is_live = self._live is not None
        self._due = 0.0

    def __enter__(self) -> Self:
        if self._live:
            self._live.start()
        return self

    def __exit__(self, *exception: object) -> None:
        with suppress(OSError):
            if self._live:
                self._live.stop()

    def show(self, statuses: list[Status], notices: list[str]) -> None:
        # The terminal may have been closed.
        with suppress(OSError):
            for notice in notices:
                self._live.console.print(Text(printable(notice))) if self._live else say(notice, aside=True)
            if time.monotonic() >= self._due and any(status.run.runs for status in statuses):
                self._refresh(statuses)

    def finish(self, statuses: list[Status]) -> None:
        with suppress(OSError):
            if self._live and statuses:
                self._live.update(dashboard(statuses, "ran"))

    def _refresh(self, statuses: list[Status]) -> None:
        if self._live:
            self._due = time.monotonic() + _REFRESH_SECONDS
            self._live.update(dashboard(statuses, "running"), refresh=True)
            return
        elapsed = max(status.run.seconds["wall"] for status in statuses)
        self._due = time.monotonic() + min(max(elapsed / 10, PLAIN_LINE_SECONDS), _LONGEST_PLAIN_PAUSE)
        for status in statuses:
            if status.jobs:
                say(f"{status.name}: " * (len(statuses) > 1) + status_line(status), aside=True)
