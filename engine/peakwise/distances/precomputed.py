"""Distances that the caller supplies: a dense matrix, a sparse one, or the lists of `knn_graph`."""

from typing import Any, cast

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_array, validate_data

from peakwise_kernels import EUCLIDEAN, Array, Backend, Graph, Index, borrowed, gpu_of

from ..validation import check_points, on_host
from .lookups import Lookups, StoredIndex, all_pairs
from .spaces import Space
from .stored import DenseTable, SparseTable, StoredRows

# Expanded norms in float32 leave a matrix asymmetric, and its diagonal off 0, by this share of its maximum.
_ROUNDING = 1e-3


class Precomputed(Space):
    """A row is its distances to the fitted rows. The caller's matrix is only ever read."""

    def __init__(self) -> None:
        super().__init__(EUCLIDEAN)

    def check(self, X: Any, estimator: Any = None, *, reset: bool = True) -> Array:
        X = _as_matrix(X) if isinstance(X, Graph) else X
        if not sparse.issparse(X):
            matrix = check_points(X, estimator, reset=reset)
            with borrowed(matrix):
                _check_distances(matrix, matrix, is_square=reset)
            return matrix
        options = {"accept_sparse": ["csr", "csc", "coo"], "dtype": [np.float64, np.float32]}
        if estimator is None:
            matrix = check_array(X, input_name="X", **options)
        else:
            matrix = validate_data(estimator, X, reset=reset, **options)
        _check_distances(matrix, matrix.data if matrix.nnz else np.zeros(1), is_square=reset)
        return _edges(matrix, both_ways=reset)

    def job(self, X: Array) -> Array | None:
        """Looking distances up is too little work to repay moving them."""
        return None if gpu_of(X) is None else X

    def embed(self, backend: Backend, X: Array) -> StoredRows:
        table = SparseTable(backend, X) if sparse.issparse(X) else DenseTable(backend.asarray(X))
        return StoredRows(table, backend.xp.arange(X.shape[0], dtype=np.int32))

    def embed_new(self, backend: Backend, X: Array, dtype: Any) -> StoredRows:
        return self.embed(backend, X)

    def most_neighbors(self, backend: Backend, index: Index) -> float:
        stored = cast(StoredIndex, index)
        return (
            Lookups(backend).shortest_list(stored) if isinstance(stored.rows.table, SparseTable) else np.inf
        )

    def searches(self, backend: Backend) -> Backend:
        return cast(Backend, Lookups(backend))

    def paired(self, backend: Backend, first: StoredRows, second: StoredRows) -> Array:
        return backend.to_host(all_pairs(first)[first.numbers, second.numbers])

    def copy_matrix(self, X: Any, Y: Any) -> Array:
        matrix = self.check(X, reset=Y is None)
        if sparse.issparse(matrix):
            raise ValueError("A sparse graph lacks some distances, so it cannot give the whole matrix.")
        if Y is not None and matrix.shape[1] != len(Y):
            raise ValueError(f"X holds distances to {matrix.shape[1]} rows, but Y has {len(Y)}.")
        with borrowed(matrix):
            return matrix.copy()


def _as_matrix(graph: Graph) -> Any:
    distances, indices = (np.asarray(on_host(part)) for part in graph)
    n_rows, k = indices.shape
    if indices.min() < 0 or indices.max() >= n_rows:
        raise ValueError(f"The graph has {n_rows} rows, but lists rows {indices.min()} to {indices.max()}.")
    return sparse.csr_array((distances.ravel(), indices.ravel(), np.arange(n_rows + 1) * k), (n_rows, n_rows))


def _check_distances(matrix: Any, values: Array, *, is_square: bool) -> None:
    if (lowest := float(values.min())) < 0:
        raise ValueError(f"Negative values in data: a precomputed distance is {lowest:g}.")
    if not is_square:
        return
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"Precomputed distances must be a square matrix, not of shape {matrix.shape}.")
    diagonal, tolerance = matrix.diagonal(), float(values.max()) * _ROUNDING
    if float(diagonal.max()) > tolerance:
        raise ValueError(
            f"Row {int(diagonal.argmax())} is {float(diagonal.max()):g} away from itself. Precomputed "
            "distances have zeros on the diagonal: are these similarities?"
        )
    if not sparse.issparse(matrix):
        _check_symmetric(matrix, tolerance)


def _check_symmetric(matrix: Array, tolerance: float) -> None:
    side = 256 if gpu_of(matrix) is None else 4096  # to stay in a CPU's cache, or keep a GPU busy
    for top in range(0, len(matrix), side):
        for left in range(0, top + 1, side):
            rows, columns = slice(top, top + side), slice(left, left + side)
            gaps = abs(matrix[rows, columns] - matrix[columns, rows].T)
            if float(gaps.max()) > tolerance:
                i, j = map(int, np.add(divmod(int(gaps.argmax()), gaps.shape[1]), (top, left)))
                raise ValueError(
                    f"Precomputed distances must be symmetric, but X[{i}, {j}] is {float(matrix[i, j]):g} "
                    f"and X[{j}, {i}] is {float(matrix[j, i]):g}."
                )


def _edges(matrix: Any, *, both_ways: bool) -> Any:
    """A new CSR matrix with sorted rows. Stored zeros are distances; of repeated pairs the least counts.

    With `both_ways`, each pair is stored for both its rows, and each row is 0 from itself.
    """
    edges, (n_rows, width) = matrix.tocoo(), matrix.shape
    rows, columns, values = edges.row.astype(np.int64), edges.col.astype(np.int64), edges.data
    cells = rows * width + columns
    if both_ways:
        cells = np.concatenate([cells, columns * width + rows, np.arange(n_rows) * (width + 1)])
        values = np.concatenate([values, values, np.zeros(n_rows, values.dtype)])
    order = cells.argsort()
    cells = cells.take(order)
    firsts = np.flatnonzero(np.diff(cells, prepend=-1))
    cells, values = cells.take(firsts), np.minimum.reduceat(values.take(order), firsts)
    starts = np.searchsorted(cells, np.arange(n_rows + 1) * width)
    return sparse.csr_array((values, cells % width, starts), matrix.shape)
