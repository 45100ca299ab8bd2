"""Scores ThreeWay: fitted at once and in two batches, and against overlapping classes."""

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.preprocessing import scale
from suite.data import _read_columns, published

import peakwise as pw
from peakwise import metrics

from .tables import print_head, print_row

N_DRAWS = 5
OVERLAP_SCORES = "Omega", "Overlapping NMI", "BCubed F"


def triangle(side, seed):
    """900 rows of three unit Gaussians. A row is in its own, and in any other whose centre is within 3."""
    centers = side * np.array([[0, 0], [1, 0], [0.5, 0.75**0.5]])
    labels = np.arange(900) % 3
    X = centers[labels] + np.random.default_rng(seed).normal(size=(900, 2))
    return X, labels, (cdist(X, centers) <= 3) | np.eye(3, dtype=bool)[labels]


def label_scores(truth, labels):
    chosen = metrics.matched_accuracy_score, metrics.class_f_score, metrics.normalized_mutual_info_score
    return [score(truth, labels) for score in (*chosen, metrics.adjusted_rand_score)]


def overlap_scores(truth, found):
    scores = metrics.omega_score, metrics.overlapping_nmi_score
    return [*(score(truth, found) for score in scores), metrics.bcubed_scores(truth, found).f]


def both_ways(X, truth, seed, **options):
    """The scores of one fit and of 60% + 40%, on the rows in a random order."""
    order = np.random.default_rng(seed).permutation(len(X))
    first, rest = np.split(X[order], [len(X) * 6 // 10])
    models = pw.ThreeWay(**options).fit(X[order]), pw.ThreeWay(**options).fit(first).partial_fit(rest)
    return [label_scores(truth[order], model.labels_) for model in models]


def increments():
    print_head("Set", *(f"{name}: at once / 60% + 40%" for name in ("Accuracy", "F-measure", "NMI", "ARI")))
    draws = {
        f"three blobs, side {side}": [triangle(side, seed)[:2] for seed in range(N_DRAWS)]
        for side in (4, 5, 6)
    } | {name: [published(name)] * N_DRAWS for name in ("aggregation", "r15", "iris", "seeds", "pendigits")}
    for name, sets in draws.items():
        means = np.mean([both_ways(X, truth, seed) for seed, (X, truth) in enumerate(sets)], axis=0)
        print_row(name, *(f"{whole:.2f} / {parts:.2f}" for whole, parts in means.T))


def multilabel(name):
    """Standardized columns, and the classes."""
    columns = _read_columns(name)
    classes = [columns.pop(key) for key in list(columns) if key.startswith("label_")]
    return scale(np.column_stack(list(columns.values()))), None, np.column_stack(classes)


def candidates(X, n_classes):
    model = pw.ThreeWay().fit(X)
    return {
        "positive": model.positive_.toarray(),
        "positive + boundary": (model.positive_ + model.boundary_).toarray(),
        "k-means given the count": np.eye(n_classes)[KMeans(n_classes, random_state=0).fit_predict(X)],
        "one cluster": np.ones((len(X), 1)),
    }


def overlaps():
    print_head("Set", "Clustering", "Clusters", *OVERLAP_SCORES, "Clusters a row", "Classes a row")
    draws = {
        f"three blobs, side {side}": [triangle(side, seed) for seed in range(N_DRAWS)] for side in (4, 6)
    }
    for name, sets in (draws | {name: [multilabel(name)] for name in ("emotions", "yeast")}).items():
        results = {}
        for X, _, truth in sets:
            for kind, found in candidates(X, truth.shape[1]).items():
                per_row = found.sum() / len(X), truth.sum() / len(X)
                results.setdefault(kind, []).append([found.shape[1], *overlap_scores(truth, found), *per_row])
        for kind, rows in results.items():
            n_clusters, *means = np.mean(rows, axis=0)
            print_row(name, kind, f"{n_clusters:g}", *(f"{mean:.2f}" for mean in means))


PARTS = {"three-way-increments": increments, "overlapping": overlaps}
