import subprocess
import sys

SCRIPT = """
import sys, covfuzz
assert "lark" not in sys.modules
assert [getattr(covfuzz, name).__name__ for name in covfuzz.__all__] == covfuzz.__all__
assert not hasattr(covfuzz, "Targets")
"""


def test_the_public_names_are_imported_on_first_use():
    subprocess.run([sys.executable, "-c", SCRIPT], check=True)
