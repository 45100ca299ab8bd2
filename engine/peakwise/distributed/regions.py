"""Divides space into one region for each part. Equal rows therefore meet, whichever blocks they are in."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from peakwise_kernels import EUCLIDEAN, Array, Metric

from ..kmeans.estimator import KMeans
from .machine import Machine

# Beyond this, a few planes along the axes would pass through most clusters.
_FEW_COLUMNS = 8
_FEWEST_CELLS, _CELLS_PER_PART, _ROWS_PER_CELL, _ROUNDS = 128, 8, 16, 10
_DISTANCES_PER_BLOCK = 1 << 20


class _Cut(NamedTuple):
    column: int
    limit: float  # rows below it go left
    left: "_Cut | int"
    right: "_Cut | int"


class Boxes:
    """Halves space along one column after another, so that each box has as many rows of a sample."""

    def __init__(self, sample: Array, n_parts: int, metric: Metric) -> None:
        self.metric, self.corners = metric, list[Array]()
        self.root = self._cut(sample, n_parts, np.repeat([[-np.inf], [np.inf]], sample.shape[1], axis=1))
        self.n_parts = len(self.corners)

    def divide(self, points: Array) -> dict[int, Array]:
        """The rows in each region that has any, ascending."""
        return dict(self._descend(self.root, points, np.arange(len(points)), None))

    def near(self, points: Array, bounds: Array, own: int) -> dict[int, Array]:
        """For each other region, the rows that may have a point of it within their reduced distance."""
        bounds, found = _widened(bounds, points), {}
        lengths = np.sqrt(bounds) if self.metric.sums_squares else bounds
        for part, rows in self._descend(self.root, points, np.arange(len(points)), lengths):
            if part != own:
                near = points.take(rows, axis=0)
                gaps = near - near.clip(*self.corners[part])
                if len(rows := rows[self.metric.reduce(np, gaps) <= bounds.take(rows)]):
                    found[part] = rows
        return found

    def _cut(self, sample: Array, n_parts: int, corners: Array) -> _Cut | int:
        if n_parts == 1 or (sample == sample[0]).all():
            self.corners.append(corners)
            return len(self.corners) - 1
        # The middle of the rows has the say, and their extremes only where the middle has no width.
        least, low, high, most = np.quantile(sample, [0, 0.1, 0.9, 1], axis=0, method="lower")
        column = int((high - low if (high > low).any() else most - least).argmax())
        values = np.sort(sample[:, column])
        limit = float(max(values[len(values) * (n_parts // 2) // n_parts], values[values > values[0]][0]))
        is_left, left, right = sample[:, column] < limit, corners.copy(), corners.copy()
        left[1, column] = right[0, column] = limit
        n_left = min(max(round(n_parts * float(is_left.mean())), 1), n_parts - 1)
        return _Cut(
            column,
            limit,
            self._cut(sample[is_left], n_left, left),
            self._cut(sample[~is_left], n_parts - n_left, right),
        )

    def _descend(
        self, node: _Cut | int, points: Array, rows: Array, lengths: Array | None
    ) -> Iterator[tuple[int, Array]]:
        if not len(rows):
            return
        if isinstance(node, int):
            yield node, rows
            return
        beyond = points[rows, node.column] - node.limit
        if lengths is None:
            goes_left, goes_right = beyond < 0, beyond >= 0
        else:
            reach = lengths.take(rows)
            goes_left, goes_right = beyond <= reach, -beyond <= reach
        yield from self._descend(node.left, points, rows[goes_left], lengths)
        yield from self._descend(node.right, points, rows[goes_right], lengths)


class Cells:
    """Gives each part the k-means cells whose centres share a box."""

    def __init__(self, sample: Array, n_parts: int, machine: Machine) -> None:
        n_distinct = len(np.unique(sample, axis=0))
        n_cells = min(max(_FEWEST_CELLS, _CELLS_PER_PART * n_parts), math.ceil(n_distinct / _ROWS_PER_CELL))
        means = KMeans(n_cells, max_iter=_ROUNDS, random_state=0, device="cpu", n_jobs=machine.threads)
        used, cells = np.unique(means.fit(sample).labels_, return_inverse=True)
        self.machine, self.centers = machine, means.cluster_centers_[used].astype(sample.dtype)
        boxes = Boxes(self.centers[cells], n_parts, EUCLIDEAN)
        self.n_parts, self.parts = boxes.n_parts, np.empty(len(used), np.int32)
        for part, own in boxes.divide(self.centers).items():
            self.parts[own] = part

    def divide(self, points: Array) -> dict[int, Array]:
        with self.machine.open(points, n_centers=len(self.centers)) as backend:
            cells = backend.to_host(backend.partition(backend.asarray(points), None).assign(self.centers))
        return group(self.parts.take(cells))

    def near(self, points: Array, bounds: Array, own: int) -> dict[int, Array]:
        """A cell lies beyond the plane halfway between its centre and the one nearest to the row."""
        slack, order = _slack(points), np.argsort(self.parts, kind="stable")
        firsts = np.searchsorted(self.parts[order], np.arange(self.n_parts))
        reaches, step = (
            np.empty((len(points), self.n_parts), bool),
            max(1, _DISTANCES_PER_BLOCK // len(order)),
        )
        with self.machine.open(points) as backend, np.errstate(over="ignore", invalid="ignore"):
            centers = backend.asarray(self.centers[order])
            apart = backend.to_host(backend.distances(centers, centers)).astype(np.float64) * (1 + slack)
            for start in range(0, len(points), step):
                rows = slice(start, start + step)
                lengths = np.sqrt(_widened(bounds[rows], points))[:, None]
                to_all = backend.to_host(backend.distances(backend.asarray(points[rows]), centers))
                to_own = to_all.min(axis=1, keepdims=True).astype(np.float64)
                # The slack covers these distances' rounding, and that by which rows were put in their cells.
                allowed = (
                    to_own**2 + slack * (to_own + lengths) ** 2 + 2 * apart[to_all.argmin(axis=1)] * lengths
                )
                is_far = np.square(to_all, dtype=np.float64) * (1 - slack) > allowed + _underflow(points)
                reaches[rows] = ~np.logical_and.reduceat(is_far, firsts, axis=1)
        reaches[:, own] = False
        return {int(part): np.flatnonzero(reaches[:, part]) for part in np.flatnonzero(reaches.any(axis=0))}


Regions: TypeAlias = Boxes | Cells


def draw_regions(sample: Array, n_parts: int, metric: Metric, machine: Machine) -> Regions:
    """At most `n_parts`, each with a row of the sample."""
    if n_parts > 1 and sample.shape[1] > _FEW_COLUMNS and metric.sums_squares:
        return Cells(sample, n_parts, machine)
    return Boxes(sample, n_parts, metric)


def group(parts: Array) -> dict[int, Array]:
    """The places of each number that occurs, ascending."""
    # NumPy sorts 16 bits by radix.
    order, counts = np.argsort(parts.astype(np.uint16), kind="stable"), np.bincount(parts)
    ends = counts.cumsum()
    return {int(part): order[ends[part] - counts[part] : ends[part]] for part in np.flatnonzero(counts)}


def places_in(groups: dict[int, Array], dtype: Any) -> Array:
    """Where each row stands once the groups are joined in the order of their numbers."""
    rows = np.concatenate([groups[number] for number in sorted(groups)])
    places = np.empty(len(rows), dtype)
    places[rows] = np.arange(len(rows), dtype=dtype)
    return places


def _slack(points: Array) -> float:
    """Several times the relative error of a computed reduced distance."""
    return 4 * (int(points.shape[1]) + 8) * float(np.finfo(points.dtype).eps)


def _underflow(points: Array) -> float:
    return int(points.shape[1]) * float(np.finfo(points.dtype).tiny)


def _widened(bounds: Array, points: Array) -> Array:
    """The true reduced distances that may be computed as these."""
    with np.errstate(over="ignore"):
        return np.multiply(bounds, 1 + _slack(points), dtype=np.float64) + _underflow(points)
