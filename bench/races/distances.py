"""Distance matrices and scores."""

from functools import partial

import numpy as np
from scipy.spatial.distance import cdist
from sklearn import metrics as sklearn_metrics
from suite.data import labellings, mixture

import peakwise as pw
from peakwise_kernels.cpu.limits import usable_cores

from .timing import extra_memory, race, timed


def matrix(metric, **params):
    """Against the faster of scikit-learn, serial or threaded, and SciPy, judged on a fifth of the rows."""
    X = mixture(10_000, 2)[0] / 100 if metric == "haversine" else mixture(10_000, 64)[0]
    peers = {"scikit-learn": partial(sklearn_metrics.pairwise_distances, metric=metric, **params)}
    peers["scikit-learn, threaded"] = partial(peers["scikit-learn"], n_jobs=usable_cores())
    if metric != "haversine":
        peers["SciPy"] = lambda rows: cdist(rows, rows, metric.replace("manhattan", "cityblock"), **params)
    trials = {name: min(timed(partial(peer, X[:2000]))[0] for _ in range(2)) for name, peer in peers.items()}
    name = min(trials, key=trials.get)
    ours, theirs, found, expected = race(
        partial(pw.pairwise_distances, X, metric=metric, metric_params=params),
        partial(peers[name], X),
        peer_rounds=3 if trials[name] < 0.2 else 1,
    )
    gap = np.abs(found[:500] - expected[:500]).max() / found[:500].max()
    return ours, name, theirs, f"{found.dtype}, differs by {gap:.0e} of the largest"


def periodic_matrix():
    """Neither peer has this metric."""
    X = mixture(10_000, 64)[0]
    ours, theirs, _, _ = race(
        partial(pw.pairwise_distances, X, metric="periodic", metric_params={"periods": 5}),
        partial(sklearn_metrics.pairwise_distances, X),
    )
    return ours, "scikit-learn, Euclidean", theirs, "every column wraps"


def score(name, load, peer_rounds=3):
    arguments = load()
    call, peer = (partial(getattr(side, name), *arguments) for side in (pw.metrics, sklearn_metrics))
    ours, theirs, found, expected = race(call, peer, peer_rounds)
    return ours, "scikit-learn", theirs, f"{found:.6f} against {expected:.6f}, {extra_memory(call)}"


JOBS = {
    **{
        f"pairwise_distances, {metric}, 10k x 64": partial(matrix, metric)
        for metric in ("euclidean", "sqeuclidean", "manhattan", "chebyshev", "cosine")
    },
    "pairwise_distances, mahalanobis, 10k x 64": partial(matrix, "mahalanobis", VI=np.eye(64) + 0.1),
    "pairwise_distances, haversine, 10k x 2": partial(matrix, "haversine"),
    "pairwise_distances, periodic, 10k x 64": periodic_matrix,
    "score, silhouette, 30k x 32": partial(score, "silhouette_score", partial(mixture, 30_000, 32)),
    "score, ARI, 10M labels": partial(score, "adjusted_rand_score", partial(labellings, 10_000_000)),
    "score, AMI, 10M labels": partial(
        score, "adjusted_mutual_info_score", partial(labellings, 10_000_000), 1
    ),
}
