"""What runs in the Dask worker's own process. That has threads, so it starts a deputy and forks nothing."""

import os
import pickle
import subprocess
import sys
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe

from covfuzz.campaign.cluster.messages import Harvest

_deputies: dict[str, tuple[subprocess.Popen[bytes], Connection]] = {}


def run_slice(seat: str, request: bytes, is_first: bool) -> bytes:
    """A pickled `Hello` or `Slice` in, and a pickled `Harvest` out."""
    for name, (deputy, _) in list(_deputies.items()):
        if deputy.poll() is not None and name != seat:
            dismiss(name)
    if is_first:
        _deputies[seat] = _start_deputy()
    try:
        connection = _deputies[seat][1]
        connection.send_bytes(request)
        return connection.recv_bytes()
    except (KeyError, EOFError, OSError):
        lost = Harvest(has_left=True, refusal="covfuzz failed to start: see Dask's log" * is_first)
        lost.report.notices.append("a worker's process was lost and restarted")
        return pickle.dumps(lost)


def dismiss(seat: str) -> None:
    with suppress(KeyError, subprocess.TimeoutExpired):
        deputy, connection = _deputies.pop(seat)
        connection.close()
        deputy.wait(timeout=5)


def _start_deputy() -> tuple[subprocess.Popen[bytes], Connection]:
    ours, theirs = Pipe()
    with theirs:
        deputy = subprocess.Popen(
            [sys.executable, "-m", "covfuzz.campaign.cluster.deputy", str(theirs.fileno())],
            pass_fds=[theirs.fileno()],
            stdin=subprocess.DEVNULL,
            # Dask gives its workers a hash seed of its own.
            env=os.environ | {"PYTHONHASHSEED": "0", "OPENBLAS_NUM_THREADS": "1"},
            process_group=0,
        )
    return deputy, ours
