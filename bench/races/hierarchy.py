"""Agglomerative and divisive clustering."""

from functools import partial

import fastcluster
import genieclust
import numpy as np
import quitefastmst
import sklearn.cluster
from sklearn.metrics import adjusted_rand_score
from suite.data import mixture

import peakwise as pw
from peakwise.hierarchy.spanning import spanning_tree
from peakwise.validation import check_points
from peakwise_kernels import EUCLIDEAN, select_backend

from .timing import compare_memory, extra_memory, race, timed

N_CLUSTERS = 30


def linkage(X, method):
    return pw.linkage(X, method, device="cpu")


def compare_heights(ours, theirs):
    return f"heights within {np.abs(ours - theirs).max() / theirs.max():.0e} of the top one"


def against_fastcluster(method, function):
    X = mixture(20_000, 16)[0]
    peer = partial(getattr(fastcluster, function), X, method)
    ours, theirs, Z, expected = race(partial(linkage, X, method), peer, peer_rounds=1)
    note = compare_heights(Z[:, 2], expected[:, 2])
    if function == "linkage":
        calls = f"peakwise.linkage(X, {method!r}, device='cpu')", f"fastcluster.linkage(X, {method!r})"
        note += compare_memory(*((call, X) for call in calls))
    else:
        note += f", {extra_memory(partial(linkage, X, method))}"
    return ours, f"fastcluster `{function}`", theirs, note


def ward_growth():
    """No peer finishes, so the yardstick is a tenth of the rows."""
    large, small = (partial(linkage, mixture(n_rows, 2)[0], "ward") for n_rows in (1_000_000, 100_000))
    ours, tenth, _, _ = race(large, small)
    return ours, "none", None, f"{ours / tenth:.1f} times the time of 100k x 2, {extra_memory(large)}"


def single_tree():
    """Both sides give the sorted edges."""
    X, backend = mixture(1_000_000, 2)[0], select_backend("cpu")
    ours, theirs, tree, (lengths, _) = race(
        lambda: spanning_tree(backend, check_points(X), EUCLIDEAN),
        partial(quitefastmst.mst_euclid, X),
    )
    whole = min(timed(partial(linkage, X, "single"))[0] for _ in range(3))
    note = f"{compare_heights(tree.heights, lengths)}, {whole:.3g} s as a linkage matrix"
    return ours, "quitefastmst", theirs, note


def single_labels():
    X = mixture(1_000_000, 2)[0]
    own = partial(pw.AgglomerativeClustering(N_CLUSTERS, linkage="single", device="cpu").fit_predict, X)
    # With this threshold Genie is single linkage. A fresh copy keeps it from reusing its last tree.
    ours, theirs, labels, expected = race(
        own, lambda: genieclust.Genie(N_CLUSTERS, gini_threshold=1).fit_predict(X.copy())
    )
    agreement = adjusted_rand_score(labels, expected)
    return ours, "genieclust", theirs, f"ARI {agreement:.3f} between the two, {extra_memory(own)}"


def bisecting(n_rows, n_columns, k):
    X = mixture(n_rows, n_columns, k)[0]
    own = partial(pw.BisectingKMeans(k, random_state=0, device="cpu").fit, X)
    ours, theirs, model, peer = race(own, partial(sklearn.cluster.BisectingKMeans(k, random_state=0).fit, X))
    note = f"inertia {model.inertia_ / peer.inertia_:.3f} of the peer's, {extra_memory(own)}"
    return ours, "scikit-learn", theirs, note


JOBS = {
    "Ward linkage, 20k x 16": partial(against_fastcluster, "ward", "linkage_vector"),
    "Average linkage, 20k x 16": partial(against_fastcluster, "average", "linkage"),
    "Centroid linkage, 20k x 16": partial(against_fastcluster, "centroid", "linkage_vector"),
    "Ward linkage, 1M x 2": ward_growth,
    "Single linkage, 1M x 2, the tree": single_tree,
    "Single linkage, 1M x 2, with labels": single_labels,
    "Bisecting k-means, 200k x 8, k = 64": partial(bisecting, 200_000, 8, 64),
    "Bisecting k-means, 50k x 128, k = 32": partial(bisecting, 50_000, 128, 32),
}
