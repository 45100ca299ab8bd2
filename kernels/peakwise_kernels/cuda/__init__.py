"""The Backend on NVIDIA GPUs: CUDA C++ in `source/`, launched through CuPy."""
