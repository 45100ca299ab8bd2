"""scikit-learn's ways to pass rows and to get them back, in Peakwise's terms."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from peakwise_kernels import Array, borrowed, select_backend

from ..distances.edges import Edges
from ..distances.foreign import AnyMetric, takes_sparse

# Up to so many columns, or from this share of values up, the tiles beat a sparse product.
_FEW_COLUMNS, _WELL_FILLED = 2048, 0.05


def _is_sparse(X: Any) -> bool:
    """Unlike SciPy's own test, this does not narrow X to a type that has no attributes."""
    return sparse.issparse(X)


def stays_sparse(X: Any, metric: AnyMetric) -> bool:
    """A function always gets dense rows, so that its arguments do not depend on the data."""
    if not _is_sparse(X):
        return False
    is_thin = X.shape[-1] > _FEW_COLUMNS and X.nnz < _WELL_FILLED * math.prod(X.shape)
    return metric == "precomputed" or (is_thin and not callable(metric) and takes_sparse(metric))


def dense_rows(X: Any) -> Any:
    if not _is_sparse(X):
        return X
    dtype = np.dtype(np.float32 if X.dtype == np.float32 else np.float64)
    # The index and its filter take two more copies.
    select_backend("cpu").require_memory(
        3 * math.prod(X.shape) * dtype.itemsize,
        "Sparse rows are made dense. Reduce the columns, or pass a sparse graph with metric='precomputed'.",
    )
    return X.toarray()


def copy_rows(X: Any, table: Any, rows: Array) -> Any:
    """Of X, whose checked form is `table`. Neighbour lists give a sparse matrix."""
    if _is_sparse(X):
        return X.tocsr()[rows]
    if isinstance(table, Edges):
        filled = table.targets >= 0
        entries = table.lengths[filled], (table.sources[filled], table.targets[filled])
        return sparse.csr_array(entries, table.shape)[rows]
    with borrowed(table):
        return table.take(rows, axis=0)
