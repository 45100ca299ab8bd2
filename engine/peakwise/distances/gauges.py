"""Ways to measure, on the host, the rows and metrics that the tiles do not cover."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from peakwise_kernels import Array, Metric
from peakwise_kernels.descent.recipe import pack_metric

_VALUES_PER_BLOCK = 1 << 21
# A squared distance below this share of the squared norms has lost too many digits to their expansion.
_CANCELLED = 1e-4


class Gauge(Protocol):
    """Rows are dense or CSR, and distances are float64."""

    @property
    def exact_rows(self) -> int:
        """Up to this many rows, measuring all pairs is quicker than compiling and running pynndescent."""

    def paired(self, A: Any, first: Array, B: Any, second: Array) -> Array:
        """From each row `first` of A, which ascend, to its fellow `second` of B."""

    def to_all(self, B: Any) -> Callable[[Any], Array]:
        """A function that gives the distances from each of its rows to each row of B."""


@dataclass(frozen=True)
class ScipyGauge:
    metric: str
    params: Mapping[str, Any]
    exact_rows = 8192

    def paired(self, A: Array, first: Array, B: Array, second: Array) -> Array:
        distances, starts = np.empty(len(first)), np.flatnonzero(np.diff(first, prepend=-1))
        for start, stop in zip(starts, [*starts[1:], len(first)], strict=False):
            distances[start:stop] = self._between(A[first[start], None], B[second[start:stop]])
        return distances

    def to_all(self, B: Array) -> Callable[[Array], Array]:
        B = B.astype(np.float64, copy=False)
        return lambda A: self._between(A, B)

    def _between(self, A: Array, B: Array) -> Array:
        from scipy.spatial.distance import cdist

        if self.metric in ("jaccard", "dice"):
            A, B = A != 0, B != 0
        distances = cdist(A, B, self.metric, **self.params)  # type: ignore[call-overload]
        # These divide 0 by 0 for two rows of zeros.
        return np.nan_to_num(distances, copy=False) if self.metric in ("braycurtis", "dice") else distances


@dataclass(frozen=True)
class SparseGauge:
    """Sparse rows under the tiles' own metrics."""

    metric: Metric

    @property
    def exact_rows(self) -> int:
        return 32_768 if self.metric.sums_squares else 4096

    def paired(self, A: Any, first: Array, B: Any, second: Array) -> Array:
        reduced = np.zeros(len(first))
        step = max(1, _VALUES_PER_BLOCK // (A.nnz // A.shape[0] + B.nnz // B.shape[0] + 1))
        for start in range(0, len(first), step):
            block = slice(start, start + step)
            differences = A[first[block]].astype(np.float64, copy=False) - B[second[block]]
            sizes = np.abs(differences.data)
            differing = np.flatnonzero(np.diff(differences.indptr))
            combine = np.maximum if self.metric.name == "chebyshev" else np.add
            terms = sizes * sizes if self.metric.sums_squares else sizes
            reduced[start + differing] = combine.reduceat(terms, differences.indptr[differing])
        return self.metric.distance(reduced)

    def to_all(self, B: Any) -> Callable[[Any], Array]:
        if not self.metric.sums_squares:
            return lambda A: _all_paired(self, A, B)
        by_column, their_squares = (-2 * B.astype(np.float64)).T.tocsr(), _squared_norms(B)

        def measure(A: Any) -> Array:
            # A product visits only the pairs that share a column.
            norms = _squared_norms(A)[:, None] + their_squares
            squares = (A.astype(np.float64) @ by_column).toarray()
            squares += norms
            close = np.flatnonzero(squares < np.multiply(norms, _CANCELLED, out=norms))
            squares.flat[close] = 0
            distances, (first, second) = self.metric.distance(squares), np.divmod(close, B.shape[0])
            distances.flat[close] = self.paired(A, first, B, second)
            return distances

        return measure


@dataclass(frozen=True)
class PythonGauge:
    """Calls the user's function for each pair, which spares few rows the wait for numba."""

    function: Callable[..., float]
    params: Mapping[str, Any]
    exact_rows = 2048

    def paired(self, A: Any, first: Array, B: Any, second: Array) -> Array:
        left, right = _as_arguments(A), _as_arguments(B)
        pairs = zip(first.tolist(), second.tolist(), strict=True)
        distances = np.array(
            [self.function(*left[i], *right[j], **self.params) for i, j in pairs], np.float64
        )
        if distances.size != len(first):
            raise ValueError("The metric must return one number for a pair of rows, not an array.")
        return distances.ravel()

    def to_all(self, B: Any) -> Callable[[Any], Array]:
        return lambda A: _all_paired(self, A, B)


@dataclass(frozen=True)
class HelperGauge:
    """pynndescent's own functions, and the user's once compiled, which run in the helper process."""

    metric: str | Callable[..., float]
    params: Mapping[str, Any]
    n_threads: int

    @property
    def exact_rows(self) -> int:
        return PythonGauge.exact_rows if callable(self.metric) else 8192

    def paired(self, A: Any, first: Array, B: Any, second: Array) -> Array:
        # Only the rows that are needed travel.
        (left, first), (right, second) = (np.unique(rows, return_inverse=True) for rows in (first, second))
        return self._measure(A[left], B[right], (first.astype(np.int32), second.astype(np.int32)))

    def to_all(self, B: Any) -> Callable[[Any], Array]:
        return lambda A: self._measure(A, B, None).reshape(A.shape[0], B.shape[0])

    def _measure(self, A: Any, B: Any, pairs: tuple[Array, Array] | None) -> Array:
        from peakwise_kernels.descent import helper

        if not callable(self.metric):  # many of pynndescent's take nothing else
            A, B = (rows.astype(np.float32, copy=False) for rows in (A, B))
        return helper.run("measure", A, B, pairs, pack_metric(self.metric, self.params), self.n_threads)


def _all_paired(gauge: Gauge, A: Any, B: Any) -> Array:
    first, second = np.divmod(np.arange(A.shape[0] * B.shape[0]), B.shape[0])
    return gauge.paired(A, first, B, second).reshape(A.shape[0], B.shape[0])


def _squared_norms(rows: Any) -> Array:
    return rows.astype(np.float64).power(2).sum(axis=1)


def _as_arguments(rows: Any) -> list[tuple[Array, ...]]:
    """A sparse row is its columns and its values."""
    if isinstance(rows, np.ndarray):
        return [(row,) for row in rows]
    return list(zip(*(np.split(part, rows.indptr[1:-1]) for part in (rows.indices, rows.data)), strict=True))
