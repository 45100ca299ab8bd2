"""The curves from which k-means takes its number of clusters, and DBSCAN its eps."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter
from sklearn.base import clone

from peakwise_kernels import Array

from ..dbscan.estimator import DBSCAN
from ..dbscan.knee import Curve, knee
from ..kmeans.elbow import elbow as find_elbow
from ..kmeans.estimator import KMeans
from ..neighbors.transformer import KNeighborsTransformer
from ..validation import on_host
from .axes import INK, add_notes, axes_or_new, counted, mark_level, name_axes, scale_by_logarithm, tag
from .inputs import Points, read_points
from .models import fitted_array, inner_model, is_model
from .sampling import describe_sample, sample_rows

_MOST_FITS = 16
_MOST_FITTED_ROWS, _MOST_FITTED_WORK = 20_000, 4e6  # the work is rows times columns times clusters
_MOST_QUERIES, _MOST_QUERIED_VALUES = 5000, 1e10
_MOST_VERTICES = 4000
_WIDEST_LINEAR = 30  # the longest distance, over eps


def elbow(model: Any, ax: Axes | None = None, *, X: Any = None) -> Axes:
    """Draw the inertia of k-means against the number of clusters, and ring the model's number or the elbow.

    Parameters
    ----------
    model : `KMeans`, rows, or the inertias of 1, 2, 3, ... clusters
        A fit with `n_clusters="auto"` has kept its curve. It may be inside a `TableModel`.
    ax : Axes, optional
    X : array or data frame, optional
        For any other `KMeans`: the rows. The curve then comes from fits on a sample.
    """
    if not is_model(model) and len(np.shape(model)) == 2:
        model, X = KMeans("auto"), model
    inner = inner_model(model)
    if X is not None and getattr(inner, "inertia_curve_", None) is None:
        counts, inertias, notes = _fit_inertias(inner, read_points(X, model))
    else:
        remedy = "Fit KMeans with n_clusters='auto', or pass the rows as X."
        inertias = fitted_array(inner, "inertia_curve_", remedy) if is_model(model) else _read_curve(model)
        counts, notes = np.arange(1, len(inertias) + 1), []
    given = getattr(inner, "n_clusters_", getattr(inner, "n_clusters", "auto"))
    at = find_elbow(inertias) - 1 if isinstance(given, str) else counts.searchsorted(given)
    at = min(at, len(counts) - 1)

    ax = axes_or_new(ax)
    ax.plot(counts, inertias, marker="o" if len(counts) <= 50 else "", markersize=4, clip_on=False)
    ax.plot(counts[at], inertias[at], "o", markersize=12, fillstyle="none", color=INK, clip_on=False)
    tag(ax, counted(counts[at], "cluster"), (counts[at], inertias[at]), (8, 8))
    ax.set_ylim(bottom=0)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    name_axes(ax, "number of clusters", "inertia")
    add_notes(ax, notes)
    return ax


def k_distance(model: Any, ax: Axes | None = None, *, X: Any = None) -> Axes:
    """Draw, in ascending order, the least eps at which each row is core; and the model's eps or the knee.

    Parameters
    ----------
    model : `DBSCAN`, or rows
        A fit with `eps="auto"` has kept its curve. It may be inside a `TableModel`.
    ax : Axes, optional
    X : array or data frame, optional
        For any other `DBSCAN`: the rows. A sample of them is then measured against all, without weights.
    """
    if not is_model(model):
        model, X = DBSCAN("auto"), model
    inner = inner_model(model)
    if X is not None and getattr(inner, "k_distances_", None) is None:
        distances, n_rows = _measure_distances(inner, read_points(X, model))
    else:
        distances = fitted_array(inner, "k_distances_", "Fit DBSCAN with eps='auto', or pass the rows as X.")
        n_rows = len(inner.labels_)
    eps = getattr(inner, "eps_", inner.eps)
    eps = knee(Curve(distances, np.ones(len(distances)))) if isinstance(eps, str) else eps

    ax = axes_or_new(ax)
    shown = np.unique(np.linspace(0, len(distances) - 1, _MOST_VERTICES).astype(int))
    ax.plot((shown + 1) / len(distances), distances[shown], marker="o" if len(shown) <= 50 else "")
    if distances[-1] > _WIDEST_LINEAR * eps and eps >= distances[distances > 0][0]:
        scale_by_logarithm(ax, eps)
    mark_level(ax, eps, f"eps = {eps:.4g}")
    ax.set(xlim=(0, 1.02), ylim=(max(ax.get_ylim()[0], 0), None))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    name_axes(ax, "rows, densest first", f"distance that holds {max(inner.min_samples, 2):,} rows")
    add_notes(ax, describe_sample(len(distances), n_rows))
    return ax


def _read_curve(values: Any) -> Array:
    curve = np.asarray(on_host(values), np.float64)
    if curve.ndim != 1 or not len(curve) or not np.isfinite(curve).all():
        raise ValueError("The inertias must be a list of finite numbers, for 1, 2, 3, ... clusters.")
    return curve


def _fit_inertias(model: Any, points: Points) -> tuple[Array, Array, list[str]]:
    if not isinstance(model, KMeans):
        raise ValueError(f"An elbow needs KMeans, not {type(model).__name__}.")
    n_rows, n_columns = points.X.shape
    if isinstance(model.n_clusters, str):
        counts = np.arange(1, model.max_clusters + 1)
    else:
        spread = np.linspace(1, max(10, 1.5 * model.n_clusters), _MOST_FITS).round().astype(int)
        counts = np.union1d(spread, [model.n_clusters])
    size = min(_MOST_FITTED_ROWS, max(_MOST_FITTED_WORK / n_columns / counts[-1], 10 * counts[-1], 500))
    sample = points.X[sample_rows(n_rows, size)]
    # More clusters than distinct rows would only warn.
    counts = counts[counts <= len(np.unique(sample @ np.random.default_rng(0).normal(size=n_columns)))]
    trial = clone(model).set_params(init="k-means++", n_init=1, max_iter=30, random_state=0, progress=False)
    inertias = np.array([trial.set_params(n_clusters=int(k)).fit(sample).inertia_ for k in counts])
    return counts, inertias, [f"new fits on {text}" for text in describe_sample(sample.shape[0], n_rows)]


def _measure_distances(model: Any, points: Points) -> tuple[Array, int]:
    if not isinstance(model, DBSCAN):
        raise ValueError(f"A k-distance curve needs DBSCAN, not {type(model).__name__}.")
    n_rows, n_columns = points.X.shape
    rows = sample_rows(n_rows, np.clip(_MOST_QUERIED_VALUES / n_rows / n_columns, 200, _MOST_QUERIES))
    search = KNeighborsTransformer(
        n_neighbors=1,
        metric=points.metric,
        metric_params=points.metric_params,
        neighbors="exact",
        device=model.device,
        n_jobs=model.n_jobs,
    )
    lists = search.fit(points.X).kneighbors(points.X[rows], min(max(int(model.min_samples), 2), n_rows))
    return np.sort(lists[0][:, -1]).astype(np.float64), n_rows
