"""`Fields` on a GPU."""

import math
from typing import TYPE_CHECKING, cast

import numpy as np

from ...backend import Array, Index
from ...fields import NO_LABEL, POTENTIAL_REACH, reduced_limits
from .. import kdtree
from ..points import select
from ..searches import CudaIndex, limit_of

if TYPE_CHECKING:
    from ..backend import CudaBackend

_RADII_PER_PASS = 16  # as in the reducer


class CudaFields:
    def __init__(self, backend: "CudaBackend") -> None:
        self.backend, self.xp = backend, backend.xp

    def potentials(self, index: Index, weights: Array, radii: Array) -> Array:
        index, backend = cast(CudaIndex, index), self.backend
        weights, totals = backend._as(weights, np.float64), self.xp.empty((len(radii), len(weights)))
        for start in range(0, len(radii), _RADII_PER_PASS):
            some = radii[start : start + _RADII_PER_PASS]
            limit = limit_of(index, float(some[-1]) * math.sqrt(POTENTIAL_REACH), inclusive=True)
            sizes = len(some), len(weights), POTENTIAL_REACH, limit
            fields = weights, backend.asarray(1 / some[::-1]), *sizes, totals[start : start + len(some)]
            backend.search(index, "Potentials", fields, "radius", index.points)
        return totals

    def highest_per_label(
        self,
        index: Index,
        labels: Array,
        values: Array,
        radii: Array,
        positions: Array,
        after: Array,
        width: int,
    ) -> tuple[Array, Array]:
        index, backend, xp, count = cast(CudaIndex, index), self.backend, self.xp, len(positions)
        found, highest = xp.full((width, count), NO_LABEL, np.int32), xp.full((width, count), -np.inf)
        values, queries = backend._as(values, np.float64), index.points
        if count < len(labels):
            queries = select(xp, queries, positions)
        fields = (
            *backend._with_ranges(index, labels),
            values,
            kdtree.node_highs(xp, values, -np.inf),
            backend.asarray(reduced_limits(index.metric, radii, queries.panels.dtype)),
            backend._as(labels.take(positions), np.int32),
            backend._as(after, np.int32),
            width,
            count,
        )
        backend.search(index, "HighestPerLabel", (*fields, found, highest), "borders", queries)
        return found, highest
