"""The space of what the tiles do not cover: sparse rows, pynndescent's other metrics, and functions."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias, cast

import numpy as np
from scipy import sparse

from peakwise_kernels import EUCLIDEAN, Array, Backend, Metric, gpu_of

from ..validation import check_points, check_positive, check_sparse
from .gauges import Gauge, HelperGauge, PythonGauge, ScipyGauge, SparseGauge
from .measured import MeasuredTable, Measuring
from .spaces import Space, require_directions
from .stored import StoredRows

AnyMetric: TypeAlias = str | Callable[..., float]

SPARSE_TILE_METRICS = ("euclidean", "sqeuclidean", "manhattan", "chebyshev", "cosine")
# Under these, SciPy and pynndescent agree.
_IN_SCIPY = ("minkowski", "canberra", "braycurtis", "correlation", "hamming", "jaccard", "dice")
_SQUARED = ("correlation", "spearmanr", "jensen_shannon", "symmetric_kl")
_TRANSPORTS = ("kantorovich", "circular_kantorovich", "sinkhorn")
_DENSE_ONLY = ("seuclidean", "wminkowski", "spearmanr", "true_angular", "tsss", "yule", *_TRANSPORTS)
_OF_MASSES = ("hellinger", "jensen_shannon", "symmetric_kl", "wasserstein_1d", *_TRANSPORTS)
_UNDEFINED_AT_ZERO = ("tsss", "wasserstein_1d", *_TRANSPORTS)
_OF_SETS = (
    "jaccard",
    "dice",
    "matching",
    "kulsinski",
    "rogerstanimoto",
    "russellrao",
    "sokalmichener",
    "sokalsneath",
    "yule",
)
FOREIGN_METRICS = tuple(dict.fromkeys([*_IN_SCIPY, *_OF_SETS, *_OF_MASSES, *_DENSE_ONLY]))

# The parameters that each must have, and those that it may have.
_REQUIRED = {"seuclidean": "sigma", "wminkowski": "w", "kantorovich": "cost", "sinkhorn": "cost"}
_OPTIONAL = {
    **dict.fromkeys(["minkowski", "wminkowski", "wasserstein_1d", "circular_kantorovich"], "p"),
    "kantorovich": "max_iter",
    "sinkhorn": "regularization",
}


class Foreign(Space):
    """Its points are `StoredRows` on the host. `metric` says only whether distances are squares."""

    def __init__(self, name: AnyMetric, params: Mapping[str, Any] | None, *, is_sparse: bool) -> None:
        if name in SPARSE_TILE_METRICS:
            super().__init__(Metric(cast(Any, name)))
        else:
            super().__init__(Metric("sqeuclidean") if name in _SQUARED else EUCLIDEAN)
        self.name, self.params, self.is_sparse = name, _check_params(name, params), is_sparse
        self.n_rows = 0  # until it is fitted
        if is_sparse and not takes_sparse(name):
            raise ValueError(f"metric={name!r} does not take sparse rows. Pass X.toarray().")

    def describe(self) -> str:
        if self.name in SPARSE_TILE_METRICS:
            return "sparse rows"
        return "a function as the metric" if callable(self.name) else f"metric={self.name!r}"

    def check(self, X: Any, estimator: Any = None, *, reset: bool = True) -> Array:
        if gpu_of(X) is not None:
            raise ValueError(f"The search with {self.describe()} runs on the CPU only. Pass X on the host.")
        if sparse.issparse(X):
            rows = _check_sparse(X, estimator, reset)
            rows = rows if self.is_sparse else rows.toarray()
        else:
            rows = check_points(X, estimator, reset=reset)
            # `predict` reads the rows again, when the caller may have changed them.
            rows = sparse.csr_array(rows) if self.is_sparse else rows.copy()
        self._check_values(rows)
        return rows

    def job(self, X: Array) -> None:
        return None

    def fit(self, backend: Backend, X: Array, weights: Array | None = None) -> StoredRows:
        self.fit_shape(*X.shape)
        return self.embed(backend, X)

    def fit_shape(self, n_rows: int, n_columns: int) -> None:
        if (required := _REQUIRED.get(cast(str, self.name))) is not None:
            shape = (n_columns,) * (2 if required == "cost" else 1)
            if self.params[required].shape != shape:
                raise ValueError(f"{required} must have shape {shape}, not {self.params[required].shape}.")
        self.n_rows = n_rows

    def embed(self, backend: Backend, X: Array) -> StoredRows:
        if self.name == "cosine":
            X = _directions(X)
        elif self.name in _OF_SETS:
            X = (X != 0).astype(X.dtype)  # equal sets become equal rows
        return StoredRows(MeasuredTable(X), np.arange(X.shape[0], dtype=np.int32))

    def embed_new(self, backend: Backend, X: Array, dtype: Any) -> StoredRows:
        rows = self.embed(backend, X)
        return StoredRows(MeasuredTable(rows.table.values.astype(dtype, copy=False)), rows.numbers)

    def searches(self, backend: Backend) -> Backend:
        if backend.xp is not np:
            raise ValueError(f"The search with {self.describe()} runs on the CPU only. Pass device='cpu'.")
        return cast(Backend, Measuring(backend, self._gauge(backend), (self.name, self.params)))

    def paired(self, backend: Backend, first: StoredRows, second: StoredRows) -> Array:
        return cast(Measuring, backend).paired(first, second)

    def _gauge(self, backend: Backend) -> Gauge:
        if callable(self.name):
            if self.n_rows <= PythonGauge.exact_rows:
                return PythonGauge(self.name, self.params)
        elif self.name in SPARSE_TILE_METRICS:
            return SparseGauge(self.metric)
        elif self.name in _IN_SCIPY and not self.is_sparse:
            return ScipyGauge(self.name, self.params)
        return HelperGauge(self.name, self.params, backend.host_threads)

    def _check_values(self, rows: Any) -> None:
        if self.name in _OF_MASSES and (lowest := float(rows.min())) < 0:
            raise ValueError(
                f"Negative values in data: metric={self.name!r} takes none, but X has {lowest:g}."
            )
        if self.name in _UNDEFINED_AT_ZERO and (is_zero := abs(rows).sum(axis=1) == 0).any():
            raise ValueError(
                f"The row at index {is_zero.argmax()} is all zeros, for which metric={self.name!r} is not "
                "defined. Drop such rows."
            )
        if self.name == "correlation":
            spans = rows.max(axis=1) - rows.min(axis=1)
            is_constant = (spans.toarray() if self.is_sparse else spans) == 0
            if is_constant.any():
                raise ValueError(
                    f"The row at index {is_constant.argmax()} is constant, so it has no correlation. "
                    "Drop such rows."
                )


def takes_sparse(name: AnyMetric) -> bool:
    return callable(name) or (name in (*SPARSE_TILE_METRICS, *FOREIGN_METRICS) and name not in _DENSE_ONLY)


def _check_params(name: AnyMetric, params: Mapping[str, Any] | None) -> dict[str, Any]:
    if not isinstance(params := {} if params is None else params, Mapping):
        raise ValueError(f"metric_params must be a dict, not {params!r}.")
    if callable(name):
        return dict(params)
    required, optional = _REQUIRED.get(name), _OPTIONAL.get(name)
    if not {required} - {None} <= set(params) <= {required, optional} - {None}:
        wanted = [f"{required!r}"] * bool(required) + [f"optionally {optional!r}"] * bool(optional)
        text = f"a dict with {' and '.join(wanted)}" if wanted else "None"
        raise ValueError(f"With metric={name!r}, metric_params must be {text}, not {list(params)!r}.")
    if optional and optional in params:
        check_positive(optional, params[optional])
    return {key: np.array(value, np.float32) if key == required else value for key, value in params.items()}


def _check_sparse(X: Any, estimator: Any, reset: bool) -> Any:
    """A CSR copy, in which equal rows are stored alike."""
    rows = sparse.csr_array(check_sparse(X, estimator, ["csr"], reset=reset), copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    if rows.nnz:
        rows.data = check_points(rows.data[:, None], reset=reset).ravel()
    return rows


def _directions(rows: Any) -> Any:
    counts = np.diff(rows.indptr)
    require_directions(counts > 0)
    # Scaled first, a row's squares cannot underflow, and its exact multiples become equal to it.
    values = rows.data.astype(np.float64)
    values /= np.maximum.reduceat(np.abs(values), rows.indptr[:-1]).repeat(counts)
    values /= np.sqrt(np.add.reduceat(values * values, rows.indptr[:-1])).repeat(counts)
    return sparse.csr_array((values.astype(rows.dtype), rows.indices, rows.indptr), rows.shape)
