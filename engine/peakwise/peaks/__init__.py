"""Density peaks: the stages, and the estimator that chains them."""
