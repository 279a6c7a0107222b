"""The command `completion`, and what a shell offers for TARGET."""

import re
from pathlib import Path

import click
from click.shell_completion import CompletionItem, get_completion_class


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that makes a shell complete commands, options and targets.

    In ~/.bashrc, write: eval "$(covfuzz completion bash)"
    """
    completer = get_completion_class(shell)
    assert completer
    click.echo(completer(context.find_root().command, {}, "covfuzz", "_COVFUZZ_COMPLETE").source())


def complete_target(context: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    """The named targets and those of harnesses nearby, which are read and never run. Else any file."""
    from covfuzz.targets import named_targets

    specs, folder = list(named_targets()), typed[: typed.rfind("/") + 1]
    for path in sorted(filter(Path.is_file, Path(folder).glob("*.py"))):
        names = re.findall(
            r"^(\w+) *= *(?:covfuzz\.)?Target\(", path.read_text(errors="replace"), re.MULTILINE
        )
        specs += [f"{folder}{path.name}:{name}" for name in names]
    matches = [CompletionItem(spec) for spec in specs if spec.startswith(typed)]
    return matches or [CompletionItem(typed, type="file")]
