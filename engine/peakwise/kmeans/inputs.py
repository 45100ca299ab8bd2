"""k-means takes dense or sparse rows."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils.validation import validate_data

from peakwise_kernels import Array, Backend

from ..validation import check_points


def check_rows(X: ArrayLike, estimator: Any, *, reset: bool) -> Array:
    if not sparse.issparse(X):
        return check_points(X, estimator, reset=reset)
    rows = validate_data(estimator, X, reset=reset, accept_sparse="csr", dtype=[np.float64, np.float32])
    # The stored values must be as safe to square as dense ones.
    dtype = check_points(rows.data[:, None], reset=reset).dtype if rows.nnz else rows.dtype
    return rows.astype(dtype, copy=False)


def unit_rows(backend: Backend, rows: Array) -> Array:
    """A row of zeros has no direction, and stays as it is."""
    xp, origin = backend.xp, np.zeros((1, rows.shape[1]))
    squares = backend.partition(rows, None).costs(origin, xp.zeros(rows.shape[0], np.int32))
    lengths = xp.sqrt(xp.where(squares > 0, squares, 1)).astype(rows.dtype)
    if isinstance(rows, sparse.csr_array | sparse.csr_matrix):
        return sparse.diags_array(1 / lengths, format="csr") @ rows
    return rows / lengths[:, None]
