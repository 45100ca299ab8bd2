"""The CPU backend: serial numba kernels on explicit vectors, run over row blocks by a thread pool."""
