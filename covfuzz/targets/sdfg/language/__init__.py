"""The SDFG language itself. Nothing here imports DaCe."""
