"""Density on the nodes of a grid. Only nodes of cells that hold a row are stored."""

from collections.abc import Iterator

import numpy as np

from peakwise_kernels import Array

from ...labelling import NOISE
from ..rows import Rows

MAX_GRID_COLUMNS = 6


class Grid:
    """So many cells along each column. A row shares a weight of 1 among its cell's corners, by nearness."""

    def __init__(self, rows: Rows, n_cells: int) -> None:
        xp, n_columns = rows.xp, rows.points.shape[1]
        if n_columns > MAX_GRID_COLUMNS:
            raise ValueError(f"A grid takes at most {MAX_GRID_COLUMNS} columns, but X has {n_columns}.")
        # A spare node at the end of each line keeps its last from seeming to touch the next line's first.
        if (n_cells + 2) ** n_columns >= 2**63:
            raise ValueError(f"{n_cells:,} cells along each of {n_columns} columns are too many to number.")
        self._rows, self._strides = rows, [(n_cells + 2) ** column for column in range(n_columns)]
        self._within, self.sides, cells = [], [], xp.zeros(len(rows), np.int64)
        for column, stride in enumerate(self._strides):
            values = rows.points[:, column].astype(np.float64)
            extent = float(values.max() - values.min())
            values = (values - values.min()) / (extent or 1) * n_cells
            whole = xp.minimum(values.astype(np.int64), n_cells - 1)
            cells += whole * stride
            self._within.append(values - whole)
            self.sides.append(extent / n_cells)
        self._cells = self._nodes = xp.unique(cells)
        self._cell_of = xp.searchsorted(self._cells, cells)
        for stride in self._strides:
            rows.backend.require_memory(64 * len(self._nodes), "Ask for fewer cells.")
            self._nodes = xp.unique(xp.concatenate([self._nodes, self._nodes + stride]))
        self.density = xp.zeros(len(self._nodes))  # per node
        for nodes, weights in self._corners():
            self.density[nodes] += rows.backend.sum_per_label(self._cell_of, weights, len(nodes))

    def components(self, is_kept: Array) -> Array:
        """Per node, a number that kept nodes share if steps along the axes join them; -1 for the others."""
        backend, xp = self._rows.backend, self._rows.xp
        numbers, kept = xp.arange(len(is_kept), dtype=np.int32), xp.flatnonzero(is_kept).astype(np.int32)
        parents, keys = xp.where(is_kept, numbers, NOISE), self._nodes.take(kept)
        for stride in self._strides:
            following = xp.minimum(xp.searchsorted(keys, keys + stride), len(keys) - 1)
            touches = keys.take(following) == keys + stride
            backend.merge_sets(parents, numbers, kept[touches], kept.take(following[touches]))
        return backend.find_roots(parents)

    def read(self, groups: Array) -> tuple[Array, Array]:
        """Per row, the group of the corner that it gave most weight among those in one, and its density."""
        xp, n_rows = self._rows.xp, len(self._rows)
        found, heaviest, density = xp.full(n_rows, NOISE, np.int32), xp.full(n_rows, -1.0), xp.zeros(n_rows)
        for nodes, weights in self._corners():
            group = groups.take(nodes).take(self._cell_of)
            is_better = (group != NOISE) & (weights > heaviest)
            found, heaviest = xp.where(is_better, group, found), xp.where(is_better, weights, heaviest)
            density += weights * self.density.take(nodes).take(self._cell_of)
        return found, density

    def _corners(
        self, column: int = 0, offset: int = 0, weights: Array = 1.0
    ) -> Iterator[tuple[Array, Array]]:
        """For each corner: its node for each cell, and its weight for each row."""
        if column == len(self._strides):
            yield self._rows.xp.searchsorted(self._nodes, self._cells + offset), weights
        else:
            yield from self._corners(column + 1, offset, weights * (1 - self._within[column]))
            yield from self._corners(
                column + 1, offset + self._strides[column], weights * self._within[column]
            )
