"""The decision graph of density peaks."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from peakwise_kernels import Array

from .axes import add_notes, axes_or_new, counted, name_axes
from .models import fitted_array, inner_model, read_labels
from .points import MOST_NUMBERED, draw_markers, draw_points, number_points, with_margin

_WIDEST_LINEAR = 30  # the largest value, over a usual one
_N_LIFTED = 300  # rows that get a larger marker
_HEADROOM = 2  # margins, for the numbers
_REMEDY = "A decision graph needs a fitted DensityPeaks, or a variant that links each row to a denser one."


def decision_graph(model: Any, ax: Axes | None = None, *, labels: Any = None) -> Axes:
    """Draw each row's density against its distance to a denser row. The fitted centres are ringed.

    An axis is logarithmic where a few large values would flatten the rest.

    Parameters
    ----------
    model : a fitted `DensityPeaks`, variant or `TableModel`
    ax : Axes, optional
    labels : integer array of shape (n_rows,), optional
        The colours, such as those of a `cut`. By default the model's own.
    """
    names = ("delta_", "density_", "center_indices_")
    delta, density, centers = (fitted_array(inner_model(model), name, _REMEDY) for name in names)
    labels, ax = read_labels(model if labels is None else labels, len(delta)), axes_or_new(ax)
    x, x_notes = _fit_axis(ax, "x", density, density, "density")
    # The densest row's delta is only a stand-in, and a lone outlier's may be the largest by far.
    y, y_notes = _fit_axis(ax, "y", delta, np.sort(delta[centers])[: max(len(centers) - 1, 1)], "distance")
    draw_points(ax, x, y, labels)
    lifted = np.argpartition(-y, min(_N_LIFTED, len(y) - 1))[:_N_LIFTED]
    draw_markers(ax, x[lifted], y[lifted], labels[lifted], s=9)
    area, rim = (50, 1.0) if len(centers) <= MOST_NUMBERED else (12, 0.4)
    draw_markers(ax, x[centers], y[centers], labels[centers], s=area, linewidths=rim, edgecolors="black")
    if len(centers) <= MOST_NUMBERED:
        number_points(ax, x[centers], y[centers], labels[centers])
    name_axes(ax, "density", "distance to a denser row")
    add_notes(ax, x_notes + y_notes)
    return ax


def _fit_axis(ax: Axes, axis: str, values: Array, usual: Array, noun: str) -> tuple[Array, list[str]]:
    """Set the scale and the limits. Gives the values, with those that it cannot show on its edges."""
    values, usual = values.astype(np.float64), usual[np.isfinite(usual) & (usual > 0)]
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 1.0)
    is_log = low >= 0 and len(usual) > 0 and high > _WIDEST_LINEAR * np.median(usual)
    if is_log:
        low, high = np.exp(with_margin(np.log(finite[finite > 0].min()), np.log(high), _HEADROOM)).tolist()
    else:
        low, high = with_margin(low, high, _HEADROOM)
    ax.set(**{f"{axis}scale": "log" if is_log else "linear", f"{axis}lim": (low, high)})
    if axis == "x" and not is_log:
        ax.locator_params("x", nbins=5)  # densities are long numbers
    shown = np.nan_to_num(values, nan=low).clip(low, high)
    off_scale = {"no finite": len(values) - len(finite), "zero": is_log * int((values == 0).sum())}
    return shown, [f"on the edge: {counted(n, 'row')} of {kind} {noun}" for kind, n in off_scale.items() if n]
