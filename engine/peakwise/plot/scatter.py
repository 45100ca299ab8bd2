"""The rows as points, coloured by cluster."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from scipy.spatial.distance import cdist

from peakwise_kernels import Array

from .axes import add_notes, axes_or_new, counted, name_axes
from .inputs import read_points
from .models import is_model
from .points import MOST_NUMBERED, Limits, draw_markers, draw_points, number_points, with_margin
from .projection import Plane, lay_out
from .sampling import sample_rows

_SURVEYED_ROWS, _COMPARED_ROWS = 100_000, 300
_TAIL = 0.02  # the share of the rows that may lie beyond each side of the frame
# In widths of the other rows: how far all rows may reach, and how far a cluster is followed.
_WIDEST, _FARTHEST_CLUSTER = 5, 25
_SMALLEST_FOLLOWED = 10
_MOST_PINNED = 2000
_NUMBER_SIZE = 0.015  # of the frame


class Frame(NamedTuple):
    x: Limits
    y: Limits
    anchors: Array  # a row amid each of the largest clusters, largest first
    is_wide: Array  # whether that cluster still shows around a number


def clusters(X: Any, labels: Any, ax: Axes | None = None, *, numbered: bool = True) -> Axes:
    """Draw every row in its cluster's colour, and noise (-1) in grey.

    Parameters
    ----------
    X : array, sparse matrix or data frame
        More than two columns are projected on their first two principal components. One column is drawn
        against the row number. Rows that lie very far out are drawn as crosses on the edge.
    labels : integer array of shape (n_rows,), or a model that was fitted on X
        A model brings its columns, its scaling and its metric. Categories and precomputed distances need one.
    ax : Axes, optional
    numbered : bool
        Write the numbers of the largest clusters on them.
    """
    plane = lay_out(read_points(X, labels if is_model(labels) else None), labels)
    return draw_plane(axes_or_new(ax), plane, find_frame(plane), numbered=numbered)


def draw_plane(ax: Axes, plane: Plane, frame: Frame, *, numbered: bool = True) -> Axes:
    x, y, labels, notes = plane.x.clip(*frame.x), plane.y.clip(*frame.y), plane.labels, list(plane.notes)
    ax.set(xlim=frame.x, ylim=frame.y)
    if len(far := np.flatnonzero((x != plane.x) | (y != plane.y))):
        draw_points(ax, *(np.delete(each, far) for each in (x, y, labels)))
        shown = far[sample_rows(len(far), _MOST_PINNED)]
        draw_markers(ax, x[shown], y[shown], labels[shown], marker="x", s=16, linewidths=1, clip_on=False)
        notes.append(f"{counted(len(far), 'row')} beyond the edge, shown there by crosses")
    else:
        draw_points(ax, x, y, labels)
    if numbered:
        # Among very many clusters, a number beside a small one would seem to name any.
        is_named = frame.is_wide | (len(frame.anchors) <= MOST_NUMBERED)
        rows = frame.anchors[is_named]
        number_points(ax, x[rows], y[rows], labels[rows], frame.is_wide[is_named])
    name_axes(ax, *plane.names)
    add_notes(ax, notes)
    return ax


def find_frame(plane: Plane) -> Frame:
    anchors, sizes, spreads = _find_anchors(plane)
    followed = anchors[sizes >= _SMALLEST_FOLLOWED]
    x, y = _find_limits(plane.x, followed), _find_limits(plane.y, followed)
    is_wide = (spreads > _NUMBER_SIZE * np.ptp([x, y], axis=1)).any(axis=1) & (sizes >= _SMALLEST_FOLLOWED)
    return Frame(x, y, anchors, is_wide)


def _find_anchors(plane: Plane) -> tuple[Array, Array, Array]:
    """A row in the thick of each cluster (its middle may be empty), its size, and its spread."""
    present, sizes = np.unique(plane.labels[plane.labels >= 0], return_counts=True)
    largest = np.argsort(-sizes, kind="stable")[: MOST_NUMBERED + 1]
    anchors, spreads = [], []
    for label in present[largest]:
        rows = np.flatnonzero(plane.labels == label)
        rows = rows[:: 1 + len(rows) // _COMPARED_ROWS]
        places = np.column_stack([plane.x[rows], plane.y[rows]])
        spreads.append(spread := np.median(np.abs(places - np.median(places, axis=0)), axis=0))
        places /= np.where(spread > 0, spread, 1)
        anchors.append(rows[np.quantile(cdist(places, places), 0.25, axis=1).argmin()])
    return np.array(anchors, np.intp), sizes[largest], np.reshape(spreads, (-1, 2))


def _find_limits(values: Array, anchors: Array) -> Limits:
    """All the values, unless a few far ones would squeeze the others into a corner."""
    ordered = np.sort(values[sample_rows(len(values), _SURVEYED_ROWS)])
    n_tail = int(np.ceil(_TAIL * len(ordered))) if len(ordered) >= 10 else 0
    low, high = ordered[n_tail], ordered[-1 - n_tail]
    clusters = values[anchors]
    near = clusters[np.abs(clusters - low) <= _FARTHEST_CLUSTER * (high - low)]
    low, high = near.min(initial=low), near.max(initial=high)
    if 0 < _WIDEST * (width := high - low) < np.ptp(values):
        values = values[(values >= low - width / 2) & (values <= high + width / 2)]
    return with_margin(float(values.min()), float(values.max()))
