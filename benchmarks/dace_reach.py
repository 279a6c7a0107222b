"""What a work folder's campaigns reached in DaCe. Run `covfuzz coverage` on each target first."""

import ast
import json
import statistics
import tempfile
from pathlib import Path

import click
import coverage

from covfuzz.execution.instrument import location
from covfuzz.report.coverage import file_patterns
from covfuzz.store.files import visible
from covfuzz.store.work import WorkFolder
from covfuzz.targets.sdfg.steps import catalog

MODULES = {
    "validate": "dace.sdfg.validation",
    "transform": "dace.transformation",
    "simplify": "dace.transformation",
    "compile": "dace.codegen.targets.cpu",
}


def branches(data_file, module):
    """Of all the module's files, also those that were never imported."""
    measured = coverage.Coverage(str(data_file), branch=True, config_file=False)
    measured.load()
    place = location(module)
    files = list(place.rglob("*.py")) if place.is_dir() else [place]
    with tempfile.NamedTemporaryFile("r") as output:
        measured.json_report(list(map(str, files)), output.name, include=file_patterns([module]))
        return json.load(output)


def raise_sites(report):
    """Those that make an exception. A bare `raise` only passes one on."""
    [(path, lines)] = report["files"].items()
    nodes = ast.walk(ast.parse(Path(path).read_text()))
    sites = [node.lineno for node in nodes if isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call)]
    return f"{len(set(sites) & set(lines['executed_lines']))} of {len(sites)} raise sites"


def applied_patterns(work):
    patterns = {name for name, step in catalog().items() if step.family == "pattern"}
    lines = (line for path in work.corpus.files() for line in path.read_text().splitlines())
    applied = {line.split()[1].partition("(")[0] for line in lines if line.startswith("apply ")}
    applied |= {name for record in work.records() for name, _ in record.finding.context.get("stages", ())}
    return f"{len(applied & patterns)} of {len(patterns)} pattern transformations applied", patterns - applied


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
def main(folder):
    for work in (WorkFolder(path, "dace") for path in visible(folder)):
        name, records = work.path.name, [record for record in work.records() if record.confirmed]
        lengths = [len(work.input(record).read_text().splitlines()) for record in records]
        wrong = sum(record.finding.kind == "wrong-result" for record in records)
        median = statistics.median(lengths or [0])
        click.echo(f"{name}: {len(records)} confirmed findings, {wrong} wrong results, median {median} lines")
        if (work.path / "coverage.sqlite").exists() and name in MODULES:
            report = branches(work.path / "coverage.sqlite", MODULES[name])
            totals = report["totals"]
            click.echo(
                f"  {totals['covered_branches']} of {totals['num_branches']} branches of {MODULES[name]}"
            )
            if name == "validate":
                click.echo(f"  {raise_sites(report)}")
        if name == "transform":
            count, missing = applied_patterns(work)
            click.echo(f"  {count}; not {', '.join(sorted(missing))}")


if __name__ == "__main__":
    main()
