"""k-means: rounds from the same centres, and whole default fits."""

from functools import partial

import faiss
import numpy as np
import sklearn.cluster
from suite.data import fashion_mnist, mixture, published

import peakwise as pw

from .timing import race, timed


def inertia(X, centers):
    """One judge for all: the peers sum their own in float32."""
    model = pw.KMeans(len(centers), init=centers, max_iter=1).fit(centers)
    return -model.score(X)


def faiss_rounds(X, start, n_rounds):
    model = faiss.Kmeans(
        X.shape[1], len(start), niter=n_rounds, max_points_per_centroid=len(X), min_points_per_centroid=1
    )
    model.train(X, init_centroids=start)
    model.assign(X)
    return model.centroids


def library_rounds(kind, X, start, n_rounds):
    return kind(len(start), init=start, max_iter=n_rounds, tol=0).fit(X).cluster_centers_


def rounds(load, k):
    X = load()[0].astype(np.float32, copy=False)
    start = X[np.random.default_rng(0).choice(len(X), k, replace=False)]
    peers = {"scikit-learn": partial(library_rounds, sklearn.cluster.KMeans), "faiss": faiss_rounds}
    results = {name: timed(partial(peer, X, start, 20)) for name, peer in peers.items()}
    name = min(results, key=lambda name: results[name][0])
    ours, theirs, centers, _ = race(
        partial(library_rounds, pw.KMeans, X, start, 20), partial(peers[name], X, start, 20), 1
    )
    gap = inertia(X, centers) / inertia(X, results["scikit-learn"][1]) - 1
    return ours, name, min(theirs, results[name][0]), f"inertia {gap:+.1e} from scikit-learn's"


def default_fit(load, k, n_seeds):
    """Mean times, as the number of rounds depends on the seed."""
    X = load()[0].astype(np.float32, copy=False)
    pw.KMeans(k, max_iter=2, random_state=0).fit(X)
    results = []
    for seed in range(n_seeds):
        fits = [
            timed(partial(kind(k, random_state=seed).fit, X)) for kind in (pw.KMeans, sklearn.cluster.KMeans)
        ]
        results.append([(seconds, inertia(X, model.cluster_centers_)) for seconds, model in fits])
    (ours, our_inertia), (theirs, their_inertia) = np.mean(results, axis=0)
    return (
        ours,
        "scikit-learn",
        theirs,
        f"mean inertia {our_inertia / their_inertia - 1:+.2%} over {n_seeds} seeds",
    )


NARROW, WIDE = partial(mixture, 1_000_000, 8, 64), partial(mixture, 200_000, 128, 1024)
JOBS = {
    "k-means, 20 rounds, 1M x 8, k = 64": partial(rounds, NARROW, 64),
    "k-means, 20 rounds, 200k x 128, k = 1024": partial(rounds, WIDE, 1024),
    "k-means, 20 rounds, Fashion-MNIST, k = 256": partial(rounds, fashion_mnist, 256),
    "k-means, defaults, 1M x 8, k = 64": partial(default_fit, NARROW, 64, 5),
    "k-means, defaults, 200k x 128, k = 1024": partial(default_fit, WIDE, 1024, 2),
    "k-means, defaults, Fashion-MNIST, k = 256": partial(default_fit, fashion_mnist, 256, 2),
    "k-means, defaults, covertype, k = 7": partial(default_fit, partial(published, "covertype"), 7, 10),
    "k-means, defaults, 1,000 x 4, k = 3": partial(default_fit, partial(mixture, 1000, 4, 3), 3, 200),
}
