"""Time and peak memory of matrices, searches under each metric, and scores."""

import peakwise as pw

from .data import labellings, mixture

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


class PairwiseDistances:
    params = (METRICS,)
    param_names = ("metric",)

    def setup(self, metric):
        self.X, self.options = rows_and_options(metric, 10_000, 64)
        pw.pairwise_distances(self.X[:200], **self.options)

    def time_matrix(self, metric):
        pw.pairwise_distances(self.X, **self.options)


class MetricGraph:
    params = (METRICS,)
    param_names = ("metric",)

    def setup(self, metric):
        self.X, self.options = rows_and_options(metric, 1_000_000, 3)
        pw.knn_graph(self.X[:1000], 16, **self.options)

    def time_graph(self, metric):
        pw.knn_graph(self.X, 16, **self.options)


class Silhouette:
    params = (["euclidean", "manhattan", "cosine"],)
    param_names = ("metric",)

    def setup(self, metric):
        self.X, self.labels = mixture(30_000, 32)
        pw.metrics.silhouette_score(self.X[:2000], self.labels[:2000], metric=metric)

    def time_score(self, metric):
        pw.metrics.silhouette_score(self.X, self.labels, metric=metric)

    def peakmem_score(self, metric):
        pw.metrics.silhouette_score(self.X, self.labels, metric=metric)


class LabelScores:
    params = ([30, 10_000],)
    param_names = ("n_clusters",)

    def setup(self, n_clusters):
        self.labels = labellings(10_000_000, n_clusters)
        pw.metrics.label_scores([0], [0])

    def time_all_scores(self, n_clusters):
        pw.metrics.label_scores(*self.labels)
