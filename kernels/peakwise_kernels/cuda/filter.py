"""Prepares the tensor-core filter: float16 sketches, and the constants of the bound in docs/gpu.md."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..backend import Array
from ..rounding import squares_error
from .catalog import Tiling
from .launcher import Launcher
from .points import LEAF, Points, central_point, row_by_row, unpack

# In fewer columns the kd-tree prunes well; in more, the bound's proof no longer holds.
FILTERED_COLUMNS = range(17, 2**16 + 1)
# The most that one instruction is assumed to be off by, relative to the sum of its terms' magnitudes.
INSTRUCTION_ERROR = 2.0**-18

_STEP = 16
_WORDS_PER_STEP = LEAF * _STEP // 2
_REACH_SLACK = 2.0**-10


class Sketch(NamedTuple):
    fragments: Array
    floors: Array
    n_steps: int


class Frame(NamedTuple):
    """Moves rows to where float16 holds them best."""

    center: Array
    scale: float


class Filter(NamedTuple):
    frame: Frame
    sketch: Sketch
    rows: tuple[Array, int, int]  # for the exact distances


def suits_filter(launch: Launcher, n_columns: int) -> bool:
    return n_columns in FILTERED_COLUMNS and launch.can_run("filter")


def build_filter(launch: Launcher, points: Points, frame: Frame | None = None) -> Filter:
    frame = frame or _choose_frame(launch.xp, points)
    return Filter(frame, make_sketch(launch, points, frame), row_by_row(launch.xp, points))


def make_sketch(launch: Launcher, points: Points, frame: Frame) -> Sketch:
    xp, n_leaves, per_stage = launch.xp, len(points.panels), launch.tiling.steps
    n_steps = -(-points.n_columns // (_STEP * per_stage)) * per_stage
    fragments = xp.empty((n_leaves, n_steps, _WORDS_PER_STEP), np.uint32)
    sketch = Sketch(fragments, xp.empty(n_leaves * LEAF, np.float32), n_steps)
    slack = _arithmetic_slack(n_steps)
    factors = (1 - 2 * slack) / 2, (1 + slack) * (1 + 1 / _REACH_SLACK)
    launch("make_sketch", points.panels.dtype, n_leaves * LEAF, points, *frame, *factors, sketch)
    return sketch


def filter_arguments(
    launch: Launcher, prepared: Filter, rows: Points, queries: Points, query_sketch: Sketch | None
) -> tuple[tuple[Any, ...], ...]:
    """What `scan_filtered` takes after the batch. A `query_sketch` must be in the filter's frame."""
    frame, sketch, exact = prepared
    rounding, underflow = squares_error(rows.panels.dtype, rows.n_columns)
    factor = frame.scale**2 * rounding * (1 + _REACH_SLACK) * (1 + _arithmetic_slack(sketch.n_steps)) / 2
    query_sketch = query_sketch or (sketch if queries is rows else make_sketch(launch, queries, frame))
    return exact, sketch, query_sketch, (factor, underflow)


def ring_bytes(tiling: Tiling) -> int:
    return tiling.stages * tiling.leaves * 4 * (tiling.steps * _WORDS_PER_STEP + LEAF)


def _arithmetic_slack(n_steps: int) -> float:
    """Twice the relative error of a score: of its instructions, and of the float32 steps before them."""
    return 2 * (n_steps + 1) * INSTRUCTION_ERROR


def measure_extent(xp: Any, points: Points, center: Array) -> float:
    """The farthest that any value lies from the centre's."""
    lows, highs = points.panels.min(axis=2).min(axis=0), points.panels.max(axis=2).max(axis=0)
    return float(xp.maximum(highs - center, center - lows).max())


def scale_for(extent: float) -> float:
    # A power of two scales exactly, and its square must stay finite.
    return float(2.0 ** min(15 - math.frexp(extent)[1], 400))


def _choose_frame(xp: Any, points: Points) -> Frame:
    center = central_point(xp, points.n_rows, partial(unpack, points))
    return Frame(center, scale_for(measure_extent(xp, points, center)))
