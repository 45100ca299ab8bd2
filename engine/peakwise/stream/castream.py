"""The CAStream estimator."""

import numpy as np

from peakwise_kernels import Array, Backend, Progress
from peakwise_kernels.cpu.memberships.faces import join_cells

from ..labelling import NOISE
from ..saving.checks import State, checked_array, require
from ..validation import check_count, check_positive, check_switch
from .base import StreamEstimator
from .first_rows import extent
from .grid import Grid, choose_grid
from .numbering import inherit_numbers

_LEAST_DENSE = 2  # rows: a single one makes no cluster
_FORGOTTEN = 0.1  # of the count at which a cell is dense
_MOST_OUTSIDE = 0.25  # of a chunk's rows, before the grid is laid anew
_NO_KEY = np.iinfo(np.int64).max
_GRID_ROWS = 100  # fewer say too little about the ranges, so the grid is laid anew with each chunk


class CAStream(StreamEstimator):
    """Connected dense cells of a fading grid in a few columns, after the outline of CAStream (Zhou et al.).

    Parameters
    ----------
    n_bins : int
        The equal bins into which each column's range is cut.
    n_dimensions : int
        How many columns the grid has: those whose bins have the least entropy in the first chunk.
    support : float
        A cell is dense if it holds this share of the faded count of all rows, and at least 2.
    decay : float
        Counts fade by 2^-decay with each chunk.
    chunk_size : int
        The rows in a chunk. `partial_fit` takes whatever it is given as one.
    regrid : bool
        Whether the grid follows rows that leave it. With False it stays, and they count in its outer cells.
    device, n_jobs, progress
        Where to compute; on how many CPU threads; True for a bar, or a function of (stage, done, total).

    Attributes
    ----------
    labels_
        The cluster of the cell of each of the last call's rows, or -1.
    cluster_numbers_
        The labels of the clusters that are alive. A cluster takes the number of the one with which it shares
        most dense cells, and no number is given twice.
    appeared_, vanished_
        The numbers that the last chunk added and ended.
    columns_, cell_centers_, cell_labels_, cell_weights_
        The grid's columns, and a snapshot of the cells in them that are remembered.
    n_clusters_, n_rows_seen_, device_
    """

    def __init__(
        self,
        *,
        n_bins: int = 10,
        n_dimensions: int = 4,
        support: float = 0.002,
        decay: float = 0.125,
        chunk_size: int = 1980,
        regrid: bool = True,
        device: str = "auto",
        n_jobs: int | None = None,
        progress: bool | Progress = False,
    ) -> None:
        self.n_bins = n_bins
        self.n_dimensions = n_dimensions
        self.support = support
        self.decay = decay
        self.chunk_size = chunk_size
        self.regrid = regrid
        self.device = device
        self.n_jobs = n_jobs
        self.progress = progress

    @property
    def cell_centers_(self) -> Array:
        return self._grid.corners(self._keys, 0.5)

    @property
    def _grid(self) -> Grid:
        return Grid(self.columns_, self._lows, self._highs, self._n_bins)

    def _check_options(self) -> None:
        super()._check_options()
        check_count("n_bins", self.n_bins, optional=False)
        check_count("n_dimensions", self.n_dimensions, optional=False)
        check_positive("support", self.support)
        check_switch("regrid", self.regrid)
        if self.support > 1:
            raise ValueError(f"support is a share of the rows, so it cannot be {self.support!r}.")

    def _begin(self, n_columns: int) -> None:
        if min(self.n_dimensions, n_columns) * np.log2(float(self.n_bins)) > 62 or self.n_bins > 1 << 16:
            raise ValueError(
                "The grid can have 65,536 bins a column and 2^62 cells. Lower n_bins or n_dimensions."
            )
        super()._begin(n_columns)
        self._early_rows = np.empty((0, n_columns))
        self.cluster_numbers_ = self.appeared_ = self.vanished_ = np.empty(0, np.int64)
        self._n_numbers = 0
        self._lay(Grid(np.empty(0, np.int64), np.empty(0), np.empty(0), int(self.n_bins)))
        self._forget()

    def _restore(self, state: State) -> None:
        if "n_rows_seen_" in state:
            last = state["n_features_in_"] - 1
            n_columns = len(checked_array(state, "columns_", np.int64, (None,), within=(0, last)))
            for name in ("_lows", "_highs"):
                checked_array(state, name, np.float64, (n_columns,))
            require((state["_lows"] < state["_highs"]).all(), "_lows are not below _highs")
            check_count("_n_bins", state["_n_bins"], optional=False)
            checked_array(state, "_early_rows", np.float64, (None, last + 1))
            checked_array(state, "cluster_numbers_", np.int64, (state["n_clusters_"],))
            n_cells = len(checked_array(state, "_keys", np.int64, (None,)))
            checked_array(state, "cell_labels_", np.int64, (n_cells,))
            checked_array(state, "cell_weights_", np.float64, (n_cells,))
        super()._restore(state)

    def _lay(self, grid: Grid) -> None:
        self.columns_, self._lows, self._highs, self._n_bins = grid

    def _forget(self) -> None:
        self._keys = self.cell_labels_ = np.empty(0, np.int64)
        self.cell_weights_, self._total = np.empty(0), 0.0

    def _fade(self, fading: float) -> None:
        self.cell_weights_, self._total = self.cell_weights_ * fading, self._total * fading

    def _learn(self, backend: Backend, rows: Array, fading: float) -> Array:
        self._fade(fading)
        n_rows = len(rows)
        if self.n_rows_seen_ < _GRID_ROWS:
            rows = backend.xp.concatenate([backend.asarray(self._early_rows), rows])
            self._early_rows = backend.to_host(rows[: len(rows) * (len(rows) < _GRID_ROWS)]).copy()
            self._replace_grid(choose_grid(backend, rows, self.n_dimensions, self._n_bins))
            self._fade(0)  # those rows are counted again
        elif self.regrid and len(self.columns_) < min(self.n_dimensions, rows.shape[1]):
            grid = choose_grid(backend, rows, self.n_dimensions, self._n_bins)
            if len(grid.columns) > len(self.columns_):  # more columns vary than before
                self._replace_grid(grid)
        places = self._grid.places(backend, rows)
        is_outside = ((places < 0) | (places > self._n_bins)).any(axis=0)
        if self.regrid and int(is_outside.sum()) > _MOST_OUTSIDE * len(rows):
            self._replace_grid(self._wider_grid(backend, rows))
            places = self._grid.places(backend, rows)
        keys = self._grid.keys(backend, places)
        cells, counts = map(backend.to_host, backend.xp.unique(keys, return_counts=True))
        self._total += len(rows)
        known = self._keys, self.cell_weights_, self.cell_labels_
        self._count(
            *map(np.concatenate, zip(known, (cells, counts, np.full(len(cells), NOISE)), strict=True))
        )
        self._connect()
        return self._labels_of(backend, keys[-n_rows:])

    def _wider_grid(self, backend: Backend, rows: Array) -> Grid:
        """One that holds the rows and the clusters."""
        grid, dense = self._grid, self._keys[self.cell_labels_ != NOISE]
        lows, highs = extent(backend, rows.take(backend.asarray(grid.columns), axis=1))
        lows = np.vstack([lows, grid.corners(dense, 0)]).min(axis=0)
        highs = np.vstack([highs, grid.corners(dense, 1)]).max(axis=0)
        is_flat = lows == highs
        lows, highs = (
            np.where(is_flat, np.minimum(lows, grid.lows), lows),
            np.where(is_flat, np.maximum(highs, grid.highs), highs),
        )
        return grid._replace(lows=lows, highs=highs)

    def _replace_grid(self, grid: Grid) -> None:
        """In the same columns, a cell goes to the one that holds its centre. The heaviest keeps its label."""
        is_alike, centers = np.array_equal(grid.columns, self.columns_), self.cell_centers_
        self._lay(grid)
        if not is_alike:
            self._forget()
            return
        places = (centers - grid.lows) / (grid.highs - grid.lows) * grid.n_bins
        order = np.lexsort((-self.cell_weights_, self.cell_labels_ == NOISE))
        self._count(
            grid.bins(places[order]) @ grid.strides, self.cell_weights_[order], self.cell_labels_[order]
        )

    def _count(self, keys: Array, weights: Array, labels: Array) -> None:
        """Make these the cells. Those with one key add up their weights, and keep the first label."""
        order = keys.argsort(kind="stable")
        keys, is_first = keys[order], np.ones(len(keys), bool)
        is_first[1:] = keys[1:] != keys[:-1]
        firsts = np.flatnonzero(is_first)
        self._keys, self.cell_labels_ = keys[firsts], labels[order[firsts]]
        self.cell_weights_ = np.add.reduceat(weights[order], firsts)

    def _connect(self) -> None:
        kept = np.flatnonzero(self.cell_weights_ >= _FORGOTTEN * self.support * self._total)
        self._keys, self.cell_weights_ = self._keys[kept], self.cell_weights_[kept]
        dense = np.flatnonzero(self.cell_weights_ >= max(self.support * self._total, _LEAST_DENSE))
        n_groups, groups = join_cells(self._keys[dense], self._n_bins, len(self.columns_))
        numbers = inherit_numbers(groups, self.cell_labels_[kept[dense]], self.cell_weights_[dense], n_groups)
        self.appeared_ = self._n_numbers + np.arange(np.count_nonzero(numbers == NOISE))
        numbers[numbers == NOISE] = self.appeared_
        self.vanished_ = np.array(sorted({*self.cluster_numbers_.tolist()} - {*numbers.tolist()}), np.int64)
        self.cell_labels_ = np.full(len(self._keys), NOISE, np.int64)
        self.cell_labels_[dense] = numbers[groups]
        self.cluster_numbers_, self.n_clusters_ = np.sort(numbers), int(n_groups)
        self._n_numbers += len(self.appeared_)

    def _predict(self, backend: Backend, rows: Array) -> Array:
        return self._labels_of(backend, self._grid.keys(backend, self._grid.places(backend, rows)))

    def _labels_of(self, backend: Backend, keys: Array) -> Array:
        # One more cell, beyond all others, gives every search a place to end.
        dense = np.flatnonzero(self.cell_labels_ != NOISE)
        known = backend.asarray(np.append(self._keys[dense], _NO_KEY))
        labels = backend.asarray(np.append(self.cell_labels_[dense], NOISE))
        found = backend.xp.searchsorted(known, keys)
        return backend.xp.where(known.take(found) == keys, labels.take(found), NOISE)
