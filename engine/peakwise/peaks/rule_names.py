"""The names that `radius=` and `centers=` take. Importing this loads nothing else."""

RADIUS_RULES = ("fraction", "knn-spread", "entropy", "gini", "search")
CENTER_RULES = ("box", "slope", "weighted-slope", "gap", "gev", "chebyshev")
