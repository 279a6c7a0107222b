import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from background import Campaigns
from hypothesis import settings

from covfuzz.errors import UsageError
from covfuzz.grammar import Generator, Grammar
from covfuzz.targets import load_target

TOY = Path(__file__).parent / "toy"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def calc():
    return Grammar.load(TOY / "calc.lark")


@pytest.fixture(scope="session")
def available():
    """Loads a built-in target. Without its compiler the test is skipped, except in CI, where it fails."""

    def load(name, **options):
        try:
            target = load_target(name, options)
            target.compiler()
        except UsageError as error:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))
        return target

    return load


@pytest.fixture(scope="session")
def programs():
    def generate(target, count, seed=0, **weights):
        generator = Generator(
            target.language, random.Random(seed), {**target.weights, **weights}, target.size
        )
        for _ in range(count):
            yield target.make_valid(generator.program())
            generator.learn(paid=False)

    return generate


@pytest.fixture
def folder(tmp_path):
    """A user's folder, with the toy compiler in it."""
    path = tmp_path / "my földer"
    shutil.copytree(TOY, path, ignore=shutil.ignore_patterns("__pycache__", "background.py"))
    return path


@pytest.fixture
def campaigns(folder):
    campaigns = Campaigns(folder)
    yield campaigns
    for campaign in campaigns.started:
        campaign.kill()
        campaign.communicate()


@pytest.fixture
def covfuzz(folder):
    """Runs the command in that folder."""

    def run(*arguments, status=0):
        command = [sys.executable, "-m", "covfuzz", *map(str, arguments)]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=240)
        assert "Traceback" not in result.stderr, result.stderr
        assert result.returncode == status, result.stdout + result.stderr
        return result

    return run
