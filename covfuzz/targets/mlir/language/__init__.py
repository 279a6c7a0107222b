"""Tensor programs: their types, their MLIR text and their NumPy meaning. Nothing here runs MLIR."""
