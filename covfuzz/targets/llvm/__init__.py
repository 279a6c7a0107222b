"""What the targets for LLVM and MLIR share."""
