"""Neighbour graphs, density peaks and the command."""

import contextlib
import importlib
from functools import partial

import faiss
import numpy as np
import pydpc
import quitefastmst
import sklearn.neighbors
from scipy.spatial import cKDTree
from sklearn.metrics import adjusted_rand_score
from suite.data import mixture, published
from suite.startup import Command

import peakwise as pw
from peakwise_kernels.cpu.limits import usable_cores

from .timing import extra_memory, race, timed


def quality(model, truth):
    return f"{model.n_clusters_} clusters, ARI {adjusted_rand_score(truth, model.labels_):.3f}"


def neighbors(load, dtype=np.float32):
    X = load()[0].astype(dtype)
    ours, theirs, graph, peer_graph = race(
        lambda: pw.knn_graph(X, 16), lambda: quitefastmst.knn_euclid(X, 16)
    )
    agreement = np.isclose(graph.distances, peer_graph[0], rtol=1e-5).mean()
    return ours, "quitefastmst", theirs, f"{agreement:.2%} of distances agree"


def knn_peaks(load, **options):
    X, truth = load()
    ours, theirs, model, _ = race(
        lambda: pw.DensityPeaks(**options).fit(X), lambda: quitefastmst.knn_euclid(X, 16)
    )
    note = f"{model.n_clusters_} clusters" if truth is None else quality(model, truth)
    return ours, "quitefastmst, 16 neighbours alone", theirs, note


def cutoff_peaks(**options):
    X, truth = mixture(1_000_000, 2)

    def count():
        tree = cKDTree(X, balanced_tree=False)
        return tree.query_ball_point(X[tree.indices], 0.26, return_length=True, workers=usable_cores())

    ours, theirs, model, _ = race(
        lambda: pw.DensityPeaks(density="cutoff", radius=0.26, **options).fit(X), count
    )
    return ours, "SciPy, counts alone", theirs, quality(model, truth)


def gaussian_peaks(**options):
    X, truth = mixture(20_000, 2)
    fit = partial(pw.DensityPeaks(density="gaussian", **options).fit, X)
    peer = partial(pydpc.Cluster, X.astype(np.float64), fraction=0.02, autoplot=False)
    ours, theirs, model, _ = race(fit, peer, peer_rounds=1)
    return ours, "pydpc", theirs, f"{quality(model, truth)}, {extra_memory(fit)}"


def growth():
    X, truth = mixture(10_000_000, 3)
    fit = partial(pw.DensityPeaks().fit, X)
    ours, smaller, model, _ = race(fit, partial(pw.DensityPeaks().fit, X[:1_000_000]))
    note = f"{ours / smaller:.1f} times as long, {quality(model, truth)}, {extra_memory(fit)}"
    return ours, "Peakwise on 1M rows", smaller, note


def wide_neighbors():
    """Against the fastest of three peers, judged on a tenth of the queries."""
    X = mixture(50_000, 128)[0]

    def search_with(module):
        return lambda rows: (
            module.NearestNeighbors(n_neighbors=17, algorithm="brute").fit(X).kneighbors(rows)[::-1]
        )

    peers = {
        "faiss": lambda rows: faiss.knn(rows, X, 17)[::-1],
        "scikit-learn": search_with(sklearn.neighbors),
    }
    with contextlib.suppress(ImportError):  # it exists for x86 only
        peers["scikit-learn-intelex"] = search_with(importlib.import_module("sklearnex.neighbors"))
    name = min(peers, key=lambda name: min(timed(partial(peers[name], X[:5000]))[0] for _ in range(2)))
    ours, theirs, graph, found = race(
        partial(pw.knn_graph, X, 16, neighbors="exact"), partial(peers[name], X)
    )
    return ours, name, theirs, f"{(graph.indices == found[0][:, 1:]).mean():.2%} of neighbours agree"


def command(name):
    benchmark = Command()
    benchmark.setup()
    seconds = min(timed(getattr(benchmark, name))[0] for _ in range(3))
    benchmark.teardown()
    return seconds, "", None, ""


PLANE, SPACE = partial(mixture, 1_000_000, 2), partial(mixture, 1_000_000, 3)
LIDAR = partial(published, "lidar_lone_star")
GAMMA = {"n_clusters": 30, "centers": "gamma"}
JOBS = {
    "knn_graph, k = 16, 1M x 2": partial(neighbors, PLANE),
    "knn_graph, k = 16, 1M x 3": partial(neighbors, SPACE),
    "knn_graph, k = 16, LiDAR 519k x 3": partial(neighbors, LIDAR),
    "knn_graph, k = 16, LiDAR, float64": partial(neighbors, LIDAR, np.float64),
    "knn_graph, k = 16, 50k x 128": wide_neighbors,
    "fit, n_neighbors=16, 1M x 2": partial(knn_peaks, PLANE, n_neighbors=16),
    "fit, defaults, 1M x 2": partial(knn_peaks, PLANE),
    "fit, defaults, LiDAR, float64": partial(knn_peaks, LIDAR),
    "fit, cutoff, 1M x 2": cutoff_peaks,
    "fit, cutoff, gamma centres, 1M x 2": partial(cutoff_peaks, **GAMMA),
    "fit, gaussian, 20k x 2": gaussian_peaks,
    "growth, defaults, 10M x 3": growth,
    "command, --help": partial(command, "time_help"),
    "command, 1,000 rows, warm cache": partial(command, "time_warm_cache"),
    "command, 1,000 rows, empty cache": partial(command, "time_empty_cache"),
}
