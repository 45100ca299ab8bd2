"""Stores each cell's rows twice: as they are, and as panels of bytes for the filter."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ...backend import Array, Cells, Route
from ...metric import Metric
from ..jit import inlined, kernel
from ..machine import LANES
from ..panels import aligned, read_only
from ..pool import Pool
from ..products import LARGEST_UNSIGNED_BYTE
from ..vectors import peek, poke
from .residuals import BYTES_PER_WORD, SPLIT, round_residual

PANEL = 2 * LANES  # rows
# The instruction multiplies unsigned bytes by signed ones, so a query's are shifted up.
QUERY_SHIFT = (LARGEST_UNSIGNED_BYTE + 1) // 2
_VALUES_PER_BLOCK = 1 << 20


class Stored(NamedTuple):
    rows: Array  # by position, padded with zeros to whole vectors
    centers: Array  # padded likewise
    starts: Array
    first_panels: Array  # per cell
    panels: Array  # (panels, words, PANEL); the rest have one value for each row of a panel
    steps: Array
    floors: Array  # the row's terms of the bound
    unshifts: Array  # takes the query's shift out of a product again


@dataclass(frozen=True)
class CellIndex:
    route: Route
    metric: Metric
    order: Array
    n_columns: int
    stored: Stored

    def __reduce__(self) -> tuple[Any, ...]:
        """Padding and panels suit one kind of CPU, so the one that loads a pickle makes its own."""
        rows, centers = (values[:, : self.n_columns] for values in self.stored[:2])
        return _restore, (rows, Cells(self.order, self.stored.starts, centers), self.metric)


def _restore(rows: Array, cells: Cells, metric: Metric) -> CellIndex:
    in_place = cells._replace(order=np.arange(len(rows), dtype=np.int32))
    return replace(index_cells(np.ascontiguousarray(rows), in_place, metric, Pool(1)), order=cells.order)


def pad_columns(X: Array) -> Array:
    rows = aligned((len(X), -(-X.shape[1] // LANES) * LANES), X.dtype)
    rows[:, : X.shape[1]], rows[:, X.shape[1] :] = X, 0
    return rows


def index_cells(X: Array, cells: Cells, metric: Metric, pool: Pool) -> CellIndex:
    centers = pad_columns(cells.centers.astype(X.dtype))
    first_panels = np.append(0, np.cumsum(-(-np.diff(cells.starts) // PANEL)))
    n_panels, width = int(first_panels[-1]), centers.shape[1]
    stored = Stored(
        aligned((len(X), width), X.dtype),
        centers,
        cells.starts.astype(np.int64),
        first_panels,
        aligned((n_panels, width // BYTES_PER_WORD, PANEL), np.int32),
        *(aligned((n_panels, PANEL), dtype) for dtype in (X.dtype, X.dtype, np.int32)),
    )
    # Spare rows of a panel are read, though never used.
    for values in stored[4:]:
        values[first_panels[1:][np.diff(first_panels) > 0] - 1] = 0

    def store_rows(start: int, stop: int) -> None:
        words = np.empty(width // BYTES_PER_WORD, np.int32)
        cell = int(np.searchsorted(stored.starts, start, side="right")) - 1
        _store_rows(read_only(X), cells.order, stored, words, words.view(np.int8), cell, start, stop)

    pool.run(store_rows, len(X), 1 + _VALUES_PER_BLOCK // width, "index")
    return CellIndex("approximate", metric, cells.order, X.shape[1], stored)


@inlined
def _round_row(stored: Stored, position: int, cell: int, words: Array, small: Array) -> None:
    step, norm, error = round_residual(stored.rows, position, stored.centers, cell, 127, 0, words, 0)
    slot = stored.first_panels[cell] * PANEL + position - stored.starts[cell]
    first, total = slot // PANEL * PANEL * len(words) + slot % PANEL, 0
    for word in range(len(words)):
        poke(stored.panels, first + word * PANEL, peek(words, word))
    for column in range(len(small)):
        total += peek(small, column)
    poke(stored.steps, slot, step)
    poke(stored.floors, slot, norm - (1 + 1 / SPLIT) * error * error)
    poke(stored.unshifts, slot, -QUERY_SHIFT * total)


@kernel
def _store_rows(
    X: Array, order: Array, stored: Stored, words: Array, small: Array, cell: int, start: int, stop: int
) -> None:
    n_columns, width, n_cells = X.shape[1], stored.rows.shape[1], len(stored.centers)
    for position in range(start, stop):
        source = order[position] * n_columns
        for column in range(n_columns):
            poke(stored.rows, position * width + column, peek(X, source + column))
        for column in range(n_columns, width):
            poke(stored.rows, position * width + column, 0)
        while cell < n_cells and position >= stored.starts[cell + 1]:
            cell += 1
        if cell < n_cells:
            _round_row(stored, position, cell, words, small)
