"""Neighbour graphs, and the choice of how to search."""
