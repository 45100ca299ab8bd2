"""A stand-in for CuPy and a GPU: the kernels' own source runs through g++, the host code on strict arrays."""
