"""The command `targets`."""

import click

from covfuzz.errors import UsageError


@click.command()
@click.argument("specs", nargs=-1, metavar="[TARGET]...")
def targets(specs: tuple[str, ...]) -> None:
    """List the targets, each with its compiler's version or what to install.

    For the TARGETs that you name, also show the code that guides a campaign.
    """
    from covfuzz.report.terminal import say
    from covfuzz.targets import load_target, named_targets

    for spec in specs:
        target = load_target(spec)
        say(f"{spec:10} {target.compiler()}".rstrip())
        say(f"  instruments {', '.join(target.instrument) or 'no Python code'}")
    for name in () if specs else named_targets():
        try:
            state = load_target(name).compiler()
        except UsageError as error:
            state = f"not available: {error}"
        say(f"{name:10} {state}".rstrip())
