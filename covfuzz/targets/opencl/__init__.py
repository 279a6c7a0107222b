"""Differential testing of OpenCL compilers, with kernels whose result is known."""
