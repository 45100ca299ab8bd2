"""CUDA launchers: the passes of hierarchical clustering."""
