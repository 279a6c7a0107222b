"""The geometry of the report's plots, which its template draws as SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from covfuzz.report.terminal import clock
from covfuzz.store.status import Sample

WIDTH, HEIGHT = 260, 110
_SPEED_POINTS = 40


@dataclass(frozen=True)
class Plot:
    title: str
    points: str
    top: str
    """The label of the highest grid line."""
    middle: str
    end: str
    last: str


def plots(history: Sequence[Sample]) -> list[Plot]:
    """Over CPU time, which leaves out the turns of other targets and the days between campaigns."""
    if len(history) < 2 or not history[-1].cpu_seconds:
        return []
    spaced = [history[0]]
    for sample in history:
        if sample.cpu_seconds > spaced[-1].cpu_seconds + history[-1].cpu_seconds / _SPEED_POINTS:
            spaced.append(sample)
    speeds = [
        (b.cpu_seconds, (b.runs - a.runs) / (b.cpu_seconds - a.cpu_seconds)) for a, b in pairwise(spaced)
    ]
    series: dict[str, list[tuple[float, float]]] = {
        "Coverage, in features": [(sample.cpu_seconds, sample.features) for sample in history],
        "Runs per CPU second": speeds,
        "Findings": [(sample.cpu_seconds, sample.findings) for sample in history],
    }
    return [_plot(title, values, history[-1].cpu_seconds) for title, values in series.items() if values]


def _plot(title: str, values: list[tuple[float, float]], end: float) -> Plot:
    highest = max(2, *(y for _, y in values))
    unit = 10 ** math.floor(math.log10(highest))
    top = next(step * unit for step in (1, 2, 4, 6, 8, 10) if step * unit >= highest)
    points = " ".join(f"{x / end * WIDTH:.1f},{(1 - y / top) * HEIGHT:.1f}" for x, y in values)
    return Plot(title, points, f"{top:,}", f"{top // 2:,}", clock(end), f"{values[-1][1]:,.0f}")
