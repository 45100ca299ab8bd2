"""CPU kernels: passes over neighbour lists for the published variants."""
