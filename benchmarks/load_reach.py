"""Branches of validation.py beyond those of the seeds: `load` beside plain atheris on the files' bytes.

Both start from the same files. What each keeps is replayed through one function, under coverage.py. The time
that atheris takes to instrument DaCe is not counted against it.
"""

import gzip
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import redirect_stdout, suppress
from pathlib import Path

import click
from figures import campaign, report

SEEDS = Path(__file__).parents[1] / "corpus" / "load"
MODULE = "dace.sdfg.validation"


def load_and_validate(data):
    import dace

    with suppress(Exception), redirect_stdout(None):
        try:
            dace.SDFG.from_json(json.loads(data)).validate()
        except dace.sdfg.InvalidSDFGError as error:
            str(error)


def content(path):
    data = path.read_bytes()
    return gzip.decompress(data) if path.suffix == ".sdfgz" else data


def atheris_job(corpus, seconds, seed):
    """Ends at a hang or a crash, as libFuzzer does. `spent.txt` has the CPU time that it fuzzed for."""
    import atheris

    with atheris.instrument_imports(include=["dace"]):
        import dace  # noqa: F401
    warnings.simplefilter("ignore")
    started, runs = time.process_time(), 0

    def test(data):
        nonlocal runs
        runs += 1
        if runs % 200 == 0:
            spent = time.process_time() - started
            Path("spent.txt").write_text(f"{spent} {runs}")
            if spent > seconds:
                os._exit(0)
        load_and_validate(data)

    atheris.Setup(["atheris", corpus, f"-seed={seed}", "-timeout=30"], test)
    atheris.Fuzz()


def run_atheris(folder, seeds, seconds, seed):
    corpus, spent, runs = folder / "atheris", 0.0, 0
    corpus.mkdir()
    for path in seeds:
        (corpus / path.name).write_bytes(content(path))
    while spent < seconds:
        (folder / "spent.txt").unlink(missing_ok=True)
        job = f"import load_reach; load_reach.atheris_job({str(corpus)!r}, {seconds - spent}, {seed + runs})"
        paths = f"import sys; sys.path.insert(0, {str(Path(__file__).resolve().parent)!r})"
        subprocess.run([sys.executable, "-c", f"{paths}; {job}"], cwd=folder, capture_output=True)
        more_time, more_runs = (folder / "spent.txt").read_text().split()
        spent, runs = spent + float(more_time), runs + int(more_runs)
    return [*corpus.iterdir(), *folder.glob("crash-*"), *folder.glob("timeout-*")], runs


def run_covfuzz(folder, seeds, seconds, seed):
    figures = campaign(
        "load", folder, *seeds, "--no-seeds", "--jobs", 1, "--cpu-time", seconds, "--seed", seed
    )
    findings = [
        path for name in ("original", "input") for path in folder.glob(f"load/findings/*/{name}.sdfg")
    ]
    return [*folder.glob("load/corpus/*.sdfg"), *findings], figures["execs"]


def branches(paths):
    """The arcs taken from lines that have more than one."""
    import coverage
    from coverage.python import PythonFileReporter
    from dace.sdfg import validation

    def give_up(number, frame):
        raise TimeoutError

    file = os.path.realpath(validation.__file__)
    measuring = coverage.Coverage(None, branch=True, include=[file], config_file=False)
    signal.signal(signal.SIGPROF, give_up)
    measuring.start()
    for path in paths:
        signal.setitimer(signal.ITIMER_PROF, 5, 1)
        load_and_validate(content(path))
        signal.setitimer(signal.ITIMER_PROF, 0)
    measuring.stop()
    source = PythonFileReporter(file, measuring)
    taken = source.translate_arcs(measuring.get_data().arcs(file)) & source.arcs()
    return {arc for arc in taken if source.exit_counts()[arc[0]] > 1}


@click.command(help=__doc__)
@click.argument("seeds", nargs=-1, type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option("--seconds", default=300, show_default=True, help="CPU time for each side.")
@click.option("--seed", default=1, show_default=True)
@click.option("--quick", is_flag=True, help="10 seconds for each.")
def main(seeds, seconds, seed, quick):
    seeds, seconds = seeds or sorted(SEEDS.resolve().glob("*.sdfg")), 10 if quick else seconds
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as name:
        os.chdir(name)
        known, gains = branches(seeds), []
        click.echo(f"{len(seeds)} seeds: {len(known)} branches of {MODULE}")
        for side, run in (("covfuzz", run_covfuzz), ("atheris", run_atheris)):
            kept, runs = run(Path(name), seeds, seconds, seed)
            gains.append(len(branches(kept) - known))
            click.echo(f"{side}: {gains[-1]} more, in {runs:,} runs and {seconds} CPU seconds")
    report("load: branches of validation.py beyond the seeds", *gains, "plain atheris")


if __name__ == "__main__":
    main()
