"""Lets CW-Stream's centres jump to where the rows now are.

Under their full weight the old centres would pin any stale solution. So a chunk is clustered once more with a
light past and with spare centres in the rows that fit badly. Then the cheapest pairs merge until the count is
right again. A centre restarts only if that moves it by much more than chance would.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from peakwise_kernels import Array, Backend
from peakwise_kernels.cpu.memberships.spares import Prices, merge_cheapest
from peakwise_kernels.draws import draw_by_potential

from .chunks import Chunk, Past, with_past
from .numbering import match_centers
from .outliers import without
from .rounds import settle

# By chance, rows times the squared offset of their mean is about one row's squared distance to its centre.
SIGNIFICANT = 10
_PAST_SHARE = 0.05  # all older rows together weigh this much of the chunk
_SPARES, _ROUNDS, _TOLERANCE = 12, 4, 1e-3
# A spare starts this far from a centre towards a row. In many columns it would win no other row from there.
_REACH = 0.25
_FEWEST_ROWS = 2.5  # fewer are outliers, not a cluster
# A spare must gain so many times what the merge that pays for it costs: if it only halves a ball, if it lies
# near another centre, and if it lies apart.
_RELUCTANCES = 150.0, 2.5, 1.2
# In squared distances of a row to its centre. The halves of one uniform cluster are up to 12 apart.
_APART = 13
_FINER = 0.25  # of the closest old pair's squared distance: a spare that is nearer to a centre must lie apart


class Scatter(NamedTuple):
    """A row's usual squared distance to its centre."""

    recent: float
    least: float  # however tight the rows are now. Else a burst of near copies would draw in every centre


def restart(
    backend: Backend, chunk: Chunk, m: float, usual: Scatter, counts: range, turn: int
) -> Past | None:
    """A better past to go on from, or None.

    There are at least the first of `counts` clusters if the rows allow it, and more only where they lie
    apart. `turn` varies the draws.
    """
    scatter, past, rows = usual.recent, chunk.past, without(backend, chunk.rows, chunk.outliers.lone)
    share = min(_PAST_SHARE * len(rows) / max(past.weights.sum(), 1), 1)
    blend = with_past(backend, rows, Past(past.centers, past.weights * share), m, _TOLERANCE)
    spares = _draw_spares(backend, chunk, scatter, turn)
    first = blend.step(np.concatenate([past.centers, spares]))
    centers, step, _ = settle(blend, first, _ROUNDS, _TOLERANCE, least_gain=_TOLERANCE)
    # The scatter so far may be that of a bad solution.
    if len(rows) > 2 * len(centers):
        scatter = min(scatter, step.inertia / (len(rows) - len(centers)))
    scatter = max(scatter, usual.least)
    is_spare = np.arange(len(centers)) >= len(past.centers)
    fewest = min(_FEWEST_ROWS, len(rows) / 2)
    kept = ~is_spare | (step.weights >= fewest)
    if not kept.all():  # several spares may have shared out the rows of one small cluster that lies apart
        is_near = cdist(centers[~kept], centers, "sqeuclidean") <= _APART * scatter
        kept[~kept] = (is_near @ step.weights >= fewest) & ~is_near[:, kept].any(axis=1)
    counts = range(max(counts.start, len(past.centers)), counts.stop)
    # An old centre that stands for less than a row is free to go, however far from the others it is.
    weights = step.weights.copy()
    weights[: len(past.centers)] *= past.weights * (1 - share) + weights[: len(past.centers)] >= 1
    prices = _prices(centers[~is_spare], float(scatter))
    centers, weights = merge_cheapest(centers[kept], weights[kept], is_spare[kept], prices, counts)

    order = match_centers(past.centers, centers)
    centers, weights, n_old = centers[order].astype(rows.dtype), weights[order], len(past.centers)
    moves = np.square(centers[:n_old] - past.centers, dtype=np.float64).sum(axis=1)
    stays = np.flatnonzero(weights[:n_old] * moves <= SIGNIFICANT * scatter)
    if len(stays) == len(centers):
        return None
    centers[stays] = past.centers[stays]
    return Past(centers, np.bincount(_heirs(past.centers, centers), past.weights, len(centers)))


def jumps(before: Array, after: Array, scatter: float) -> Array:
    """The centres that are new, have moved far, or have left their old place to another."""
    moves = np.square(after[: len(before)] - before, dtype=np.float64).sum(axis=1)
    has_jumped = (moves > _APART * scatter) | (
        (moves > 0) & (_heirs(before, after) != np.arange(len(before)))
    )
    return np.append(np.flatnonzero(has_jumped), np.arange(len(before), len(after)))


def _heirs(before: Array, after: Array) -> Array:
    return cdist(before, after).argmin(axis=1)


def _draw_spares(backend: Backend, chunk: Chunk, scatter: float, turn: int) -> Array:
    """Rows are drawn by their squared distance, and the more from a cluster whose mean has shifted."""
    rows, past, labels, shifts = chunk.rows, chunk.past, chunk.labels, chunk.pulls + scatter
    odds = backend.asarray(shifts / (shifts.max() or 1) + 1e-12)
    potentials = chunk.costs * odds.take(labels)
    if len(chunk.outliers.lone):
        potentials[backend.asarray(chunk.outliers.lone)] = 0
    if not (total := float(potentials.sum())):
        return past.centers[:0]
    golden_step = (turn * 0.6180339887498949) % 1
    uniforms = backend.asarray((np.arange(_SPARES) + golden_step) / _SPARES)
    drawn = backend.xp.unique(draw_by_potential(backend.xp, potentials, total, uniforms))
    nearest = past.centers[backend.to_host(labels[drawn])]
    return nearest + _REACH * (backend.to_host(rows[drawn]) - nearest)


def _prices(old_centers: Array, scatter: float) -> Prices:
    apart = _APART * scatter
    squares = cdist(old_centers, old_centers, "sqeuclidean")  # pdist takes longer to call
    np.fill_diagonal(squares, np.inf)
    finest = min(_FINER * float(squares.min()), apart)
    return Prices(SIGNIFICANT * scatter, finest, apart / old_centers.shape[1], apart, _RELUCTANCES)
