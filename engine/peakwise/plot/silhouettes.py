"""Each row's silhouette, cluster by cluster."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from scipy import sparse

from peakwise_kernels import Array

from ..distances.choice import METRICS, MetricParams
from ..metrics.separation import silhouette_samples
from ..validation import check_count
from .axes import INK, add_notes, axes_or_new, counted, name_axes, tag
from .inputs import Points, read_points
from .models import inner_model, is_model
from .palette import label_colors
from .sampling import describe_sample, sample_rows

_USUAL_ROWS, _ROWS_PER_CLUSTER = 10_000, 20
_MOST_WORK = 1e10  # pairs of rows times columns
_MOST_BANDS = 100


class Silhouettes(NamedTuple):
    values: Array  # none where they are not defined
    labels: Array
    notes: Sequence[str]


def silhouette(
    X: Any,
    labels: Any,
    ax: Axes | None = None,
    *,
    metric: str | None = None,
    metric_params: MetricParams = None,
    sample_size: int | None = None,
) -> Axes:
    """Draw the rows' silhouettes, sorted within each cluster, and their mean. Noise is left out.

    Parameters
    ----------
    X, labels, ax
        As for `clusters`.
    metric, metric_params
        As for `pairwise_distances`. By default the model's, or Euclidean.
    sample_size : int, optional
        Only so many random rows are compared. By default 10,000; more for many clusters, fewer if wide.
    """
    check_count("sample_size", sample_size)
    model = labels if is_model(labels) else None
    points = read_points(X, model)
    if metric is not None:
        points = points._replace(metric=metric, metric_params=metric_params)
    return draw_silhouettes(axes_or_new(ax), measure_silhouettes(points, labels, model, sample_size))


def has_silhouettes(points: Points) -> bool:
    return points.metric in METRICS and not sparse.issparse(points.X)


def measure_silhouettes(points: Points, labels: Any, model: Any, size: float | None = None) -> Silhouettes:
    labels, is_matrix = points.labels_of(labels), points.metric == "precomputed"
    members = np.flatnonzero(labels >= 0)
    present, sizes = np.unique(labels[members], return_counts=True)
    if size is None:
        affordable = _USUAL_ROWS / 2 if is_matrix else (_MOST_WORK / (points.X.shape[1] + 8)) ** 0.5
        size = min(max(_USUAL_ROWS, _ROWS_PER_CLUSTER * len(present)), affordable)
    rows = members[sample_rows(len(members), size)]
    notes = [*describe_sample(len(rows), points.n_rows or len(labels)), *points.notes]
    if len(rows) == len(members) and points.rows is None:
        notes = list(points.notes)
    notes += ["without noise"] if len(members) < len(labels) else []
    drawn, codes, counts = np.unique(labels[rows], return_inverse=True, return_counts=True)
    if not 2 <= len(drawn) < len(rows):
        return Silhouettes(np.empty(0), rows[:0], notes)
    values = silhouette_samples(
        points.X[np.ix_(rows, rows)] if is_matrix else points.X[rows],
        codes,
        metric=points.metric,
        metric_params=points.metric_params,
        device=getattr(inner_model(model), "device", "auto"),
        n_jobs=getattr(inner_model(model), "n_jobs", None),
    )
    # A row that is alone only in the sample would score 0, however good its cluster.
    is_scored = (counts > 1) | (sizes[present.searchsorted(drawn)] == 1)
    if n_missed := len(present) - int(is_scored.sum()):
        notes.append(f"without {counted(n_missed, 'cluster')} of under two sampled rows")
    return Silhouettes(values[is_scored[codes]], labels[rows][is_scored[codes]], notes)


def draw_silhouettes(ax: Axes, found: Silhouettes) -> Axes:
    name_axes(ax, "silhouette", "cluster")
    ax.set(xlim=(found.values.min(initial=0) - 0.05, 1), yticks=[])
    if not len(found.values):
        text = "A silhouette needs two clusters,\nand more rows than clusters."
        tag(ax, text, (0.5, 0.5), (0, 0), xycoords="axes fraction", ha="center")
        return ax
    present, codes, sizes = np.unique(found.labels, return_inverse=True, return_counts=True)
    if len(present) > _MOST_BANDS:
        ax.add_collection(PolyCollection([_outline(np.sort(found.values)[::-1], 0)], color="lightsteelblue"))
        ax.set(ylim=(len(codes), 0), ylabel=f"rows of {len(present):,} clusters")
    else:
        bands = np.split(found.values[np.lexsort((-found.values, codes))], sizes.cumsum()[:-1])
        ends = (sizes + len(codes) * 0.15 / max(len(present), 10)).cumsum()
        outlines = [*map(_outline, bands, ends - sizes)]
        ax.add_collection(PolyCollection(outlines, facecolors=label_colors(present), linewidths=0))
        ax.set_ylim(ends[-1] * 1.01, 0)
        _number_bands(ax, ends - sizes / 2, present)
    ax.axvline(mean := found.values.mean(), color=INK, linestyle="--", linewidth=1)
    ax.set_xlabel(f"silhouette (mean {mean:.3f})")
    add_notes(ax, found.notes)
    return ax


def _outline(values: Array, start: float) -> Array:
    """A step for each row."""
    edges = np.repeat(start + np.arange(len(values) + 1), 2)
    return np.column_stack([np.pad(np.repeat(values, 2), 1), edges])


def _number_bands(ax: Axes, middles: Array, labels: Array) -> None:
    line = ax.get_ylim()[0] * 11 / (ax.get_window_extent().height * 72 / ax.figure.dpi)
    kept = [0]
    for at, middle in enumerate(middles):
        kept += [at] if middle - middles[kept[-1]] >= line else []
    ax.set_yticks(middles[kept], list(map(str, labels[kept])), fontsize="small")
