"""Metrics: what each asks of the rows, and how it reaches the kernels."""
