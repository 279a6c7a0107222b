"""Output for the terminal. Text from inputs and compilers is never read as markup or as escape codes."""

import re
import sys
import time
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Self, TypeVar

from rich.console import Console
from rich.live import Live
from rich.progress import track
from rich.text import Text

from covfuzz.campaign.supervisor import Progress

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_PLAIN_LINE_SECONDS = 10.0
Item = TypeVar("Item")


def say(text: str, aside: bool = False) -> None:
    """Print to standard output, or with `aside` to standard error."""
    print(_CONTROL.sub(lambda match: ascii(match[0])[1:-1], text), file=sys.stderr if aside else sys.stdout)


def with_progress(items: Sequence[Item], description: str) -> Iterable[Item]:
    console = Console(stderr=True)
    return track(items, description, console=console, transient=True, disable=not console.is_terminal)


def status_line(progress: Progress) -> str:
    runs = progress.counts.total()
    clock = str(timedelta(seconds=int(progress.elapsed)))
    parts = [
        f"{clock} of {timedelta(seconds=int(progress.seconds))}" if progress.seconds else clock,
        f"{runs:,} runs ({runs / max(progress.elapsed, 0.1):,.0f}/s)",
        f"{progress.accepted / max(runs, 1):.0%} accepted",
        f"{progress.features:,} features",
        f"corpus {progress.corpus:,}",
        f"findings {len(progress.ledger.records)}",
    ]
    if progress.counts["harness-error"]:
        parts.append(f"harness errors {progress.counts['harness-error']}")
    if progress.skipped:
        parts.append(f"skipped {progress.skipped.total():,}")
    return " | ".join(parts)


class StatusDisplay:
    """One line that updates in a terminal, and a line now and then elsewhere."""

    def __init__(self) -> None:
        console = Console(stderr=True)
        # No refresh thread, and no proxies for the standard streams: workers fork from this process.
        live = Live(
            console=console, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False
        )
        self._live = live if console.is_terminal else None
        self._shown = 0.0

    def __enter__(self) -> Self:
        if self._live:
            self._live.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._live:
            self._live.stop()

    def show(self, progress: Progress) -> None:
        while progress.notices:
            if self._live:
                self._live.update("", refresh=True)
            say(progress.notices.pop(0), aside=True)
        if progress.counts and time.monotonic() - self._shown > (0.2 if self._live else _PLAIN_LINE_SECONDS):
            self._shown = time.monotonic()
            if self._live:
                self._live.update(Text(status_line(progress)), refresh=True)
            else:
                say(status_line(progress), aside=True)
