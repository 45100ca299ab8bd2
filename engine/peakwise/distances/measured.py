"""The Backend's distance operations over rows that a gauge measures, a block at a time."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, cast

import numpy as np

from peakwise_kernels import EUCLIDEAN, Array, Backend, Graph, Metric

from .gauges import Gauge
from .lookups import Lookups, StoredIndex
from .stored import Block, DenseTable, StoredRows

_PAIRS_PER_BLOCK = 1 << 19
# Rounding takes pynndescent's float32 distances this far below 0.
_SLACK = 1e-5


class MeasuredTable(DenseTable):
    """Holds the rows themselves, dense or CSR, in place of their distances."""

    def __init__(self, values: Any) -> None:
        self.values, self.n_columns = values, values.shape[0]


def values_of(rows: StoredRows) -> Any:
    values = rows.table.values
    is_all = len(rows) == values.shape[0] and np.array_equal(rows.numbers, np.arange(len(rows)))
    return values if is_all else values[rows.numbers]


class Measuring(Lookups):
    """Every search is exact, and so takes time in proportion to all pairs."""

    def __init__(self, backend: Backend, gauge: Gauge, definition: tuple[Any, Mapping[str, Any]]) -> None:
        """`definition` is the metric and its parameters, as pynndescent takes them."""
        super().__init__(backend)
        self.gauge, self.definition = gauge, definition

    def first_occurrences(self, X: StoredRows) -> Array:
        if isinstance(rows := values_of(X), np.ndarray):
            return self.plain.first_occurrences(rows)
        firsts: dict[tuple[bytes, bytes], int] = {}
        runs = map(slice, rows.indptr[:-1].tolist(), rows.indptr[1:].tolist())
        keys = ((rows.indices[run].tobytes(), rows.data[run].tobytes()) for run in runs)
        return np.array([firsts.setdefault(key, row) for row, key in enumerate(keys)], np.int32)

    def build_index(self, X: StoredRows, route: str, metric: Metric = EUCLIDEAN) -> StoredIndex:
        return replace(super().build_index(X, route, metric), route="pairs")

    def distances(self, X: StoredRows, Y: StoredRows, metric: Metric = EUCLIDEAN) -> Array:
        return _checked(self.gauge.to_all(values_of(Y))(values_of(X)), X.dtype)

    def paired(self, first: StoredRows, second: StoredRows) -> Array:
        order, distances = first.numbers.argsort(kind="stable"), np.empty(len(first), first.dtype)
        found = self.gauge.paired(
            first.table.values, first.numbers[order], second.table.values, second.numbers[order]
        )
        distances[order] = _checked(found, first.dtype)
        return distances

    def nearest_listed(
        self, queries: StoredRows, X: StoredRows, listed: Array, k: int, metric: Metric
    ) -> Graph:
        shape, width = (len(queries), k), listed.shape[1]
        graph = Graph(np.full(shape, np.inf, X.dtype), np.full(shape, -1, np.int32))
        step = max(1, _PAIRS_PER_BLOCK // width)
        for start in range(0, len(queries), step):
            rows = np.sort(listed[start : start + step], axis=1)
            rows[np.diff(rows, axis=1, prepend=-1) == 0] = -1
            cells, distances = np.flatnonzero(rows >= 0), np.full(rows.shape, np.inf, X.dtype)
            if len(cells):
                distances.flat[cells] = self.paired(queries[start + cells // width], X[rows.take(cells)])
            nearest = distances.argsort(axis=1, kind="stable")[:, :k]
            for result, values in zip(graph, (distances, rows), strict=True):
                result[start : start + step, :width] = np.take_along_axis(values, nearest, axis=1)
        return graph

    def _blocks(self, index: StoredIndex, points: StoredRows) -> Iterator[Block]:
        if not len(points):
            return
        measure, step = (
            self.gauge.to_all(values_of(index.rows)),
            max(16, _PAIRS_PER_BLOCK // len(index.order)),
        )
        for start in range(0, len(points), step):
            self.plain.report("distances", start, len(points))
            which = slice(start, start + step)
            rows = cast(MeasuredTable, points.table).values[points.numbers[which]]
            yield Block(which, _checked(measure(rows), index.rows.dtype), index.order[None])
        self.plain.report("distances", len(points), len(points))


def _checked(distances: Array, dtype: Any) -> Array:
    lowest, highest = float(distances.min()), float(distances.max())
    if not -_SLACK <= lowest <= highest <= float(np.finfo(dtype).max):
        raise ValueError(
            f"The metric gave {highest if lowest >= 0 else lowest:g} for a pair of rows, but distances "
            "must be finite and not negative. Is it defined for rows that are all zeros, or equal?"
        )
    return np.maximum(distances, 0, dtype=dtype)
