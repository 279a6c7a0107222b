"""The command `init`."""

import keyword
from pathlib import Path
from string import Template

import click

from covfuzz.cli import common
from covfuzz.errors import UsageError

_TEMPLATES = Path(__file__).with_name("templates")
_FILES = {
    "harness": "fuzz_$name.py",
    "grammar": "$name.lark",
    "test": "test_fuzz_$name.py",
    "seed": "corpus/$name/example.txt",
}
_HARNESS_NAMES = ("covfuzz", "tomllib")


@click.command()
@click.argument("name")
@click.option("--work", expose_value=False, hidden=True)
def init(name: str) -> None:
    """Write a harness, a grammar and a replay test that run as they are."""
    from covfuzz.report.terminal import say
    from covfuzz.store.files import write_atomically
    from covfuzz.targets import BUILT_IN

    name = name.replace("-", "_")
    if not name.isidentifier() or keyword.iskeyword(name):
        raise UsageError(f"{name!r} is no Python name: choose one like mylang, and run this in your project")
    if name in BUILT_IN or name in _HARNESS_NAMES:
        raise UsageError(f"the name {name} is taken: choose another, such as my_{name}")
    paths = {part: Path(Template(pattern).substitute(name=name)) for part, pattern in _FILES.items()}
    if taken := [str(path) for path in paths.values() if path.exists()]:
        raise UsageError(f"will not overwrite {', '.join(taken)}: choose another name, or another folder")
    for part, path in paths.items():
        write_atomically(path, Template((_TEMPLATES / f"{part}.txt").read_text()).substitute(name=name))
    say(f"Wrote {', '.join(map(str, paths.values()))}")
    say(f"Put your language into {paths['grammar']} and your compiler into {paths['harness']}.\n\nNext:")
    spec = f"{paths['harness']}:{name}"
    say(f"  {common.command_line('gen', spec)}  # see a program")
    say(f"  {common.command_line('fuzz', spec, '--time', '30s')}  # fuzz")
    say(f"  pytest {paths['test']}  # replay corpus/{name}/")
