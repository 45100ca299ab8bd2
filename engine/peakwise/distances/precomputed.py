"""Distances that the caller supplies: a dense matrix, a sparse one, or neighbour lists."""

from dataclasses import replace
from typing import Any, cast

import numpy as np
from scipy import sparse
from sklearn.utils.validation import validate_data

from peakwise_kernels import EUCLIDEAN, Array, Backend, Index, borrowed, gpu_of

from ..validation import check_points, check_sparse
from .edges import ROUNDING, Edges, edges_of_lists, edges_of_matrix, is_lists, read_lists
from .lookups import Lookups, StoredIndex, all_pairs
from .spaces import Space
from .stored import DenseTable, SparseTable, StoredRows


class Precomputed(Space):
    """A row is its distances to the fitted rows. The caller's matrix is only ever read."""

    def __init__(self, squared: bool = False) -> None:
        if not isinstance(squared, bool | np.bool_):
            raise ValueError(f"squared must be True or False, not {squared!r}.")
        super().__init__(EUCLIDEAN)
        self.squared = squared

    def check(self, X: Any, estimator: Any = None, *, reset: bool = True) -> Array:
        if is_lists(X) or sparse.issparse(X):
            edges = (_check_lists if is_lists(X) else _check_sparse)(X, estimator, reset)
            return replace(edges, lengths=np.sqrt(edges.lengths)) if self.squared else edges
        matrix = check_points(X, estimator, reset=reset)
        with borrowed(matrix):
            _check_distances(matrix, matrix, is_square=reset)
            return matrix**0.5 if self.squared else matrix

    def job(self, X: Array) -> Array | None:
        """Looking distances up is too little work to repay moving them."""
        return None if gpu_of(X) is None else X

    def embed(self, backend: Backend, X: Array, *, is_new: bool = False) -> StoredRows:
        if isinstance(X, Edges):
            table: DenseTable | SparseTable = SparseTable(backend, X, both_ways=not is_new)
        else:
            table = DenseTable(backend.asarray(X))
        return StoredRows(table, backend.xp.arange(X.shape[0], dtype=np.int32))

    def embed_new(self, backend: Backend, X: Array, dtype: Any) -> StoredRows:
        return self.embed(backend, X, is_new=True)

    def most_neighbors(self, backend: Backend, index: Index) -> float:
        stored = cast(StoredIndex, index)
        return (
            Lookups(backend).longest_lists(stored) if isinstance(stored.rows.table, SparseTable) else np.inf
        )

    def searches(self, backend: Backend) -> Backend:
        return cast(Backend, Lookups(backend))

    def paired(self, backend: Backend, first: StoredRows, second: StoredRows) -> Array:
        return backend.to_host(all_pairs(first)[first.numbers, second.numbers])

    def copy_matrix(self, X: Any, Y: Any) -> Array:
        matrix = self.check(X, reset=Y is None)
        if isinstance(matrix, Edges):
            raise ValueError("A sparse graph lacks some distances, so it cannot give the whole matrix.")
        if Y is not None and matrix.shape[1] != len(Y):
            raise ValueError(f"X holds distances to {matrix.shape[1]} rows, but Y has {len(Y)}.")
        with borrowed(matrix):
            return matrix.copy()


def _check_lists(lists: tuple[Any, Any], estimator: Any, reset: bool) -> Edges:
    n_targets = None if reset or estimator is None else estimator.n_features_in_
    edges = edges_of_lists(read_lists(lists, n_targets), n_targets)
    if estimator is not None:
        validate_data(estimator, sparse.coo_array(edges.shape), reset=reset, skip_check_array=True)
    return edges


def _check_sparse(matrix: Any, estimator: Any, reset: bool) -> Edges:
    matrix = check_sparse(matrix, estimator, ["csr", "csc", "coo"], reset=reset)
    _check_distances(matrix, matrix.data if matrix.nnz else np.zeros(1), is_square=reset)
    return edges_of_matrix(matrix)


def _check_distances(matrix: Any, values: Array, *, is_square: bool) -> None:
    if (lowest := float(values.min())) < 0:
        raise ValueError(f"Negative values in data: a precomputed distance is {lowest:g}.")
    if not is_square:
        return
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"Precomputed distances must be a square matrix, not of shape {matrix.shape}.")
    diagonal, tolerance = matrix.diagonal(), float(values.max()) * ROUNDING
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
