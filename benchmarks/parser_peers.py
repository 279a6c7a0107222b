"""Branches of a Python parser that covfuzz, atheris alone, and atheris with Hypothesis reach from no seeds.

    python benchmarks/parser_peers.py --seed 1 2 3 --out results
    python benchmarks/parser_peers.py --parser tomllib --tool hypothesis covfuzz

Each run gets the same CPU time, start-up included, on one core, and goes on after a crash. What it kept is
then replayed under coverage.py. A run whose result is in --out already is not repeated.
`hypothesis-long` uses long inputs from the start, since Hypothesis drops those that are too short.
"""

import argparse
import json
import os
import pkgutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext, suppress
from pathlib import Path

import figures

# By package: the function, its refusal and the grammar.
PARSERS = {
    "pycparser": ("parser_peers:parse_c", "pycparser.c_parser.ParseError", "parser_c.lark"),
    "tomllib": ("tomllib:loads", "tomllib.TOMLDecodeError", "grammars/toml.lark"),
}
TOOLS = ["atheris", "hypothesis", "hypothesis-long", "covfuzz"]
SECONDS = {"pycparser": 300, "tomllib": 30}
QUICK_SECONDS = 5


def parse_c(text):
    import pycparser

    pycparser.CParser().parse(text)


def decoder(tool, grammar, test):
    """A function from a peer's bytes to a call of `test` with text."""
    if tool == "atheris":
        return lambda data: test(data.decode(errors="ignore"))
    import hypothesis
    import lark
    from hypothesis.extra.lark import LarkStrategy, from_lark

    parser = lark.Lark(grammar.read_text())
    if grammar.name == "parser_c.lark":
        # A help to the peer: from_lark leaves out most spaces, which fuses C's keywords.
        def space(self, data, tokens):
            if tokens and tokens[-1] != " ":
                tokens.append(" ")

        LarkStrategy.gen_ignore = space
    settings = hypothesis.settings(database=None, deadline=None)
    return settings(hypothesis.given(from_lark(parser))(test)).hypothesis.fuzz_one_input


def fuzz_with_peer(arguments):
    import atheris

    with atheris.instrument_imports(include=[arguments.parser]):
        __import__(arguments.parser)
    parse = pkgutil.resolve_name(PARSERS[arguments.parser][0])
    counts = {"execs": 0, "accepted": 0}

    def test(text):
        with suppress(Exception):
            parse(text)
            counts["accepted"] += 1

    decode = decoder(arguments.tool[0], arguments.grammar, test)

    def one_input(data):
        if time.process_time() > arguments.seconds:
            print(json.dumps(counts | {"cpu_seconds": time.process_time()}), flush=True)
            os._exit(0)
        counts["execs"] += 1
        with suppress(RecursionError):
            decode(data)

    (arguments.out / "corpus").mkdir(exist_ok=True)
    flags = [f"-seed={arguments.seed[0]}", str(arguments.out / "corpus")]
    flags += ["-len_control=0"] if arguments.tool[0] == "hypothesis-long" else []
    # libFuzzer never returns, and writes what it takes for a slow input to the current folder.
    os.chdir(arguments.out)
    atheris.Setup([sys.argv[0], *flags], one_input)
    atheris.Fuzz()


def fuzz_with_covfuzz(arguments):
    function, refusal, _ = PARSERS[arguments.parser]
    flags = ["--grammar", arguments.grammar, "--rejects", refusal, "--instrument", arguments.parser]
    flags += ["--no-seeds", "--jobs", 1, "--seed", arguments.seed[0], "--cpu-time", arguments.seconds]
    print(json.dumps(figures.campaign(function, arguments.out, *flags, cwd=Path(__file__).parent)))


