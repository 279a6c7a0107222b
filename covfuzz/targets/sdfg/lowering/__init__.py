"""A program as plain calls of DaCe's API. The script that runs in a campaign is the one in the reproducer."""

from covfuzz.targets.sdfg.lowering.control_flow import lower
from covfuzz.targets.sdfg.lowering.script import Script

__all__ = ["Script", "lower"]
