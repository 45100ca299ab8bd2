"""Fills the kernel cache ahead of time."""

FUNCTIONS = "functions"  # stands beside the methods' names, for all that is not an estimator
