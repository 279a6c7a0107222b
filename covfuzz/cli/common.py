"""Arguments and options that several commands share."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import click

PATH = click.Path(path_type=Path)
REPORT = "report.html"
_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


def duration(text: str) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?)([smhd]?)", text.strip())
    if not match or not float(match[1]):
        raise ValueError(f"{text!r} is no duration: write one like 90s, 10m or 8h")
    return float(match[1]) * _SECONDS[match[2]]


def target_names(text: str) -> list[str]:
    """The targets of a list, with `all` and `dace` spelt out. A file's path may hold spaces and commas."""
    from covfuzz.targets import BUILT_IN

    groups = {"all": list(BUILT_IN), "dace": [name for name, place in BUILT_IN.items() if ".sdfg." in place]}
    names: list[str] = []
    while text := text.strip(", "):
        word = re.split(r"[,\s]", text)[0]
        if word not in BUILT_IN | groups and (own := re.match(r".*?:[\w.]+(?![^,\s])", text)):
            word = own[0]
        names += groups.get(word, [word])
        text = text.removeprefix(word)
    return list(dict.fromkeys(names))


work_option = click.option(
    "--work", type=PATH, default=".covfuzz", show_default=True, help="The work folder."
)
corpus_option = click.option(
    "--corpus", type=PATH, help="The folder of committed corpora, in place of corpus/."
)
from_option = click.option(
    "--from",
    "others",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    multiple=True,
    metavar="DIR",
    help="Also take in another machine's work folder. Repeatable.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value on standard output.")
timeout_option = click.option("--timeout", type=duration, metavar="TIME", help="CPU time for one program.")
memory_option = click.option(
    "--memory",
    type=click.IntRange(16),
    default=4096,
    show_default=True,
    metavar="MB",
    help="For one program.",
)


def command_line(*arguments: str) -> str:
    """A covfuzz command that works when typed, though the environment may not be activated."""
    program = Path(sys.executable).with_name("covfuzz")
    if shutil.which("covfuzz") == str(program) or not program.exists():
        program = Path("covfuzz")
    elif program.is_relative_to(Path.cwd()):
        program = program.relative_to(Path.cwd())
    return shlex.join([str(program), *arguments])
