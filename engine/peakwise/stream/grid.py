"""CAStream's grid: equal bins in a few columns. A cell's key has its bins as digits."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import entr

from peakwise_kernels import Array, Backend

from .outliers import extent


class Grid(NamedTuple):
    columns: Array
    lows: Array
    highs: Array  # each above its low
    n_bins: int

    @property
    def strides(self) -> Array:
        return self.n_bins ** np.arange(len(self.columns), dtype=np.int64)

    def places(self, backend: Backend, rows: Array) -> Array:
        """Where rows lie in the grid's columns, from 0 to `n_bins` if they are inside."""
        lows, spans = backend.asarray(self.lows), backend.asarray(self.highs - self.lows)
        # The limits keep a far row in a narrow grid from overflowing.
        offsets = (rows.take(backend.asarray(self.columns), axis=1) - lows).clip(-spans, 2 * spans)
        return offsets / spans * self.n_bins

    def bins(self, places: Array) -> Array:
        return places.clip(0, self.n_bins - 1).astype(np.int64)

    def keys(self, backend: Backend, places: Array) -> Array:
        return (self.bins(places) * backend.asarray(self.strides)).sum(axis=1)

    def digits(self, keys: Array) -> Array:
        return keys[:, None] // self.strides % self.n_bins

    def corners(self, keys: Array, side: float) -> Array:
        """The cells' lowest corners for a `side` of 0, and their highest for 1."""
        return self.lows + (self.digits(keys) + side) / self.n_bins * (self.highs - self.lows)

    def components(self, keys: Array) -> tuple[int, Array]:
        """Of cells with ascending keys, where those that share a face are joined."""
        above = keys[:, None] + self.strides
        found = np.searchsorted(keys, above).clip(max=len(keys) - 1)
        is_link = (keys[found] == above) & (self.digits(keys) < self.n_bins - 1)
        starts = np.append(0, is_link.sum(axis=1).cumsum())
        links = sparse.csr_array((np.ones(starts[-1]), found[is_link], starts), (len(keys), len(keys)))
        return connected_components(links, directed=False)


def choose_grid(backend: Backend, rows: Array, n_columns: int, n_bins: int) -> Grid:
    """Over the rows' range in the columns that vary and whose histograms have the least entropy."""
    lows, highs = extent(backend, rows)
    varied = np.flatnonzero(lows < highs)
    if len(varied) > n_columns:
        whole = Grid(varied, lows[varied], highs[varied], n_bins)
        slots = whole.bins(whole.places(backend, rows)) + backend.xp.arange(len(varied)) * n_bins
        counts = backend.sum_per_label(slots.ravel(), None, len(varied) * n_bins)
        entropies = entr(np.sort(backend.to_host(counts).reshape(-1, n_bins)) / len(rows)).sum(axis=1)
        varied = np.sort(varied[np.argsort(entropies, kind="stable")[:n_columns]])
    return Grid(varied, lows[varied], highs[varied], n_bins)
