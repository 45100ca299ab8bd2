"""Inputs that tend to hurt, each a function of the rows and columns wanted."""

from functools import partial

import numpy as np

from .data import mixture, published


def plain(n_rows, n_columns):
    return mixture(n_rows, n_columns)[0]


def duplicates(n_rows, n_columns):
    """Half of the rows are one row, and the rest are copies of a hundredth as many."""
    random = np.random.default_rng(1)
    picks = random.integers(max(n_rows // 100, 50), size=n_rows) * (random.random(n_rows) < 0.5)
    return plain(n_rows, n_columns)[picks]


def in_order(n_rows, n_columns):
    X, labels = mixture(n_rows, n_columns)
    return X[np.lexsort((X[:, 0], labels))]


def outlier(n_rows, n_columns):
    X = plain(n_rows, n_columns)
    X[n_rows // 3] = 1e9
    return X


def constant_columns(n_rows, n_columns):
    return np.hstack([np.full((n_rows, n_columns), 7, np.float32), plain(n_rows, n_columns)])


def heavy_tails(n_rows, n_columns):
    X = plain(n_rows, n_columns)
    return X + np.random.default_rng(1).standard_cauchy(X.shape).astype(np.float32)


def one_column(n_rows, n_columns):
    return plain(n_rows, 1)


def wide(n_rows, n_columns):
    """A twentieth of the rows."""
    return mixture(max(n_rows // 20, 200), 2000, separation=30)[0]


def real(name, n_rows, n_columns):
    """Evenly spaced rows of a published set, with all of its columns."""
    X = published(name)[0]
    return X[:: -(-len(X) // n_rows)]


AWKWARD = {
    "duplicates": duplicates,
    "sorted": in_order,
    "outlier": outlier,
    "constant": constant_columns,
    "tails": heavy_tails,
    "1-column": one_column,
    "2000-columns": wide,
}
REAL = {name: partial(real, name) for name in ("lidar_lone_star", "skin", "shuttle", "covertype")}
INPUTS = {"mixture": plain} | AWKWARD | REAL
