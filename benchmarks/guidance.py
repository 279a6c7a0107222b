"""Coverage over CPU time, guided and blind, from no seeds and with one job each."""

import json
import tempfile
from pathlib import Path

import click
from figures import campaign, report

from covfuzz.store.status import Status


def curve(target, folder, seconds, *arguments):
    """The campaign's figures, and its features after each number of CPU seconds."""
    figures = campaign(target, folder, "--no-seeds", "--jobs", 1, "--cpu-time", seconds, *arguments)
    history = Status.load(folder / figures["target"] / "status.json").history
    return figures, [(sample.cpu_seconds, sample.features) for sample in history]


def features_at(points, seconds):
    return max(features for time, features in [(0, 0), *points] if time <= seconds)


def seconds_until(points, wanted):
    return next((time for time, features in points if features >= wanted), None)


@click.command(help=__doc__)
@click.argument("targets", nargs=-1)
@click.option("--seconds", default=600, show_default=True, help="Of the blind one. The guided one gets half.")
@click.option("--seed", default="1")
@click.option("--quick", is_flag=True)
@click.option("--curves", type=Path, help="Append the curves to this file, for plot.py.")
def main(targets, seconds, seed, quick, curves):
    seconds = 16 if quick else seconds
    for target in targets or ["validate", *["transform", "shuffle"] * (not quick)]:
        with tempfile.TemporaryDirectory() as name:
            _, blind = curve(target, Path(name, "blind"), seconds, "--seed", seed, "--blind")
            figures, guided = curve(target, Path(name, "guided"), seconds / 2, "--seed", seed)
        goal, reached = features_at(blind, seconds), features_at(guided, seconds / 2)
        report(f"{target}: features, guided for {seconds / 2:g} s", reached, goal, f"blind for {seconds} s")
        if time := seconds_until(blind, reached):
            report(f"{target}: CPU seconds until blind has those features", time)
        if time := seconds_until(guided, goal):
            report(f"{target}: CPU seconds until guided has blind's features", time)
        fuzzing = figures["cpu_seconds"] - figures["triage_seconds"]
        report(f"{target}: covfuzz's own percent of the CPU time", 100 * figures["own_seconds"] / fuzzing)
        if curves:
            with curves.open("a") as file:
                print(json.dumps({"target": target, "guided": guided, "blind": blind}), file=file)


if __name__ == "__main__":
    main()
