"""Generated tables of codes."""

import numpy as np

from .data import mixture


def planted(n_rows, n_columns, n_clusters, *, n_values=5, fidelity=0.8, seed=0, truth=None):
    """Codes in which each cell copies its cluster's pattern with this chance, and each row's cluster."""
    random = np.random.default_rng(seed)
    patterns = random.integers(n_values, size=(n_clusters, n_columns))
    truth = random.integers(n_clusters, size=n_rows) if truth is None else truth
    X = patterns[truth]
    is_random = random.random(X.shape, np.float32) >= fidelity
    X[is_random] = random.integers(n_values, size=np.count_nonzero(is_random))
    return X, truth


def mixed(n_rows, n_columns, n_clusters, *, fidelity=0.6, separation=5, seed=0):
    """Floats, of which the second half of the columns are codes; their positions; and each row's cluster."""
    numbers, truth = mixture(n_rows, n_columns // 2, n_clusters, seed, separation)
    codes = planted(n_rows, n_columns // 2, n_clusters, fidelity=fidelity, seed=seed + 1, truth=truth)[0]
    return np.hstack([numbers, codes]), list(range(n_columns // 2, n_columns)), truth
