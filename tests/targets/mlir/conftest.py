import os
import shutil
import subprocess

import pytest

from covfuzz.targets import load_target
from covfuzz.targets.mlir.backends import Iree
from covfuzz.targets.mlir.language.builder import build
from covfuzz.targets.mlir.native import Runner


@pytest.fixture(scope="session")
def bufferize():
    """Its language works without any MLIR."""
    return load_target("bufferize")


@pytest.fixture(scope="session")
def tree(bufferize):
    def parse(body, settings="bottom-up"):
        return bufferize.language.parse(f"bufferize 1 orders {settings}\n{body}")

    return parse


@pytest.fixture(scope="session")
def program(tree):
    return lambda *parts: build(tree(*parts))


@pytest.fixture(scope="session")
def iree(available):
    available("bufferize")
    return Iree()


@pytest.fixture(scope="session")
def runner():
    return Runner.find() or (pytest.fail if os.environ.get("CI") else pytest.skip)("no mlir-runner")


@pytest.fixture(scope="session")
def mlir_opt(runner):
    return shutil.which(runner.opt)


@pytest.fixture
def wrapped(tmp_path):
    """Makes an mlir-opt with a planted fault, from shell lines that have its input in $module."""

    def make(real, lines):
        path = tmp_path / "faulty-opt"
        path.write_text(
            f'#!/bin/sh\nreal="{real}"\n[ "$1" = --version ] && exec "$real" "$1"\n'
            f'case $1 in *.mlir) module=$(cat "$1"); shift;; *) module=$(cat);; esac\n'
            f'{lines}\nprintf "%s\\n" "$module" | "$real" "$@"\n'
        )
        path.chmod(0o755)
        return str(path)

    return make


@pytest.fixture
def run_script(tmp_path):
    def run(files, **variables):
        (tmp_path / "repro.sh").write_text(files["repro.sh"])
        command = ["sh", tmp_path / "repro.sh"]
        return subprocess.run(
            command, env=os.environ | variables, capture_output=True, text=True, timeout=120
        )

    return run
