"""Output for the terminal. Text from inputs and compilers is never read as markup or as escape codes."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from time import monotonic
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.live import Live

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
PLAIN_LINE_SECONDS = 10.0
Item = TypeVar("Item")


def printable(text: str) -> str:
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def say(text: str, aside: bool = False) -> None:
    """Print to standard output, or with `aside` to standard error."""
    # A terminal that has been closed must not cost a campaign its last writes.
    with suppress(OSError):
        print(printable(text), file=sys.stderr if aside else sys.stdout, flush=True)


def clock(seconds: float) -> str:
    return str(timedelta(seconds=int(max(seconds, 0))))


def live_display(transient: bool = False) -> "Live":
    """On standard error."""
    from rich.console import Console
    from rich.live import Live

    # No refresh thread, and no proxies for the standard streams: others fork from this process.
    return Live(
        console=Console(stderr=True),
        auto_refresh=False,
        transient=transient,
        redirect_stdout=False,
        redirect_stderr=False,
    )


@contextmanager
def updating_line() -> Iterator[Callable[[str], None]]:
    """It shows only in a terminal."""
    from rich.text import Text

    live = live_display(transient=True)
    if not live.console.is_terminal:
        yield lambda text: None
        return
    with live:
        yield lambda text: live.update(Text(text), refresh=True)


def with_progress(items: Sequence[Item], description: str) -> Iterable[Item]:
    """A bar in a terminal, and a line now and then elsewhere."""
    if not sys.stderr.isatty():
        return _with_plain_lines(items, description)
    from rich.console import Console
    from rich.progress import track

    # No refresh thread: executors fork from this process.
    return track(items, description, console=Console(stderr=True), transient=True, auto_refresh=False)


def _with_plain_lines(items: Sequence[Item], description: str) -> Iterator[Item]:
    shown = monotonic()
    for number, item in enumerate(items):
        if monotonic() - shown > PLAIN_LINE_SECONDS:
            shown = monotonic()
            say(f"{description}: {number:,} of {len(items):,}", aside=True)
        yield item
