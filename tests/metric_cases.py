"""Each metric's definition in SciPy or plain NumPy, with rows that suit it.

Every pairing of a metric with a type is compiled anew, so each metric keeps to one type here.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances

PERIODS = [5, None, 3]
INVERSE_COVARIANCE = np.array([[2, 0.9, 0], [0.9, 1, -0.3], [0, -0.3, 0.5]])
EARTH = 6371.0088


class Case(NamedTuple):
    metric: str
    dtype: type
    metric_params: dict | None = None

    def __str__(self):
        return self.metric

    @property
    def options(self):
        return {"metric": self.metric, "metric_params": self.metric_params}

    @property
    def rtol(self):
        return 1e-4 if self.dtype == np.float32 else 1e-9

    def rows(self, n_rows, seed=0):
        """Three blobs, which lie across the seams of the metrics that have any."""
        random = np.random.default_rng(seed)
        centers = np.array([[2.5, 0, 1.5], [-1, 3, 0], [0.5, -3, -1]])
        X = centers[np.arange(n_rows) % 3] + random.normal(0, 0.5, (n_rows, 3))
        return (X[:, :2] * [17, 25] + [0, 180] if self.metric == "haversine" else X).astype(self.dtype)

    def distances(self, X, Y=None):
        X, Y = X.astype(float), (X if Y is None else Y).astype(float)
        if self.metric == "haversine":
            return haversine_distances(np.radians(X), np.radians(Y)) * EARTH
        if self.metric == "periodic":
            periods = np.array([period or np.inf for period in PERIODS])
            differences = np.abs(X[:, None] - Y) % periods
            return np.linalg.norm(np.minimum(differences, periods - differences), axis=2)
        distances = cdist(X, Y, self.metric.replace("manhattan", "cityblock"), **self.metric_params or {})
        return np.where((X[:, None] == Y).all(axis=2), 0, distances)


CASES = [
    Case("sqeuclidean", np.float32),
    Case("cosine", np.float32),
    Case("manhattan", np.float32),
    Case("chebyshev", np.float64),
    Case("periodic", np.float32, {"periods": PERIODS}),
    Case("haversine", np.float64, {"degrees": True, "sphere_radius": EARTH}),
    Case("mahalanobis", np.float64, {"VI": INVERSE_COVARIANCE}),
]
