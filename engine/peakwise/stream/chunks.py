"""A chunk of CW-Stream, measured against the centres that stand for all older rows."""

from typing import NamedTuple

import numpy as np

from peakwise_kernels import Array, Backend
from peakwise_kernels.memberships import Blend, Step

from .outliers import Outliers, find_outliers, without
from .rounds import open_blend


class Past(NamedTuple):
    """The centres as the heavy points that stand for all older rows."""

    centers: Array
    weights: Array


class Chunk(NamedTuple):
    """After the first step from the past's centres. The next may overwrite `labels` and `costs`."""

    rows: Array
    past: Past
    labels: Array
    costs: Array
    outliers: Outliers
    blend: Blend  # of the past, and the rows that are not far
    step: Step

    @property
    def pulls(self) -> Array:
        """Each cluster's new rows times their mean's squared offset, from how far they moved its centre."""
        moves, weights = self.step.centers - self.past.centers, self.step.weights
        return np.vecdot(moves, moves) * weights * weights / np.maximum(weights - self.past.weights, 1)


def with_past(backend: Backend, rows: Array, past: Past, m: float, tol: float) -> Blend:
    points = backend.xp.concatenate([rows, backend.asarray(past.centers)])
    weights = backend.xp.empty(len(points))
    weights[: len(rows)], weights[len(rows) :] = 1, backend.asarray(past.weights)
    return open_blend(backend, points, weights, m, tol)


def measure_chunk(backend: Backend, rows: Array, past: Past, m: float, tol: float, usual: float) -> Chunk:
    """Rows that are far beyond the `usual` squared distance to a centre are not learnt from."""
    blend, centers = with_past(backend, rows, past, m, tol), np.ascontiguousarray(past.centers)
    step = blend.step(centers)
    labels, costs = blend.labels[: len(rows)], blend.costs[: len(rows)]
    outliers = find_outliers(backend, rows, centers, costs, usual)
    if len(outliers.far):
        blend = with_past(backend, without(backend, rows, outliers.far), past, m, tol)
        step = blend.step(centers)
    return Chunk(rows, past, labels, costs, outliers, blend, step)
