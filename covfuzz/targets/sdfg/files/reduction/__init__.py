"""Reduces an SDFG by editing its JSON. The test that it is given says whether a candidate is valid."""

from covfuzz.targets.sdfg.files.reduction.search import reduce_case, reduce_tree

__all__ = ["reduce_case", "reduce_tree"]
