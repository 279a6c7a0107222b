"""The ways to copy an SDFG, and what each gets wrong."""

from covfuzz.targets.sdfg.roundtrip.checks import WAYS, differences

__all__ = ["WAYS", "differences"]
