"""k-means takes dense or sparse rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from peakwise_kernels import Array, Backend, Metric, spill

from ..distances.spaces import Directions, require_directions
from ..validation import check_points, check_sparse, counting_from


def check_rows(X: ArrayLike, estimator: Any, *, reset: bool, names: Sequence[str] | None = None) -> Array:
    """`names` are those of columns that were read from a file, and matched then."""
    if names is not None:
        rows = check_points(X, estimator if reset else None, reset=reset)
        if reset:
            estimator.feature_names_in_ = np.array(names, object)
        return rows
    if not sparse.issparse(X):
        return check_points(X, estimator, reset=reset)
    rows = check_sparse(X, estimator, ["csr"], reset=reset)
    # The stored values must be as safe to square as dense ones.
    dtype = check_points(rows.data[:, None], reset=reset).dtype if rows.nnz else rows.dtype
    return rows.astype(dtype, copy=False)


def check_centers(centers: Array, rows: Array) -> None:
    """Centres that were assigned, or left by a fit that failed, may not suit the rows. Kernels trust them."""
    if centers.shape[1:] != rows.shape[1:] or len(centers) == 0:
        raise ValueError(f"X has {rows.shape[1]} columns, but cluster_centers_ has shape {centers.shape}.")
    if not np.isfinite(centers).all():
        raise ValueError("cluster_centers_ contains NaN or infinity.")


def unit_rows(backend: Backend, rows: Array) -> Array:
    def embed(block: slice) -> Array:
        with counting_from(block.start):
            return Directions(Metric("cosine")).embed(backend, rows[block])

    if isinstance(rows, np.ndarray):
        return spill.by_rows(embed, len(rows), 32 * rows.shape[1])
    if not isinstance(rows, sparse.csr_array | sparse.csr_matrix):
        return embed(slice(0, len(rows)))
    lengths = np.sqrt(np.ravel(rows.astype(np.float64).power(2).sum(axis=1)))
    require_directions(lengths > 0)
    return (sparse.diags_array(1 / lengths, format="csr") @ rows).astype(rows.dtype)
