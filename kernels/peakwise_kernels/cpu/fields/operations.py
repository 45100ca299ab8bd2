"""`Fields` on the CPU."""

import math
from typing import TYPE_CHECKING, cast

import numpy as np

from ...backend import Array, Index
from ...fields import NO_LABEL, POTENTIAL_REACH, reduced_limits
from ...rounding import reduced_limit
from ..machine import LANES
from ..panels import LEAF, aligned, pack, padded, unpack
from ..searches import CpuIndex
from .borders import HighestPerLabel
from .potentials import Potentials, make_bins

if TYPE_CHECKING:
    from ..backend import CpuBackend

# Radii that differ by more would need too many bins.
_WIDEST_RATIO = 2.0**20


class CpuFields:
    def __init__(self, backend: "CpuBackend") -> None:
        self.backend, self.pool = backend, backend.pool

    def potentials(self, index: Index, weights: Array, radii: Array) -> Array:
        if radii[-1] / _WIDEST_RATIO > radii[0]:
            return np.concatenate(
                [self.potentials(index, weights, half) for half in np.array_split(radii, 2)]
            )
        index, bins, largest = cast(CpuIndex, index), make_bins(radii), float(radii[-1])
        limit = reduced_limit(
            index.metric, largest * math.sqrt(POTENTIAL_REACH), index.panels.dtype, inclusive=True
        )
        weights = padded(weights, np.float64)
        totals = np.zeros((len(radii), len(weights)))

        def reducer(n_slots: int) -> Potentials:
            moments = aligned((n_slots, len(bins.lines), 2, LANES), np.float64)
            squares, weighted = (aligned((LEAF, LANES), dtype) for dtype in (np.float32, np.float64))
            scratch = squares, squares.view(np.int32), weighted
            return Potentials(weights, 1 / largest, limit, bins, totals, moments, *scratch)

        # Every row meets nearly every other, so blocks must be small for Ctrl-C.
        effort = 1 + len(weights) / 2000
        self.backend._search(index, index.panels, len(index.order), reducer, "radius", effort)
        return totals[:, : len(index.order)]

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
        index, backend, count = cast(CpuIndex, index), self.backend, len(positions)
        queries, limits = index.panels, reduced_limits(index.metric, radii, index.panels.dtype)
        if count < len(labels):
            queries = pack(unpack(queries, positions), np.arange(count, dtype=np.int32), self.pool)
        own, shape = labels.take(positions), (width, len(queries) * LEAF)
        reducer = HighestPerLabel(
            padded(labels, np.int32),
            backend._with_boxes(labels, np.int32, NO_LABEL)[1],
            *backend._with_boxes(values, np.float64, np.inf),
            index.boxes,
            limits,
            padded(own, np.int32),
            padded(limits.take(own), limits.dtype, -1),
            padded(after, np.int32),
            np.full(shape, NO_LABEL, np.int32),
            np.full(shape, -np.inf),
        )
        backend._search(index, queries, count, lambda n_slots: reducer, "borders")
        return reducer.found[:, :count], reducer.highest[:, :count]
