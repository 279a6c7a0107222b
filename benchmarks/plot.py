"""Draws the curves that `guidance.py --curves FILE` has written."""

import json
from pathlib import Path

import click
from matplotlib.figure import Figure

COLOURS = {"guided": "#0a63c9", "blind": "#8a8f98"}


@click.command(help=__doc__)
@click.argument("curves", type=click.File())
@click.argument("picture", type=Path)
def main(curves, picture):
    runs = [json.loads(line) for line in curves]
    targets = list(dict.fromkeys(run["target"] for run in runs))
    figure = Figure((3.6 * len(targets), 2.8), layout="constrained")
    for target, axes in zip(targets, figure.subplots(1, len(targets), squeeze=False)[0], strict=True):
        own = [run for run in runs if run["target"] == target]
        for number, run in enumerate(own):
            for mode, colour in COLOURS.items():
                axes.plot(*zip(*run[mode], strict=True), color=colour, label=None if number else mode)
        # The first seconds bring most features, and would flatten the rest.
        lowest = min(run[mode][len(run[mode]) // 20][1] for run in own for mode in COLOURS)
        axes.set(title=target, xlabel="CPU seconds", ylabel="features", ylim=(lowest, None))
        axes.legend(frameon=False, loc="lower right")
    figure.savefig(picture, dpi=100)


if __name__ == "__main__":
    main()
