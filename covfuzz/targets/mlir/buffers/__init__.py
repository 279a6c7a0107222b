"""Runs what bufferization gives: MLIR on memrefs, in the generic form."""
