"""Merges basins into a tree. It is sequential and sees only basins, so every backend uses this one."""
