"""Deliberate damage to a graph that has been built, as further lines of its script."""

from covfuzz.targets.sdfg.faults.planting import Planted, prepared

__all__ = ["Planted", "prepared"]
