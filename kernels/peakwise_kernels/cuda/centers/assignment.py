"""Exact nearest centres. A row is first measured against the centre it had, and the scan starts from there.

Under the filter that distance rules out nearly all other centres. The plain scan finds the second nearest
at no cost, which bounds the others in later rounds, so that most rows need no scan.
"""

from functools import cached_property
from typing import Any

import numpy as np

from ...backend import Array
from ...metric import EUCLIDEAN
from ...rounding import squares_error
from ..filter import (
    Frame,
    Sketch,
    build_filter,
    make_sketch,
    measure_extent,
    ring_bytes,
    scale_for,
    suits_filter,
)
from ..launcher import Launcher
from ..points import LEAF, Points, pack, row_by_row
from ..searches import CudaIndex, Searches

# Guessing takes a second pass of the tensor cores. It pays while the centres' squared moves exceed this
# share of the rows' squared distances, as many centres then come nearer than a row's own.
_FAR_MOVES = 1 / 64
_BOUND_ROUNDING = 1 + 2.0**-40  # covers the float64 steps of the bounds themselves


def guess_centers(launch: Launcher, dtype: Any, rows: Sketch, centers: Sketch, k: int, labels: Array) -> None:
    """Overwrite `labels` with the centres that look nearest in the sketches."""
    arguments, tiling = (rows, len(labels), centers, k, labels), launch.tiling
    launch(
        "guess_centers",
        dtype,
        len(labels),
        *arguments,
        block=tiling.filter_threads,
        shared=ring_bytes(tiling),
    )


class Assigner:
    def __init__(self, searches: Searches, rows: Points, origin: Array) -> None:
        self.searches, self.launch, self.xp, self.rows = searches, searches.launch, searches.xp, rows
        self.origin, self.dtype = origin, rows.panels.dtype
        factor, underflow = squares_error(self.dtype, rows.n_columns)
        self.rounding = factor * _BOUND_ROUNDING, 4 * underflow
        self.labels, self.reduced = (
            self.xp.empty(rows.n_rows, np.int32),
            self.xp.empty(rows.n_rows, self.dtype),
        )
        self.lower: Array | None = None
        self.sketched: tuple[Frame, Sketch] | None = None
        self.centers = np.empty((0, rows.n_columns), self.dtype)

    def assign(self, centers: Array) -> Array:
        """`centers` are on the host, in the rows' type, and must not change afterwards."""
        xp, k = self.xp, len(centers)
        order = xp.arange(k, dtype=np.int32)
        points = pack(xp, xp.asarray(centers), order)
        # One leaf of centres is scanned about as fast as the rows are read.
        is_filtered = k > LEAF and suits_filter(self.launch, points.n_columns)
        if is_new := k != len(self.centers):
            self.labels[:], self.centers = 0, centers
            self.lower = xp.zeros(self.rows.n_rows) if k > LEAF and not is_filtered else None
        differences = np.subtract(centers, self.centers, dtype=np.float64)
        squared_moves, self.centers = np.einsum("ij,ij->i", differences, differences), centers

        prepared, sketch = None, None
        if is_filtered:
            frame, sketch = self._sketch_rows(centers)
            prepared = build_filter(self.launch, points, frame)
            if is_new or squared_moves.mean() > _FAR_MOVES * self._mean_reduced():
                guess_centers(self.launch, self.dtype, sketch, prepared.sketch, k, self.labels)
        open_rows = self._measure_own(prepared.rows if prepared else row_by_row(xp, points), squared_moves)
        queries = self.rows if open_rows is None else self.rows._replace(n_rows=len(open_rows))
        index = CudaIndex("tiles", EUCLIDEAN, order, points, None, prepared)
        self.searches.search(index, "Closest", (self._assignment, open_rows), None, queries, sketch=sketch)
        return self.labels

    @cached_property
    def _extent(self) -> float:
        return measure_extent(self.xp, self.rows, self.xp.asarray(self.origin))

    def _sketch_rows(self, centers: Array) -> tuple[Frame, Sketch]:
        """In a frame that holds the centres too. Means lie among the rows, so one sketch serves a fit."""
        corners = np.stack([centers.min(axis=0), centers.max(axis=0)])
        scale = scale_for(max(self._extent, float(np.abs(corners - self.origin).max())))
        if self.sketched is None or self.sketched[0].scale != scale:
            self.sketched, frame = None, Frame(self.xp.asarray(self.origin), scale)
            self.sketched = frame, make_sketch(self.launch, self.rows, frame)
        return self.sketched

    @property
    def _assignment(self) -> tuple[Any, ...]:
        return self.labels, self.reduced, self.lower, self.rounding

    def _mean_reduced(self) -> float:
        return float(self.reduced.sum(dtype=np.float64)) / self.rows.n_rows

    def _measure_own(self, centers: tuple[Array, int, int], squared_moves: Array) -> Array | None:
        """Returns the rows that bounds leave open, if there are bounds."""
        factor, underflow = self.rounding
        moves = np.sqrt((squared_moves + underflow) * factor)
        farthest = int(moves.argmax())
        largest = farthest, moves[farthest], np.delete(moves, farthest).max(initial=0)
        is_open = None if self.lower is None else self.xp.empty(self.rows.n_rows, np.uint8)
        arguments = self.rows, centers, largest, self._assignment, is_open
        self.launch("measure_own", self.dtype, self.rows.n_rows, *arguments)
        return None if is_open is None else self.xp.flatnonzero(is_open)
