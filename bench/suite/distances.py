"""Matrices and searches under each metric."""

from functools import partial

import peakwise as pw

from .data import mixture
from .timed import DEVICES, Timed

METRICS = [
    "euclidean",
    "sqeuclidean",
    "manhattan",
    "chebyshev",
    "cosine",
    "mahalanobis",
    "haversine",
    "periodic",
]


def rows_and_options(metric, n_rows, n_columns):
    params = {"periodic": {"periods": 100}, "haversine": {"degrees": True}}.get(metric)
    X = mixture(n_rows, 2)[0] - 50 if metric == "haversine" else mixture(n_rows, n_columns)[0]
    return X, {"metric": metric, "metric_params": params}


class Matrix(Timed):
    params = (METRICS, DEVICES)
    param_names = ("metric", "device")

    def prepare(self, metric, device):
        X, options = rows_and_options(metric, 10_000, 64)
        return partial(pw.pairwise_distances, X, **options, device=device)


class Graph(Timed):
    params = (METRICS, DEVICES)
    param_names = ("metric", "device")

    def prepare(self, metric, device):
        X, options = rows_and_options(metric, 1_000_000, 3)
        return partial(pw.knn_graph, X, 16, **options, device=device)
