"""What the helper process does. Rows are dense or CSR; a recipe comes from `pack_metric`."""

import contextlib
import functools
import inspect
import pickle
from collections.abc import Iterator
from typing import Any

import numba
import numpy as np
import pynndescent
from numba.core.errors import NumbaError
from pynndescent.distances import named_distances
from pynndescent.sparse import sparse_named_distances, sparse_need_n_features

from ..backend import Array

_REMEDY = "On this many rows it must: rewrite it, or pass its distances with metric='precomputed'."


def find_neighbors(X: Any, recipe: bytes, width: int, seed: int, n_threads: int) -> Array:
    """`width` rows near each row, mostly itself among them, and -1 where too few were found."""
    metric, params = pickle.loads(recipe)
    _use_threads(n_threads)
    with _compiling():
        if params or callable(metric):
            metric = _distance(recipe, X.shape[1], not isinstance(X, np.ndarray))
        return pynndescent.NNDescent(X, metric, n_neighbors=width, random_state=seed).neighbor_graph[0]


def measure(A: Any, B: Any, pairs: tuple[Array, Array] | None, recipe: bytes, n_threads: int) -> Array:
    """The distances of these pairs of a row of A and a row of B, or else of all, row by row."""
    is_sparse = not isinstance(A, np.ndarray)
    first, second = pairs or (np.empty(0, np.int32),) * 2
    # A parallel loop can swallow an exception, which must not leave a plausible distance behind.
    distances = np.full(len(first) if pairs else A.shape[0] * B.shape[0], np.nan)
    tables = (_parts(A), _parts(B)) if is_sparse else (np.require(rows, None, ["C", "W"]) for rows in (A, B))
    _use_threads(n_threads)
    with _compiling():
        _loop(_distance(recipe, A.shape[1], is_sparse), is_sparse)(
            *tables, first, second, B.shape[0], distances
        )
    return distances


def _use_threads(n_threads: int) -> None:
    numba.set_num_threads(min(n_threads, numba.config.NUMBA_NUM_THREADS))


@contextlib.contextmanager
def _compiling() -> Iterator[None]:
    try:
        yield
    except NumbaError as error:
        raise ValueError(f"numba cannot compile this metric. {_REMEDY}\n{error}") from error


def _parts(rows: Any) -> tuple[Array, Array, Array]:
    return rows.indptr.astype(np.int64), rows.indices.astype(np.int32), rows.data.copy()


@functools.lru_cache(maxsize=32)
def _distance(recipe: bytes, n_columns: int, is_sparse: bool) -> Any:
    """The compiled function of two rows. numba compiles its callers anew for each such object."""
    metric, params = pickle.loads(recipe)
    if is_sparse and metric in sparse_need_n_features:
        params["n_features"] = n_columns
    if callable(metric) and not inspect.isfunction(metric):
        raise ValueError(f"numba cannot compile {metric!r}, which is no plain function. {_REMEDY}")
    named = sparse_named_distances if is_sparse else named_distances
    function = numba.njit(metric) if callable(metric) else named[metric]
    if not params:
        return function
    n_row_arguments = 4 if is_sparse else 2
    try:
        bound = inspect.signature(function.py_func).bind(*[None] * n_row_arguments, **params)
    except TypeError as error:
        raise ValueError(f"metric_params do not suit the metric: {error}.") from error
    bound.apply_defaults()
    rest = tuple(
        np.array(value) if isinstance(value, list) else value for value in bound.args[n_row_arguments:]
    )
    if is_sparse:
        return numba.njit(
            lambda columns, values, others, theirs: function(columns, values, others, theirs, *rest)
        )
    return numba.njit(lambda x, y: function(x, y, *rest))


@functools.lru_cache(maxsize=32)
def _loop(distance: Any, is_sparse: bool) -> Any:
    def between_dense(A: Any, i: int, B: Any, j: int) -> Any:
        return distance(A[i], B[j])

    def between_sparse(A: Any, i: int, B: Any, j: int) -> Any:
        left, right = slice(A[0][i], A[0][i + 1]), slice(B[0][j], B[0][j + 1])
        return distance(A[1][left], A[2][left], B[1][right], B[2][right])

    between = numba.njit(between_sparse if is_sparse else between_dense)

    def loop(A: Any, B: Any, first: Array, second: Array, n_others: int, distances: Array) -> None:
        for pair in numba.prange(len(distances)):
            if len(first):
                distances[pair] = between(A, np.int64(first[pair]), B, np.int64(second[pair]))
            else:
                distances[pair] = between(A, np.int64(pair) // n_others, B, np.int64(pair) % n_others)

    return numba.njit(loop, parallel=True)
