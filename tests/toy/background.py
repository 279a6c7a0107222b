"""Campaigns that run beside a test."""

import json
import os
import signal
import subprocess
import sys
import time
import uuid
from contextlib import suppress

import psutil


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


class Campaigns:
    """Starts campaigns in the background, and knows every process that descends from them."""

    until = staticmethod(until)

    def __init__(self, folder):
        self._folder, self._mark, self.started = folder, uuid.uuid4().hex, []

    def start(self, target, *arguments, fault="none", **options):
        command = [sys.executable, "-m", "covfuzz", "fuzz", target, "--json", *map(str, arguments)]
        environment = os.environ | {"FAULT": fault, "STARTED_BY": self._mark}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        # Under nohup they would inherit its deafness.
        options.setdefault("preexec_fn", lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))
        self.started.append(subprocess.Popen(command, cwd=self._folder, env=environment, **pipes | options))
        return self.started[-1]

    def finish(self, campaign, status=0):
        """Its figures, with what it wrote to standard error as `log`."""
        output, log = campaign.communicate(timeout=120)
        assert "Traceback" not in log, log
        assert campaign.returncode == status, log
        assert not self.alive()
        assert not list(self._folder.glob(".covfuzz/*/scratch"))
        return json.loads(output or "{}") | {"log": log}

    def run(self, target, *arguments, status=0, **options):
        return self.finish(self.start(target, *arguments, **options), status)

    def alive(self):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                found += [process] * (process.environ().get("STARTED_BY") == self._mark)
        return found

    def runs(self, name):
        """Of all campaigns so far, as saved."""
        path = self._folder / ".covfuzz" / name / "status.json"
        saved = json.loads(path.read_text()) if path.exists() else {}
        return sum(sum(saved[part]["outcomes"].values()) for part in ("run", "earlier") if saved)
