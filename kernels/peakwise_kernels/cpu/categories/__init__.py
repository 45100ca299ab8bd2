"""CPU kernels: counts and look-ups on tables of codes."""
