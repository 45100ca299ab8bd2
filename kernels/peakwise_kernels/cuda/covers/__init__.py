"""CUDA launchers: the covers of overlapping clustering."""