def count_branches(arguments):
    import coverage

    texts = []
    if arguments.tool[0] == "covfuzz":
        files = [*arguments.out.glob("*/corpus/*"), *arguments.out.glob("*/findings/*/*.txt")]
        texts = [path.read_bytes().decode() for path in files if not path.name.startswith("std")]
    else:
        decode = decoder(arguments.tool[0], arguments.grammar, lambda text: texts.append(text))
        for path in (arguments.out / "corpus").iterdir():
            with suppress(RecursionError):
                decode(path.read_bytes())
    for name in [name for name in sys.modules if name.partition(".")[0] == arguments.parser]:
        del sys.modules[name]
    measuring = coverage.Coverage(None, branch=True, source_pkgs=[arguments.parser], config_file=False)
    with measuring.collect():
        parse = pkgutil.resolve_name(PARSERS[arguments.parser][0])
        for text in texts:
            with suppress(Exception):
                parse(text)
    # Of pycparser, the parser alone: the other files print trees or generate its source.
    measuring.json_report(
        outfile=str(arguments.out / "coverage.json"), omit=["*/c_ast.py", "*/c_generator.py", "*/_ast_gen.py"]
    )
    totals = json.loads((arguments.out / "coverage.json").read_text())["totals"]
    print(json.dumps({"branches": totals["covered_branches"], "of": totals["num_branches"]}))


def result(arguments, tool, seed):
    folder = arguments.out / f"{arguments.parser}-{tool}-{seed}"
    folder.mkdir(parents=True, exist_ok=True)
    measured = {}
    for step in ("fuzz", "count"):
        saved = folder / f"{step}.json"
        if not saved.exists():
            command = [
                sys.executable,
                __file__,
                "--parser",
                arguments.parser,
                "--step",
                step,
                "--out",
                folder,
            ]
            command += ["--tool", tool, "--seed", seed]
            command += ["--seconds", str(arguments.seconds)]
            with (folder / f"{step}.log").open("w") as log:
                saved.write_bytes(subprocess.check_output(command, stderr=log))
        measured |= json.loads(saved.read_text())
    return measured


def compare(arguments):
    medians = {}
    for tool in arguments.tool:
        runs = [result(arguments, tool, seed) for seed in arguments.seed]
        branches = [run["branches"] for run in runs]
        rates = [round(run["execs"] / run["cpu_seconds"]) for run in runs]
        accepted = statistics.median(run["accepted"] / run["execs"] for run in runs)
        print(f"{tool}: {branches} of {runs[0]['of']} branches, {rates} runs/s, {accepted:.0%} accepted")
        medians[tool] = {
            "branches": statistics.median(branches),
            "runs a CPU second": statistics.median(rates),
        }
    for name, ours in medians.pop("covfuzz", {}).items():
        for peer, theirs in medians.items():
            figures.report(f"{arguments.parser}, {name}", ours, theirs[name], peer)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--parser", choices=PARSERS, help="By default, both.")
    parser.add_argument("--tool", nargs="+", choices=TOOLS, default=TOOLS)
    parser.add_argument("--seed", nargs="+", default=["1", "2", "3"])
    parser.add_argument("--seconds", type=float, help="CPU time of each run.")
    parser.add_argument("--out", type=Path)
    parser.add_argument("--quick", action="store_true", help="Short runs of tomllib alone.")
    parser.add_argument("--step", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    seconds = arguments.seconds or (arguments.quick and QUICK_SECONDS)
    with nullcontext(arguments.out) if arguments.out else tempfile.TemporaryDirectory() as out:
        arguments.out = Path(out).resolve()
        for name in [arguments.parser] if arguments.parser else ["tomllib"] if arguments.quick else PARSERS:
            arguments.parser, arguments.seconds = name, seconds or SECONDS[name]
            arguments.grammar = Path(__file__).resolve().parent / PARSERS[name][2]
            fuzz = fuzz_with_covfuzz if arguments.tool == ["covfuzz"] else fuzz_with_peer
            {"fuzz": fuzz, "count": count_branches, None: compare}[arguments.step](arguments)


if __name__ == "__main__":
    main()
