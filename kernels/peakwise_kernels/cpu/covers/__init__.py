"""CPU kernels: the covers of overlapping clustering."""
