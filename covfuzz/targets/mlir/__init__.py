"""The `bufferize` target: MLIR's One-Shot Bufferize under a fuzzed analysis order."""
