"""Hierarchical clustering: the operations of `Linking`, and the sweeps that every device calls."""
