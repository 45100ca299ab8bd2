"""The parts that only the variants use. `peakwise.stages` exports them."""
