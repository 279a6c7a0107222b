"""From a program to its kernel and its expected result. Nothing here needs OpenCL."""
