"""Lines of a `repro.sh` that calls LLVM's programs."""

import shlex

from covfuzz.target import CANNOT_REPRODUCE

HANG_SECONDS = 20
GIVE_UP = f"exit {CANNOT_REPRODUCE}"
ENTER_SCRATCH = f"""cd "$(mktemp -d)" && trap 'rm -r "$PWD"' EXIT || {GIVE_UP}"""


def opening(variables: str) -> list[str]:
    return ["#!/bin/sh", f"# Exits with 0 once the bug is fixed. Set {variables} to try another build."]


def default(variable: str, program: str) -> list[str]:
    """These go before `ENTER_SCRATCH`, so that a relative path holds."""
    return [
        f'[ -n "${variable}" ] || {variable}={shlex.quote(program)}',
        f"case ${variable} in [!/]*/*) {variable}=$PWD/${variable};; esac",
    ]


def required(variable: str, program: str) -> list[str]:
    """The script gives up without the program that the variable names."""
    check = f'command -v "${variable}" >/dev/null || {{ echo "no ${variable}" >&2; {GIVE_UP}; }}'
    return [*default(variable, program), check]


def timed(variable: str) -> str:
    return f'timeout {HANG_SECONDS} "${variable}"'


def file(name: str, content: str) -> str:
    """Writes it. The content ends with a newline."""
    end = "END_OF_FILE"
    while end in content:
        end += "_"
    return f"cat > {name} <<'{end}'\n{content}{end}"
