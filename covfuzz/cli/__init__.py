"""The command line."""

import gc
import os
import sys

_START_UP_ALLOCATIONS = 100_000


def main() -> None:
    if "PYTHONHASHSEED" not in os.environ:
        # Compilers iterate over sets of strings. A fixed seed makes one input give one result.
        os.execve(sys.executable, sys.orig_argv, os.environ | {"PYTHONHASHSEED": "0"})
    # A thread pool in the process that executors fork from would cost address space and start-up time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing a compiler makes many objects and little garbage.
    gc.set_threshold(_START_UP_ALLOCATIONS)
    from covfuzz.cli.commands import run_command

    try:
        run_command()
    finally:
        # Python's exit would spend a third of a second collecting them.
        gc.freeze()
