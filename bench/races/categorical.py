"""Categorical clustering: whole fits, with the encoding of the table."""

from functools import partial

import numpy as np
import pandas as pd
from kmodes.kmodes import KModes
from kmodes.kprototypes import KPrototypes
from suite.categorical import mixed, planted

import peakwise as pw

from .timing import race

WORDS = np.array(["ant", "bee", "cat", "dog", "eel"])


def as_frame(X):
    return pd.DataFrame({f"c{place}": WORDS[column] for place, column in enumerate(X.T)})


def kmodes(convert):
    X = convert(planted(50_000, 20, 10, fidelity=0.6)[0])
    ours, theirs, model, peer = race(partial(pw.KModes(10).fit, X), partial(KModes(10).fit, X), 1)
    return ours, "kmodes", theirs, f"cost {model.cost_ / peer.cost_ - 1:+.2%}"


def kprototypes():
    """The peer gets one start where it would take ten, and two rounds after it; we get our defaults."""
    X, categorical, _ = mixed(50_000, 20, 10)
    gamma = 0.5 * X[:, :10].std(axis=0).mean()  # the peer's default
    model = pw.KPrototypes(10, categorical=categorical, gamma=gamma, random_state=0)
    peer = KPrototypes(10, gamma=gamma, n_init=1, max_iter=2, random_state=0)
    ours, theirs, _, _ = race(partial(model.fit, X), partial(peer.fit, X, categorical=categorical), 1)
    return ours, "kmodes, one short run", theirs, f"cost {model.cost_ / peer.cost_ - 1:+.2%}"


def hcas(convert, **shape):
    X = convert(planted(1_000_000, 20, **shape)[0])
    model = pw.HCAS().fit(X)
    ours, theirs, _, _ = race(partial(model.fit, X), partial(pw.KModes(model.n_clusters_).fit, X))
    return ours, "our KModes", theirs, f"{model.n_clusters_} clusters in {model.n_iter_} rounds"


def kprototypes_beside_kmeans():
    X, categorical, _ = mixed(1_000_000, 20, 10)
    models = pw.KPrototypes(10, categorical=categorical, random_state=0), pw.KMeans(10, random_state=0)
    ours, theirs, model, _ = race(*(partial(model.fit, X) for model in models))
    return ours, "our KMeans", theirs, f"{model.n_iter_} rounds"


JOBS = {
    "k-modes, codes, 50k x 20, k = 10": partial(kmodes, np.asarray),
    "k-modes, pandas strings, 50k x 20, k = 10": partial(kmodes, as_frame),
    "k-prototypes, 50k x 20, k = 10": kprototypes,
    "k-prototypes, 1M x 20, k = 10": kprototypes_beside_kmeans,
    "HCAS, codes, 1M x 20": partial(hcas, np.asarray, n_clusters=5),
    "HCAS, pandas strings, 1M x 20": partial(hcas, as_frame, n_clusters=5),
    "HCAS, codes with no clusters, 1M x 20": partial(hcas, np.asarray, n_clusters=1, fidelity=0),
}
