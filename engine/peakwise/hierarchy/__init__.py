"""Hierarchical clustering: the merge tree, the ways to build one, and the estimators."""
