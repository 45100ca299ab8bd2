"""CAStream's grid: equal bins in a few columns. A cell's key has its bins as digits."""

from typing import NamedTuple

import numpy as np
from scipy.special import entr

from peakwise_kernels import Array, Backend

from .first_rows import extent


class Grid(NamedTuple):
    columns: Array
    lows: Array
    highs: Array  # each above its low
    n_bins: int

    @property
    def strides(self) -> Array:
        return self.n_bins ** np.arange(len(self.columns), dtype=np.int64)

    def places(self, backend: Backend, rows: Array) -> Array:
        """Where rows lie, as (the grid's columns, rows): from 0 to `n_bins` if they are inside."""
        xp, lows = backend.xp, backend.asarray(self.lows[:, None])
        spans = backend.asarray((self.highs - self.lows)[:, None])
        places = xp.ascontiguousarray(rows.take(backend.asarray(self.columns), axis=1).T, dtype=np.float64)
        places -= lows
        # The limits keep a far row in a narrow grid from overflowing.
        xp.minimum(xp.maximum(places, -spans, out=places), 2 * spans, out=places)
        places /= spans
        places *= self.n_bins
        return places

    def bins(self, places: Array) -> Array:
        return places.clip(0, self.n_bins - 1).astype(np.int64)

    def keys(self, backend: Backend, places: Array) -> Array:
        return (self.bins(places) * backend.asarray(self.strides[:, None])).sum(axis=0)

    def corners(self, keys: Array, side: float) -> Array:
        """The cells' lowest corners for a `side` of 0, and their highest for 1."""
        digits = keys[:, None] // self.strides % self.n_bins
        return self.lows + (digits + side) / self.n_bins * (self.highs - self.lows)


def choose_grid(backend: Backend, rows: Array, n_columns: int, n_bins: int) -> Grid:
    """Over the rows' range in the columns that vary and whose histograms have the least entropy."""
    lows, highs = extent(backend, rows)
    varied = np.flatnonzero(lows < highs)
    if len(varied) > n_columns:
        whole = Grid(varied, lows[varied], highs[varied], n_bins)
        slots = whole.bins(whole.places(backend, rows)) + backend.xp.arange(len(varied))[:, None] * n_bins
        counts = backend.sum_per_label(slots.ravel(), None, len(varied) * n_bins)
        entropies = entr(np.sort(backend.to_host(counts).reshape(-1, n_bins)) / len(rows)).sum(axis=1)
        varied = np.sort(varied[np.argsort(entropies, kind="stable")[:n_columns]])
    return Grid(varied, lows[varied], highs[varied], n_bins)
