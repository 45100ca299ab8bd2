"""ThreeWay with its default radius, and the scores of overlapping clusterings."""

import copy
from functools import partial

import numpy as np
from sklearn.metrics import adjusted_rand_score
from suite.data import mixture

import peakwise as pw

from .timing import extra_memory, race

N_ROWS = 1_000_000


def fit(load, peer_rounds=3):
    """No package has the method, so the yardstick is our own DensityPeaks."""
    X = load()
    ours, theirs = (partial(method(device="cpu").fit, X) for method in (pw.ThreeWay, pw.DensityPeaks))
    our_time, their_time, model, _ = race(ours, theirs, peer_rounds)
    note = f"{len(model.representatives_)} covers, {model.n_clusters_} clusters"
    return our_time, "DensityPeaks", their_time, note + (f", {extra_memory(ours)}" if peer_rounds > 1 else "")


def one_percent(with_outlier):
    """An outlier makes a new centre, which all older rows are then measured against."""
    X = mixture(N_ROWS + N_ROWS // 100, 2)[0]
    before = pw.ThreeWay(device="cpu").fit(X[:N_ROWS])
    if with_outlier:
        X[-1] = X.max(axis=0) + before.delta_
    ours, theirs, model, refit = race(
        lambda: copy.copy(before).partial_fit(X[N_ROWS:]), partial(pw.ThreeWay(device="cpu").fit, X)
    )
    n_new = len(model.representatives_) - len(before.representatives_)
    agreement = adjusted_rand_score(refit.labels_, model.labels_)
    return ours, "a refit", theirs, f"{n_new} new covers, ARI {agreement:.3f} with the refit"


def omega():
    X, classes = mixture(N_ROWS, 2)
    labels = pw.ThreeWay(3, min_cluster_size=1, device="cpu").fit_predict(X)
    ours, theirs, score, ari = race(
        partial(pw.metrics.omega_score, classes, labels), partial(adjusted_rand_score, classes, labels)
    )
    return ours, "scikit-learn's ARI", theirs, f"{abs(score - ari):.0e} apart"


JOBS = {
    "ThreeWay, 1M x 2": partial(fit, lambda: mixture(N_ROWS, 2)[0]),
    "ThreeWay, 1M x 2, uniform": partial(fit, lambda: np.random.default_rng(0).random((N_ROWS, 2)), 1),
    "ThreeWay, 1% more rows": partial(one_percent, False),
    "ThreeWay, 1% more rows with an outlier": partial(one_percent, True),
    "omega of two partitions, 1M rows": omega,
}
