"""CUDA launchers: fuzzy memberships and stream updates."""
