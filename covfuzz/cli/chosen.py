"""The target that a command works on."""

import functools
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


@dataclass(frozen=True)
class Chosen:
    """As typed. It is loaded when it is first needed."""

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
