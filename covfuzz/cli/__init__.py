"""The command line."""

import os
import sys


def main() -> None:
    if "PYTHONHASHSEED" not in os.environ:
        # Compilers iterate over sets of strings. A fixed seed makes one input give one result.
        os.execve(sys.executable, sys.orig_argv, os.environ | {"PYTHONHASHSEED": "0"})
    # A thread pool in the process that executors fork from would cost address space and start-up time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from covfuzz.cli.commands import run_command

    run_command()
