"""Folds equal rows into one weighted row each, and indexes those."""

from dataclasses import dataclass

from peakwise_kernels import Array, Backend, Index, Metric

from .routes import EXACT, Search, build_index, searching


@dataclass(frozen=True)
class DistinctRows:
    """The distinct rows that have weight. Stages keep one value per position of `index`."""

    index: Index
    weights: Array
    is_weighted: bool  # False when every weight is 1
    source: Array  # per position: the first input row there
    position: Array  # per input row: where it is or, if it has no weight, where the nearest row is
    offset: Array | None  # per input row: its distance to that position, where any is not 0

    def __len__(self) -> int:
        return len(self.weights)

    def per_input_row(self, backend: Backend, values: Array) -> Array:
        return backend.gather(values, self.position)


def fold_duplicates(
    backend: Backend, X: Array, weights: Array | None, metric: Metric, search: Search = EXACT
) -> tuple[DistinctRows, Array]:
    """Also returns the distinct points, in input order: `index.order` counts these."""
    xp = backend.xp
    if weights is not None and not bool((weights > 0).all()):
        return _fold_without_weightless(backend, X, weights, metric, search)
    first = backend.first_occurrences(X)
    is_first = first == xp.arange(len(X), dtype=xp.int32)
    originals = None if bool(is_first.all()) else xp.flatnonzero(is_first).astype(xp.int32)
    points = X if originals is None else X.take(originals, axis=0)
    index = build_index(backend, points, metric, search)
    source = index.order if originals is None else originals.take(index.order)
    position = backend.positions(source, len(X))
    if originals is not None:
        position = position.take(first)
    if originals is None and weights is None:
        return DistinctRows(index, xp.ones(len(X)), False, source, position, None), points
    folded = backend.sum_per_label(position, weights, len(points))
    return DistinctRows(index, folded, bool((folded != 1).any()), source, position, None), points


def _fold_without_weightless(
    backend: Backend, X: Array, weights: Array, metric: Metric, search: Search
) -> tuple[DistinctRows, Array]:
    xp = backend.xp
    kept, weightless = xp.flatnonzero(weights > 0).astype(xp.int32), xp.flatnonzero(weights == 0)
    rows, points = fold_duplicates(backend, X[kept], weights[kept], metric, search)
    nearest = searching(backend, rows.index).query(rows.index, X[weightless], 1)
    position, offset = xp.empty(len(X), xp.int32), xp.zeros(len(X), X.dtype)
    position[kept], position[weightless] = rows.position, nearest.indices[:, 0]
    offset[weightless] = nearest.distances[:, 0]
    return DistinctRows(
        rows.index, rows.weights, rows.is_weighted, kept[rows.source], position, offset
    ), points
