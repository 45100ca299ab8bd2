"""Lays rows of any kind out on a plane."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from peakwise_kernels import Array

from .axes import counted
from .inputs import Points
from .sampling import describe_sample, sample_rows

_MOST_ROWS, _MOST_PROJECTED_VALUES = 5e6, 2e8
_MOST_FITTED_ROWS, _MOST_FITTED_VALUES = 20_000, 4e6
_VALUES_PER_BLOCK = 1 << 17
_N_LANDMARKS, _FARTHEST_LANDMARK = 300, 10
_TRIAL_AXES, _ROUNDS = 12, 6


class Plane(NamedTuple):
    x: Array
    y: Array
    labels: Array
    rows: Array  # which of the input's rows these are
    names: Sequence[str]  # of both axes
    notes: Sequence[str]
    aspect: float | None = None  # the length of a step in y over one in x, where they have one unit


def has_plane(points: Points) -> bool:
    return not (points.metric == "precomputed" and sparse.issparse(points.X))


def lay_out(points: Points, labels: Any) -> Plane:
    if not has_plane(points):
        raise ValueError("A sparse graph lacks most distances, so its rows cannot be drawn.")
    labels, (n_rows, n_columns) = points.labels_of(labels), points.X.shape
    is_too_wide = points.X.size > _MOST_PROJECTED_VALUES and points.metric != "precomputed"
    kept = sample_rows(n_rows, _MOST_PROJECTED_VALUES / 4 / n_columns if is_too_wide else _MOST_ROWS)
    X = points.X if points.unscaled is None or n_columns > 2 else points.unscaled
    if len(kept) < n_rows:
        X, labels = X[kept], labels[kept]
    rows = kept if points.rows is None else points.rows[kept]
    notes = [*describe_sample(len(rows), points.n_rows or n_rows), *points.notes]
    aspect: float | None = 1.0
    if points.metric == "precomputed":
        x, y = _scale_by_landmarks(X).T
        names = ["principal coordinate 1", "principal coordinate 2"]
    elif n_columns > 2:
        plane, shares = _principal_plane(normalize(X) if points.metric == "cosine" else X)
        x, y = plane.T
        names = [f"component {axis + 1} ({shares[axis]:.0%} of variance)" for axis in range(2)]
        notes.append(f"{n_columns:,} columns, on their principal components")
    else:
        x, y, names, aspect = _as_they_are(_dense(X), rows, points)
    if not (is_finite := np.isfinite(x) & np.isfinite(y)).all():
        if not is_finite.any():
            raise ValueError("Every row of X holds NaN or infinity.")
        notes.append(f"without {counted(int((~is_finite).sum()), 'row')} with NaN or infinity")
        x, y, labels, rows = (each[is_finite] for each in (x, y, labels, rows))
    return Plane(x, y, labels, rows, names, notes, aspect)


def _dense(X: Any) -> Array:
    return X.toarray() if hasattr(X, "toarray") else X


def _as_they_are(X: Array, rows: Array, points: Points) -> tuple[Array, Array, list[str], float | None]:
    x, *more = np.ascontiguousarray(X.T, np.float64)
    names = list(points.names or ["x0", "x1"])
    if not more:
        return x, rows.astype(np.float64), [names[0], "row"], None
    if points.metric == "haversine":
        turn = 360 if (points.metric_params or {}).get("degrees") else 2 * np.pi
        # Places on both sides of the date line are drawn together.
        east = min(more[0], more[0] % turn, key=lambda each: bool(np.ptp(each) > turn / 2))
        names = list(points.names or ["latitude", "longitude"])
        return east, x, names[::-1], 1 / max(np.cos(np.median(x) / turn * 2 * np.pi), 0.1)
    return x, more[0], names, 1.0 if points.unscaled is None else None


def _scale_by_landmarks(distances: Array) -> Array:
    """Classical scaling of a few rows, among which the others are placed (de Silva and Tenenbaum, 2004)."""
    marks = sample_rows(len(distances), _N_LANDMARKS)
    # One far row would take an axis for itself.
    remoteness = np.quantile(distances[np.ix_(marks, marks)], 0.75, axis=1, method="lower")
    marks = marks[remoteness <= _FARTHEST_LANDMARK * (np.median(remoteness) or np.inf)]
    squares = distances[:, marks].astype(np.float64) ** 2
    squares = np.nan_to_num(squares, posinf=4 * squares[np.isfinite(squares)].max(initial=0))
    squares -= squares[marks].mean(axis=0)
    products = -0.5 * (squares - squares.mean(axis=1, keepdims=True))
    variances, axes = np.linalg.eigh(np.pad(products[marks], (0, 1)))  # padded, to have two axes at least
    lengths = np.sqrt(np.where(variances > 1e-10 * variances[-1], variances, np.inf))
    return products @ _signed((axes / lengths)[:-1, [-1, -2]])


def _principal_plane(X: Any) -> tuple[Array, Array]:
    """Each row's two coordinates, and the axes' shares of the variance. The axes come from a sample."""
    n_rows, n_columns = X.shape
    size = np.clip(_MOST_FITTED_VALUES / n_columns, 200, _MOST_FITTED_ROWS)
    sample = _dense(X[sample_rows(n_rows, size)]).astype(np.float64)
    sample = sample[np.isfinite(sample).all(axis=1)]
    if not len(sample):
        raise ValueError("Every row of X holds NaN or infinity.")
    center = np.median(sample[:: 1 + len(sample) // 500], axis=0)
    axes, shares = _leading_axes(_pulled_in(sample - center))
    if sparse.issparse(X):
        return X @ axes - center @ axes, shares
    plane, step = np.empty((n_rows, 2), order="F"), max(_VALUES_PER_BLOCK // n_columns, 1)
    center, axes = center.astype(X.dtype), axes.astype(X.dtype)
    with np.errstate(all="ignore"):
        for start in range(0, n_rows, step):
            # Subtracting first keeps the precision of rows far from the origin.
            plane[start : start + step] = (X[start : start + step] - center) @ axes
    return plane, shares


def _pulled_in(offsets: Array) -> Array:
    """One far row would otherwise take an axis for itself."""
    offsets = offsets / (np.abs(offsets).max() or 1)
    lengths = np.linalg.norm(offsets, axis=1, keepdims=True)
    limit = 2 * np.quantile(lengths, 0.98, method="lower") or 1
    offsets /= np.maximum(lengths, limit)
    return offsets - offsets.mean(axis=0)


def _leading_axes(centered: Array) -> tuple[Array, Array]:
    """By subspace iteration, as all axes of thousands of columns would take seconds."""
    basis = np.random.default_rng(0).normal(size=(centered.shape[1], _TRIAL_AXES))
    for _ in range(_ROUNDS):
        basis = np.linalg.qr(centered.T @ (centered @ basis))[0]
    within = centered @ basis
    variances, turns = np.linalg.eigh(within.T @ within)
    shares = variances[[-1, -2]].clip(0) / (np.vdot(centered, centered) or 1)
    return _signed(basis @ turns[:, [-1, -2]]), shares


def _signed(axes: Array) -> Array:
    """Either sign would do. This one is the same on every machine."""
    return axes * np.sign(axes[np.abs(axes).argmax(axis=0), [0, 1]])
