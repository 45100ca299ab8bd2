"""k-means: its starts, its rounds, the elbow rule, and the estimator."""
