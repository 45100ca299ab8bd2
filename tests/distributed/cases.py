"""Inputs that make the parts depend on each other, and ways to hand them to Dask."""

import dask
import dask.array as da
import numpy as np
from numpy.testing import assert_array_equal


def in_parts(n_parts):
    return dask.config.set({"peakwise.parts": n_parts})


def chunked(X, n_blocks=3, seed=0):
    """In uneven blocks."""
    cuts = np.sort(np.random.default_rng(seed).integers(0, len(X) + 1, n_blocks - 1))
    return da.from_array(X, chunks=(tuple(np.diff([0, *cuts, len(X)]).tolist()), *X.shape[1:]))


def blobs(n_rows, n_columns=2, n_blobs=5, spread=8, seed=0):
    random = np.random.default_rng(seed)
    centers = random.uniform(-spread, spread, (n_blobs, n_columns))
    return (centers[random.integers(n_blobs, size=n_rows)] + random.normal(size=(n_rows, n_columns))).astype(
        "f4"
    )


def with_copies(X, seed=0):
    """Half of the rows twice, and three crowds, two of them far away."""
    random = np.random.default_rng(seed)
    crowds = np.repeat([X[0], X.max(axis=0) + 30, X.min(axis=0) - 9], [90, 70, 200], axis=0)
    return random.permutation(np.vstack([X, X[::2], crowds]))


def assert_same(on_dask, alone, *names):
    found = dask.compute(*(getattr(on_dask, name) for name in names))
    for name, values in zip(names, found, strict=True):
        assert_array_equal(values, getattr(alone, name), err_msg=name)
