"""CPU kernels: fuzzy memberships and stream updates."""
