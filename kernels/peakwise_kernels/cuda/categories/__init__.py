"""CUDA launchers: counts and look-ups on tables of codes."""
