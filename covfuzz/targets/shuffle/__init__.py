"""The `shuffle` target: LLVM's lowering of vector shuffles and selects, checked lane by lane."""
