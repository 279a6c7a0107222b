"""Generates from other projects' grammars, and checks the texts with each project's own parser.

    python benchmarks/grammar_real.py [NAME or FILE.lark ...]

Needs poetry-core, python-hcl2 and `pip install --no-deps gdtoolkit`. A text counts if the parser accepts it
and consumes the very tokens that were meant. Only such texts count towards the productions used.
Lark's expansions are its BNF rules, of which a production with n optional parts makes 2^n.
"""

import random
import time
from functools import partial
from importlib.resources import files
from pathlib import Path

import click
import lark
from lark.indenter import PythonIndenter

from covfuzz.grammar import Generator, Grammar
from covfuzz.grammar.rules import DEDENT, INDENT, NEWLINE
from covfuzz.grammar.sentences import Sentences
from covfuzz.grammar.trial import load_by_trial


def gdscript():
    from gdtoolkit.parser.gdscript_indenter import GDScriptIndenter

    options = {"parser": "lalr", "postlex": GDScriptIndenter(), "regex": True}
    return files("gdtoolkit") / "parser/gdscript.lark", options


def hcl():
    from hcl2.postlexer import PostLexer

    return files("hcl2") / "hcl2.lark", {"parser": "lalr", "postlex": PostLexer()}


# Each with the options that its project gives it.
GRAMMARS = {
    "lark": lambda: (files("lark") / "grammars/lark.lark", {"parser": "lalr"}),
    "python": lambda: (
        files("lark") / "grammars/python.lark",
        {"parser": "lalr", "postlex": PythonIndenter(), "start": "file_input"},
    ),
    "markers": lambda: (files("poetry.core") / "version/grammars/markers.lark", {"parser": "lalr"}),
    "pep508": lambda: (files("poetry.core") / "version/grammars/pep508.lark", {"parser": "lalr"}),
    "hcl2": hcl,
    "gdscript": gdscript,
}
LABELS = {
    "parsed": "% that parse back",
    "used": "% of productions used",
    "expansions": "% of Lark's expansions used",
    "bytes": "bytes a text",
    "rate": "texts a CPU second",
}


def noting(build, rule, seen, children):
    seen.add(rule)
    return build(children)


def measure(path, options, count, bare=False, seed=1):
    """The share that parses back, the share of productions used, and the texts that do not."""
    judge = lark.Lark.open(str(path), keep_all_tokens=True, maybe_placeholders=False, **options)
    grammar = load_by_trial(Path(path), start=options.get("start")) if bare else Grammar(judge)
    expansions, latest = set(), set()
    for rule in judge.rules:
        judge._callbacks[rule] = partial(noting, judge._callbacks[rule], rule, latest)
    layout = {getattr(options.get("postlex"), f"{name}_type", "") for name in ("NL", "INDENT", "DEDENT")}
    generator = Generator(grammar, random.Random(seed))
    sentences, used, wrong, size, seconds = Sentences(generator), set(), [], 0, 0.0
    for _ in range(count):
        seconds -= time.process_time()
        tree = sentences.new()
        text = grammar.print(tree)
        generator.learn(paid=False)
        seconds += time.process_time()
        size += len(text)
        pairs = zip(grammar.speller.names(tree), grammar.speller.tokens(tree), strict=True)
        meant = [(name, token) for name, token in pairs if token not in (NEWLINE, INDENT, DEDENT)]
        latest.clear()
        try:
            tokens = lark.Tree("", [judge.parse(text)]).scan_values(
                lambda value: isinstance(value, lark.Token)
            )
            read = [(token.type, str(token)) for token in tokens if token.type not in layout]
        except lark.LarkError:
            read = None
        if read == meant:
            used |= {node.production for node in tree.walk()}
            expansions |= latest
        else:
            wrong.append(text)
    return {
        "parsed": 1 - len(wrong) / count,
        "used": len(used) / len(grammar.productions),
        "expansions": len(expansions) / len(judge.rules),
        "unused": [production for production in grammar.productions if production not in used],
        "wrong": wrong,
        "bytes": size / count,
        "rate": count / seconds,
        "algorithm": grammar.algorithm,
    }


@click.command()
@click.argument("names", nargs=-1)
@click.option("-n", "count", default=1000)
@click.option("--bare", is_flag=True, help="Give covfuzz only the file, as `covfuzz gen FILE.lark` does.")
@click.option("--parser", help="Judge with this parser: lalr or earley.")
@click.option("--verbose", is_flag=True)
@click.option("--seed", default=1)
@click.option("--quick", is_flag=True)
def main(names, count, bare, parser, verbose, seed, quick):
    import figures

    count = 30 if quick else count
    for name in names or GRAMMARS:
        path, options = GRAMMARS[name]() if name in GRAMMARS else (name, {})
        result = measure(path, options | ({"parser": parser} if parser else {}), count, bare, seed)
        for key, label in LABELS.items():
            figures.report(f"{name}: {label}", result[key] * (100 if "%" in label else 1))
        if verbose:
            click.echo(f"  as {result['algorithm']}, unused: {result['unused'][:30]}")
            click.echo(f"  wrong: {sorted(result['wrong'], key=len)[:4]}")


if __name__ == "__main__":
    main()
