"""DBSCAN: the estimator, its stages and the choice of eps."""
