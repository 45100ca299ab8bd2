"""CUDA launchers: passes over neighbour lists for the published variants."""
