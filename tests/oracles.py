"""The definitions in plain dense NumPy, and the inputs that are hard for them."""

from pathlib import Path

import numpy as np
import pytest

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"
KINDS = ["random", "tied", "duplicates", "far"]
AWKWARD_KINDS = [*KINDS, "outliers", "tails", "two scales"]


def load_labelled(name):
    """Columns and labels of a shared data set; skips the test where those are absent."""
    paths = sorted(SHARED_DATA.glob(f"*/{name}.*"))
    if not paths:
        pytest.skip("the shared data sets are not here")
    import pandas as pd

    table = (pd.read_parquet if paths[0].suffix == ".parquet" else pd.read_csv)(paths[0])
    labels = table.pop("label").to_numpy()
    return table.to_numpy(np.float64), labels


def make_points(kind, n_rows, n_columns, dtype=np.float64, seed=0):
    random = np.random.default_rng(seed)
    if kind in ("random", "outliers", "tails", "two scales"):
        X = random.normal(size=(n_rows, n_columns)) ** (7 if kind == "tails" else 1)
        if kind == "outliers":
            X[1::97] *= 1e6
        if kind == "two scales":
            X[::2] = X[::2] * 1e-4 + 100
        return X.astype(dtype)
    if kind == "duplicates":
        few = random.normal(size=(n_rows // 8 + 2, n_columns))
        return few[np.minimum(random.geometric(4 / (len(few) + 4), n_rows), len(few)) - 1].astype(dtype)
    side = max(2, round((2 * n_rows) ** (1 / n_columns)))
    return (random.integers(0, side, (n_rows, n_columns)) + (2**20 if kind == "far" else 0)).astype(dtype)


def squared_distances(X, Y=None):
    """Column by column in the input's precision, so that ties fall as they do in the kernels."""
    Y = X if Y is None else Y
    total = np.zeros((len(X), len(Y)), X.dtype)
    for column in range(X.shape[1]):
        total += np.subtract.outer(X[:, column], Y[:, column]) ** 2
    return total


def distances_to_others(X):
    distances = np.sqrt(squared_distances(X))
    np.fill_diagonal(distances, np.inf)
    return distances


def nearest_rows(X, k, queries=None):
    squared = squared_distances(X if queries is None else queries, X)
    if queries is None:
        np.fill_diagonal(squared, np.inf)
    indices = np.argsort(squared, axis=1, kind="stable")[:, :k]
    return np.sqrt(np.take_along_axis(squared, indices, axis=1)), indices


def density(X, kind, k=None, radius=None):
    distances = distances_to_others(X).astype(np.float64)
    if kind == "cutoff":
        return (distances < radius).sum(axis=1).astype(float)
    if kind == "gaussian":
        return np.exp(-((distances / radius) ** 2)).sum(axis=1)
    nearest = np.sort(distances, axis=1)[:, :k]
    return 1 / np.maximum(
        nearest.mean(axis=1) if kind == "knn" else nearest[:, -1], distances[distances > 0].min()
    )


def parents(X, rho):
    distances, order = np.sqrt(squared_distances(X)), np.argsort(-rho, kind="stable")
    parent, delta = np.full(len(X), -1), np.zeros(len(X), X.dtype)
    for place, row in enumerate(order[1:], start=1):
        parent[row] = order[distances[row, order[:place]].argmin()]
        delta[row] = distances[row, parent[row]]
    delta[order[0]] = delta.max()
    return delta, parent


def gamma_labels(rho, delta, parent, n_clusters):
    order = np.argsort(-rho, kind="stable")
    eligible = order[1:][delta[order[1:]] > 0]
    centers = {order[0], *eligible[np.argsort(-(rho * delta)[eligible], kind="stable")[: n_clusters - 1]]}
    labels = np.full(len(rho), -1)
    for row in order:
        labels[row] = labels.max() + 1 if row in centers else labels[parent[row]]
    return labels


def halo(X, rho, labels, radius):
    crossing = (distances_to_others(X).astype(np.float64) <= radius) & (labels[:, None] != labels)
    per_row = np.where(crossing, (rho[:, None] + rho) / 2, 0).max(axis=1)
    return rho < np.array([per_row[labels == label].max() for label in range(labels.max() + 1)])[labels]


def fraction_radius(X):
    pairs = np.sort(distances_to_others(X)[np.triu_indices(len(X), 1)])
    return float(pairs[max(int(0.02 * len(pairs) + 0.5), 1) - 1] or pairs[pairs > 0][0])
