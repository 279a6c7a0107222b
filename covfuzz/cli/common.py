"""Arguments and options that several commands share."""

import functools
import re
import shlex
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from covfuzz.cli.completion import complete_target
from covfuzz.cli.target_options import TARGET_OPTIONS
from covfuzz.errors import UsageError
from covfuzz.target import Target

if TYPE_CHECKING:
    from covfuzz.execution.executor import Executor
    from covfuzz.grammar import Node
    from covfuzz.store.regressions import Committed
    from covfuzz.store.work import WorkFolder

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


@dataclass(frozen=True)
class Chosen:
    """The target that a command works on."""

    spec: str
    options: dict[str, Any]
    extension: str = ""
    """Of files in the compiler's own format, if it is the stand-in for those."""

    @functools.cached_property
    def target(self) -> Target:
        from covfuzz.targets import load_target

        return load_target(self.spec, self.options).for_file(Path(f"file.{self.extension}"))

    def for_file(self, path: Path) -> "Chosen":
        stand_in = self.target.for_file(path)
        return self if stand_in is self.target else replace(self, extension=path.suffix[1:])

    def by_target(self, paths: Iterable[Path]) -> list[tuple["Chosen", list[Path]]]:
        """The files, grouped by the target that takes them."""
        groups: dict[str, list[Path]] = {}
        for path in paths:
            groups.setdefault(self.target.for_file(path).name, []).append(path)
        return [(self.for_file(files[0]), files) for files in groups.values()]

    def defining_flags(self) -> list[str]:
        """The options that say what a user's target is, as they are typed."""
        from covfuzz.targets import DEFINING_OPTIONS, as_typed

        return as_typed({name: self.options.get(name, ()) for name in DEFINING_OPTIONS})

    def committed(self, corpus: Path | None) -> "Committed":
        from covfuzz.store.regressions import Committed
        from covfuzz.targets import corpus_folder, shipped_corpus

        folder = corpus_folder(self.spec, corpus, self.options)
        return Committed(folder, self.target.extension, shipped_corpus(self.spec, corpus))

    def work(self, root: Path) -> "WorkFolder":
        from covfuzz.store.work import WorkFolder

        return WorkFolder(root / self.target.name, self.target.extension)

    def executor(
        self, timeout: float | None, memory: int, stored: Mapping[str, Any] | None = None
    ) -> "Executor":
        from covfuzz.execution.executor import Executor, Limits

        self.target.compiler()
        self.target.prepare()
        return Executor(self.target, Limits(timeout, memory).over(stored or {}))


def readable(target: Target, files: Sequence[Path], description: str) -> Iterator[tuple[Path, "Node"]]:
    """The programs of a work folder, with progress. A file that is damaged or gone is named and skipped."""
    from covfuzz.report.terminal import say, with_progress
    from covfuzz.store.corpus import read_program

    for path in with_progress(files, description):
        try:
            yield path, read_program(target, path)
        except UsageError as error:
            say(f"skipped {error}", aside=True)


def target_command(**settings: Any) -> Callable[[Callable[..., None]], click.Command]:
    """A command whose first argument is TARGET. Its function gets that and its options as `Chosen`."""

    def decorate(function: Callable[..., None]) -> click.Command:
        @functools.wraps(function)
        def callback(target: str, **values: Any) -> None:
            given = {str(option.name): values.pop(str(option.name)) for option in TARGET_OPTIONS}
            options = {name: value for name, value in given.items() if value not in (None, ())}
            function(Chosen(target, options), **values)

        command: click.Command = click.command(**settings)(callback)
        argument = click.Argument(["target"], shell_complete=complete_target)
        command.params = [argument, *command.params, *TARGET_OPTIONS]
        if all(parameter.name != "work" for parameter in command.params):
            # So that a script can pass one work folder to every command.
            command.params.append(click.Option(["--work"], expose_value=False, hidden=True))
        return command

    return decorate


def command_line(*arguments: str) -> str:
    """A covfuzz command that works when typed, though the environment may not be activated."""
    program = Path(sys.executable).with_name("covfuzz")
    if shutil.which("covfuzz") == str(program) or not program.exists():
        program = Path("covfuzz")
    elif program.is_relative_to(Path.cwd()):
        program = program.relative_to(Path.cwd())
    return shlex.join([str(program), *arguments])
