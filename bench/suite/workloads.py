"""A typical call of every method and score, on any numeric rows. Both asv and the sweep time these."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

import peakwise as pw
from peakwise.registry import CATEGORICAL_METHODS, METHODS, VARIANTS, method_class

from .variants import ON_ALL_PAIRS, takes_count

N_CLUSTERS, N_NEIGHBORS, MIN_SAMPLES, ROUNDS, CHUNK = 30, 16, 10, 20, 1024
_N_CODES = 6


@dataclass(frozen=True)
class Workload:
    """`run(X, **settings)` is what is timed, after `prepare` has made X, and the settings, of plain rows."""

    run: Callable
    n_columns: int = 2
    most_rows: int = 1_000_000  # fewer where the method must visit every pair
    options: dict | Callable = field(default_factory=dict)  # or a function of the rows
    convert: Callable = np.asarray
    method: str | None = None  # its name on the command line

    def prepare(self, X):
        X = self.convert(X)
        return X, self.options(X) if callable(self.options) else self.options


def _fit(method, X, **settings):
    return method_class(method)(**settings).fit(X)


def feed(model, X):
    for start in range(0, len(X), CHUNK):
        model.partial_fit(X[start : start + CHUNK])
    return model


def _stream(method, X, **settings):
    return feed(method_class(method)(**settings), X)


def _fitting(method, *shape, run=_fit, convert=np.asarray, choose=None, **options):
    if "random_state" in method_class(method)().get_params():
        options["random_state"] = 0
    chosen = options if choose is None else lambda X: options | choose(X)
    return Workload(partial(run, method), *shape, options=chosen, convert=convert, method=method)


def as_codes(X):
    """Each column in a few bins of about equal counts."""
    edges = np.quantile(X[:: max(len(X) // 2000, 1)], np.arange(1, _N_CODES) / _N_CODES, axis=0)
    return sum((edge < X).astype(np.int8) for edge in edges)


def _half_codes(X):
    return np.hstack([X[:, : -(-X.shape[1] // 2)], as_codes(X[:, X.shape[1] // 2 :])])


def _coded_half(X):
    return {"categorical": list(range(X.shape[1] // 2, X.shape[1]))}


def _usual_eps(X):
    """Half as far again as most distinct rows reach for their tenth neighbour."""
    distinct = np.unique(X, axis=0)
    distances = pw.knn_graph(distinct, min(MIN_SAMPLES, len(distinct) - 1), device="cpu")[0]
    return {"eps": 1.5 * float(np.median(distances[:, -1]))}


def _fixed_rounds(X):
    distinct = np.unique(X[np.random.default_rng(0).integers(len(X), size=2000)], axis=0)
    starts = np.random.default_rng(0).permutation(distinct)[:N_CLUSTERS]
    return {"n_clusters": len(starts), "init": starts, "max_iter": ROUNDS, "tol": 0}


def _slices(X, seed=0):
    """Labels that follow the rows: slices along a random direction."""
    places = X @ np.random.default_rng(seed).normal(size=X.shape[1])
    return np.digitize(places, np.quantile(places, np.arange(1, N_CLUSTERS) / N_CLUSTERS)).astype(np.int32)


def _with_labels(X):
    return {"labels": _slices(X)}


def _two_labellings(X):
    return np.stack([_slices(X), _slices(X, seed=1)])


def _agreement(score, labels, device=None, n_jobs=None):
    return getattr(pw.metrics, score)(*labels)


def _variant(name):
    most_rows = 3000 if name == "rdpc-dss" else 20_000 if name in ON_ALL_PAIRS else 1_000_000
    return _fitting(name, 2, most_rows, **({"n_clusters": 10} if takes_count(name) else {}))


_K = {"n_clusters": N_CLUSTERS}
WORKLOADS = {
    "density-peaks": _fitting("density-peaks"),
    "kmeans": _fitting("kmeans", 8, **_K),
    "kmeans, 20 rounds": Workload(partial(_fit, "kmeans"), 8, options=_fixed_rounds),
    "dbscan": _fitting("dbscan", min_samples=MIN_SAMPLES, choose=_usual_eps),
    "agglomerative, ward": _fitting("agglomerative", **_K),
    "agglomerative, single": _fitting("agglomerative", linkage="single", **_K),
    "agglomerative, average": _fitting("agglomerative", 8, 10_000, linkage="average", **_K),
    "bisecting-kmeans": _fitting("bisecting-kmeans", 8, **_K),
    "fuzzy-cmeans": _fitting("fuzzy-cmeans", 8, n_clusters=10, max_iter=ROUNDS, tol=0),
    "three-way": _fitting("three-way"),
    "cw-stream": _fitting("cw-stream", 8, run=_stream, chunk_size=CHUNK, **_K),
    "hpstream": _fitting("hpstream", 8, run=_stream, **_K),
    "castream": _fitting("castream", 8, run=_stream),
    "hcas": _fitting("hcas", 12, convert=as_codes),
    "kprototypes": _fitting("kprototypes", 12, convert=_half_codes, choose=_coded_half, n_clusters=5),
}
WORKLOADS |= {
    name: _fitting(name, 12, convert=as_codes, n_clusters=5)
    for name in CATEGORICAL_METHODS
    if name not in WORKLOADS
}
WORKLOADS |= {name: _variant(name) for name in VARIANTS}
assert {workload.method for workload in WORKLOADS.values()} >= set(METHODS), "a method has no workload"

WORKLOADS |= {
    "knn_graph": Workload(pw.knn_graph, options={"n_neighbors": N_NEIGHBORS}),
    "pairwise_distances": Workload(pw.pairwise_distances, 8, 10_000),
    "silhouette_score": Workload(pw.metrics.silhouette_score, 8, 20_000, _with_labels),
    "calinski_harabasz_score": Workload(pw.metrics.calinski_harabasz_score, 8, options=_with_labels),
}
WORKLOADS |= {
    score: Workload(partial(_agreement, score), convert=_two_labellings)
    for score in ("adjusted_rand_score", "adjusted_mutual_info_score")
}
