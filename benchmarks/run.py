"""Runs the benchmarks over several seeds, and prints each figure's median and range."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import click
from figures import COLLECT_INTO
from rich.console import Console
from rich.table import Table
from rich.text import Text

SCRIPTS = [
    "commands",
    "grammar_speed",
    "grammar_real",
    "parser_peers",
    "dace_speed",
    "dace_acceptance",
    "load_reach",
    "shuffle_speed",
    "bufferize_speed",
    "opencl_speed",
    "guidance",
    "reducers",
    "planted",
    "campaign_scale",
]


def spread(values):
    middle = f"{statistics.median(values):,.5g}"
    return f"{middle} ({min(values):,.5g} to {max(values):,.5g})" if len(values) > 1 else middle


@click.command(help=__doc__)
@click.argument("scripts", nargs=-1, type=click.Choice(SCRIPTS))
@click.option("--quick", is_flag=True, help="Short runs with one seed, in under five minutes.")
@click.option("--seeds", type=click.IntRange(1), help="How many. Three by default.")
def main(scripts, quick, seeds):
    failed, figures = [], defaultdict(list)
    with tempfile.NamedTemporaryFile("r") as collected:
        for script in scripts or SCRIPTS:
            for seed in range(1, (seeds or (1 if quick else 3)) + 1):
                print(f"== {script}, seed {seed}", flush=True)
                command = [sys.executable, Path(__file__).with_name(f"{script}.py"), "--seed", str(seed)]
                environment = os.environ | {COLLECT_INTO: collected.name}
                if subprocess.run(command + ["--quick"] * quick, env=environment).returncode:
                    failed.append(script)
                    break
        for figure in map(json.loads, collected):
            figures[figure["name"], figure["against"]].append((figure["ours"], figure["other"]))
    table = Table("Figure", "covfuzz", "Against", "Theirs", "Ratio")
    for (name, against), pairs in figures.items():
        compared = [(ours, other) for ours, other in pairs if other]
        beside = (
            [against, spread([b for _, b in compared]), spread([a / b for a, b in compared])]
            if compared
            else []
        )
        table.add_row(*map(Text, [name, spread([ours for ours, _ in pairs]), *beside]))
    Console(width=160).print(table)
    sys.exit(f"These did not finish: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
