"""`Categories` on the CPU."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ...backend import Array
from ...categories import Codes, Neighborhood, Scoring
from ..machine import LANES
from ..panels import aligned
from . import counts, lookups, matches, neighbors
from .matches import STRIP

if TYPE_CHECKING:
    from ..backend import CpuBackend

_NO_LABELS, _NO_MARKS = np.empty(0, np.int32), np.empty((0, 0), np.uint32)
_CELLS_PER_BLOCK, _CELLS_WORTH_THREADS = 1 << 24, 1 << 19
_NUMBER_STRIP, _LINKED_ROWS = 256, 64


class CpuCategories:
    def __init__(self, backend: "CpuBackend") -> None:
        self.pool = backend.pool

    def tally(self, codes: Codes, labels: Array, n_labels: int, previous: Array | None = None) -> Array:
        found = np.zeros((codes.n_slots, n_labels), np.int32)
        self._by_columns(counts.tally, codes, labels, _NO_LABELS if previous is None else previous, found)
        return found

    def tally_marks(self, codes: Codes, marks: Array, n_labels: int) -> Array:
        found = _zero_panels(codes.n_slots, n_labels, np.int32)
        self._by_columns(counts.tally_marks, codes, marks, lookups.LANE_BITS, found)
        return found.transpose(1, 0, 2).reshape(codes.n_slots, -1)[:, :n_labels]

    def row_sums(self, codes: Codes, values: Array) -> Array:
        sums, values = np.zeros(codes.n_rows), np.ascontiguousarray(values, np.float64)
        self.pool.map(lookups.row_sums, len(sums), *codes, values, sums)
        return sums

    def mark_sums(self, codes: Codes, table: Array, least: float) -> Array:
        marks, panels = (
            np.empty(codes.n_rows, np.uint32),
            _panels(Scoring(table, np.zeros(table.shape[1]), least)),
        )

        def work(start: int, stop: int) -> None:
            lookups.mark_sums(*codes, panels, _room_for_scores(panels), marks, start, stop)

        self._by_rows(work, codes, len(panels.bias) * len(codes.columns))
        return marks

    def best_clusters(
        self, codes: Codes, scoring: Scoring, *, own: Array | None = None, marks: Array | None = None
    ) -> Array:
        labels, panels = np.empty(codes.n_rows, np.int32), _panels(scoring)
        choices = _NO_LABELS if own is None else own, _NO_MARKS if marks is None else marks

        def work(start: int, stop: int) -> None:
            lookups.best_clusters(*codes, panels, *choices, _room_for_scores(panels), labels, start, stop)

        self._by_rows(work, codes, len(panels.bias) * len(codes.columns))
        return labels

    def nearest_modes(self, codes: Codes, modes: Array) -> tuple[Array, Array]:
        found = np.empty(codes.n_rows, np.int32), np.empty(codes.n_rows, np.int32)

        def work(start: int, stop: int) -> None:
            matches.nearest_modes(codes.columns, modes, aligned((STRIP,), modes.dtype), *found, start, stop)

        self._by_rows(work, codes, modes.size)
        return found

    def nearest_prototypes(
        self, codes: Codes, modes: Array, numbers: Array, means: Array, gamma: float
    ) -> tuple[Array, Array]:
        found = np.empty(codes.n_rows, np.int32), np.empty(codes.n_rows)

        def work(start: int, stop: int) -> None:
            scratch = np.empty(_NUMBER_STRIP, modes.dtype), aligned((_NUMBER_STRIP,), np.float64)
            rows = codes.columns, modes, numbers, means, gamma
            matches.nearest_prototypes(*rows, *scratch, *found, start, stop)

        self._by_rows(work, codes, modes.size + means.size)
        return found

    def links(self, codes: Codes, neighborhood: Neighborhood) -> Array:
        n_rows = codes.n_rows
        adjacency, links = (
            np.empty((n_rows, -(-n_rows // 64)), np.int64),
            np.zeros(n_rows * (n_rows - 1) // 2),
        )

        def mark(start: int, stop: int) -> None:
            scratch = np.empty(n_rows, codes.columns.dtype)
            neighbors.mark_neighbors(codes.columns, neighborhood, scratch, adjacency, start, stop)

        def count(start: int, stop: int) -> None:
            neighbors.count_links(adjacency, np.empty_like(adjacency[0]), links, start, stop)

        self.pool.run(mark, n_rows, STRIP, "neighbours")
        self.pool.run(count, n_rows, _LINKED_ROWS, "links")
        return links

    def most_neighbors(
        self, codes: Codes, sizes: Array, neighborhood: Neighborhood, bounds: Array, divisors: Array
    ) -> Array:
        labels, kinds = np.empty(codes.n_rows, np.int32), (*[codes.columns.dtype] * 2, np.int32, np.float64)

        def work(start: int, stop: int) -> None:
            a, b, c, d = (aligned((STRIP,), kind) for kind in kinds)
            clusters = neighborhood, bounds, divisors
            neighbors.most_neighbors(codes.columns, sizes, *clusters, (a, b, c, d), labels, start, stop)

        self._by_rows(work, codes, neighborhood.patterns.size, "labelling")
        return labels

    def _by_rows(
        self, work: Callable[[int, int], None], codes: Codes, cells_per_row: int, stage: str | None = None
    ) -> None:
        n_strips = min(max(_CELLS_PER_BLOCK // (STRIP * max(cells_per_row, 1)), 1), 32)
        self.pool.run(work, codes.n_rows, n_strips * STRIP, stage)

    def _by_columns(self, kernel: Callable[..., None], codes: Codes, *arguments: Array) -> None:
        """Counts are whole, so it does not matter that these blocks follow the number of threads."""
        n_columns, n_cells = len(codes.columns), codes.columns.size
        n_blocks = self.pool.n_threads if n_cells > _CELLS_WORTH_THREADS else 1
        n_blocks *= 1 + n_cells // (16 * _CELLS_PER_BLOCK)
        block = max(-(-n_columns // n_blocks), 1)
        self.pool.run(lambda first, last: kernel(*codes, *arguments, first, last), n_columns, block)


def _zero_panels(n_slots: int, n_labels: int, dtype: Any) -> Array:
    panels = aligned((-(-n_labels // LANES), n_slots, LANES), dtype)
    panels[:] = 0
    return panels


def _panels(scoring: Scoring) -> lookups.Panels:
    n_slots, n_clusters = scoring.table.shape
    table = _zero_panels(n_slots, n_clusters, np.float64)
    for panel, first in zip(table, range(0, n_clusters, LANES), strict=True):
        panel[:, : n_clusters - first] = scoring.table[:, first : first + LANES]
    bias = np.append(scoring.bias, np.full(-n_clusters % LANES, -np.inf))
    return lookups.Panels(table, bias, scoring.floor, scoring.handicap, lookups.LANE_BITS)


def _room_for_scores(panels: lookups.Panels) -> Array:
    return aligned((lookups.ROWS_TOGETHER, len(panels.bias)), np.float64)
