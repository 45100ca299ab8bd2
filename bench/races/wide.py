"""Approximate neighbours, and density peaks on them."""

from functools import partial

import numpy as np
from suite.data import embeddings, fashion_mnist, mixture

import peakwise as pw
from peakwise_kernels.cpu.limits import usable_cores

from .peaks import quality
from .timing import extra_memory, race


def descend(X, n_neighbors, metric="euclidean"):
    """pynndescent's lists, which start with the row itself."""
    from pynndescent import NNDescent

    return NNDescent(X, metric, n_neighbors=n_neighbors, n_jobs=usable_cores()).neighbor_graph[0][:, 1:]


def warm_peer(X, n_neighbors, metric="euclidean"):
    descend(X[:2000], n_neighbors, metric)
    return partial(descend, X, n_neighbors, metric)


def recalls(X, metric, *lists):
    """Of the first 16 in each graph's lists, judged on 1,000 rows by exact distances."""
    rows = np.random.default_rng(1).choice(len(X), 1000, replace=False)
    hits = []
    for some in np.split(rows, 10):
        distances = pw.pairwise_distances(X[some], X, metric=metric)
        last = np.partition(distances, 16)[:, 16:17]
        hits.append([(np.take_along_axis(distances, each[some, :16], 1) <= last).mean() for each in lists])
    return " against ".join(f"{share:.3f}" for share in np.mean(hits, axis=0))


def neighbors(load, min_recall, peer_neighbors):
    X = load()[0]
    ours, theirs, graph, lists = race(
        partial(pw.knn_graph, X, 16, min_recall=min_recall), warm_peer(X, peer_neighbors), 2
    )
    return ours, "pynndescent", theirs, f"recall {recalls(X, 'euclidean', graph.indices, lists)}"


def peaks(load, n_clusters=None, metric="euclidean", peer_rounds=2):
    X, truth = load()
    fit = partial(pw.DensityPeaks(n_clusters, metric=metric).fit, X)
    ours, theirs, model, lists = race(fit, warm_peer(X, 30, metric), peer_rounds)
    note = f"{quality(model, truth)}, recall {model.recall_:.3f} against {recalls(X, metric, lists)}"
    return ours, "pynndescent, graph alone", theirs, note


def growth():
    (X, truth), smaller = mixture(1_000_000, 64, 300), mixture(100_000, 64)[0]
    fit = partial(pw.DensityPeaks().fit, X)
    ours, theirs, model, _ = race(fit, partial(pw.DensityPeaks().fit, smaller))
    note = f"{ours / theirs:.1f} times as long, {quality(model, truth)}, {extra_memory(fit)}"
    return ours, "Peakwise on 100k rows", theirs, note


JOBS = {
    "approximate, k = 16, 200k x 64": partial(neighbors, partial(mixture, 200_000, 64), 0.95, 30),
    "approximate, k = 16, Fashion-MNIST": partial(neighbors, fashion_mnist, 0.98, 17),
    "approximate, fit, 30 clusters, 100k x 64": partial(peaks, partial(mixture, 100_000, 64), 30),
    "approximate, growth, 1M x 64": growth,
    "approximate, fit, cosine, 1M x 384": partial(
        peaks, partial(embeddings, 1_000_000, 384, 1000), metric="cosine", peer_rounds=1
    ),
}
