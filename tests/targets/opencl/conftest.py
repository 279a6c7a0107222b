import pytest

from covfuzz.execution.executor import Executor, Limits
from covfuzz.targets import load_target


@pytest.fixture(scope="session")
def language():
    """The target, for tests that need no OpenCL."""
    return load_target("opencl")


@pytest.fixture(scope="session")
def parse(language):
    def read(body, launch="gsize 4 lsize 2 data arange 0"):
        return language.language.parse(f"opencl 1 {body} {launch}")

    return read


@pytest.fixture(scope="session")
def on(available, language):
    """The target on these platforms, with the grammar that `parse` has."""

    def load(*platforms, **options):
        target = available("opencl", platform=platforms, **options)
        target.grammar = language.language
        target.prepare()
        return target

    return load


@pytest.fixture(scope="session")
def simulated(on):
    return on("oclgrind")


@pytest.fixture
def plant(monkeypatch):
    """Gives a platform a bug: what it builds first goes through `change(source, is_optimized)`."""

    def give(label, change):
        from covfuzz.targets.opencl.processes import DeviceProcess

        build = DeviceProcess.build

        def faulty(self, source, options):
            if self.device.label == label and isinstance(source, str):
                source = change(source, "-cl-opt-disable" not in options)
            build(self, source, options)

        monkeypatch.setattr(DeviceProcess, "build", faulty)

    return give


@pytest.fixture
def check():
    def outcomes(target, *programs, timeout=None):
        target.prepare()
        with Executor(target, Limits(timeout)) as executor:
            return executor.check(programs)

    return outcomes
