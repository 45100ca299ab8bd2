"""The Partition of sparse rows, on SciPy's products in float64."""

from collections.abc import Callable
from typing import cast

import numpy as np
from scipy import sparse

from ...backend import Array, Seeding
from ..pool import Pool


class SparsePartition:
    """Squared distances come from norms and products, which loses nothing while rows are mostly zeros."""

    def __init__(self, X: Array, weights: Array | None, pool: Pool) -> None:
        self.X = cast(Array, sparse.csr_array(X, dtype=np.float64))
        self.dtype, self.pool = X.dtype, pool
        self.n_rows = X.shape[0]
        self.weights = np.ones(self.n_rows) if weights is None else weights
        self.norms = self.X.multiply(self.X).sum(axis=1)
        self.origin = np.zeros(X.shape[1])
        self.summed_labels = np.full(self.n_rows, -1, np.int32)

    def each_block(self, centers: Array, use: Callable[[slice, Array], object]) -> None:
        """Call `use` with a block of rows and their squared distances to the centres."""
        columns = np.asarray(centers, self.dtype).T.astype(np.float64, order="C")
        norms = np.einsum("ij,ij->j", columns, columns)

        def measure(start: int, stop: int) -> None:
            squared = self.X[start:stop] @ columns
            lengths = self.norms[start:stop, None] + norms
            squared *= -2
            squared += lengths
            squared[squared < lengths * 1e-14] = 0  # a row's copy, but for rounding
            use(slice(start, stop), squared)

        self.pool.run(measure, self.n_rows, max(256, (1 << 17) // len(centers)))

    def assign(self, centers: Array) -> Array:
        labels = np.empty(self.n_rows, np.int32)
        self.each_block(centers, lambda rows, squared: np.copyto(labels[rows], squared.argmin(axis=1)))
        return labels

    def sums(self, labels: Array, n_labels: int, *, afresh: bool = False) -> tuple[Array, int]:
        n_changed, (n_rows, n_columns) = int((labels != self.summed_labels).sum()), self.X.shape
        self.summed_labels[:] = labels
        rows, width = np.repeat(np.arange(n_rows), np.diff(self.X.indptr)), n_columns + 2
        cells = labels.astype(np.int64)[rows] * width + self.X.indices
        flat = np.bincount(cells, self.X.data * self.weights[rows], n_labels * width)
        sums = flat.astype(np.float64, copy=False).reshape(-1, width)
        sums[:, -2] = np.bincount(labels, self.weights, n_labels)
        sums[:, -1] = np.bincount(labels, self.weights > 0, n_labels)
        return sums, n_changed

    def costs(self, centers: Array, labels: Array) -> Array:
        costs = np.empty(self.n_rows)

        def pick(rows: slice, squared: Array) -> None:
            costs[rows] = squared[np.arange(len(squared)), labels[rows]]

        self.each_block(centers, pick)
        return costs

    def distances(self, centers: Array) -> Array:
        distances = np.empty((self.n_rows, len(centers)), self.dtype)
        self.each_block(centers, lambda rows, squared: np.copyto(distances[rows], np.sqrt(squared)))
        return distances

    def rows(self, numbers: Array) -> Array:
        return self.X[numbers].toarray().astype(self.dtype)

    def seeding(self, first: int, closest: Array | None = None) -> Seeding:
        return SparseSeeding(self, first, np.full(self.n_rows, np.inf) if closest is None else closest)


class SparseSeeding:
    def __init__(self, partition: SparsePartition, first: int, closest: Array) -> None:
        self.partition, self.closest = partition, closest
        self.keep_best(np.array([first]))

    def draw(self, uniforms: Array) -> Array:
        ends = np.cumsum(self.closest * self.partition.weights)
        return (
            np.searchsorted(ends[:-1], uniforms * ends[-1], side="right")
            if ends[-1]
            else np.full(len(uniforms), -1)
        )

    def keep_best(self, candidates: Array) -> int:
        closest = np.empty((len(self.closest), len(candidates)))

        def lower(rows: slice, squared: Array) -> None:
            np.minimum(squared, self.closest[rows, None], out=closest[rows])

        self.partition.each_block(self.partition.rows(candidates), lower)
        potentials = np.einsum("i,ij->j", self.partition.weights, closest)
        best = potentials.argmin()
        self.closest, self.potential = closest[:, best].copy(), float(potentials[best])
        return int(candidates[best])
