"""CPU kernels: sums and borders over the pairs within a radius."""
