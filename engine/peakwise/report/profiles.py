"""What the largest clusters are like, in the columns that tell them apart best."""

from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from peakwise_kernels import Array

from ..categorical.base import CategoricalEstimator
from ..distances.spaces import wrap
from ..frames.columns import Columns, split_columns
from ..frames.reading import read_numbers
from ..plot.axes import counted
from ..plot.models import inner_model
from ..plot.palette import hex_colors
from ..plot.sampling import sample_clusters
from ..tables.summary import clustered_columns
from ..tables.traits import Profile, describe_traits, profile_column
from .contents import Run

_MOST_CLUSTERS, _MOST_COLUMNS = 200, 12
_MOST_VALUES, _FEWEST_ROWS = 1.2e7, 4000
_LEAST_COMMON = 0.05
_TINTS = (0.25, 0.75, 1.5)  # deviations from all rows


class Cell(NamedTuple):
    text: str
    tint: str  # a class of page.css


class Cluster(NamedTuple):
    label: int
    color: str
    group: str
    size: int
    traits: str
    cells: list[Cell]


class Profiles(NamedTuple):
    n_clusters: int
    clusters: list[Cluster]  # largest first
    names: list[str]
    notes: list[str]


def profile_clusters(run: Run, labels: Array) -> Profiles:
    sizes = np.bincount(labels + 1)[1:]
    n_clusters = int(np.count_nonzero(sizes))
    shown = np.argsort(-sizes, kind="stable")[: min(n_clusters, _MOST_CLUSTERS)]
    if not n_clusters:
        return Profiles(0, [], [], [])
    # The other clusters count only towards all rows, as noise does.
    places = np.full(len(sizes) + 1, -1)
    places[shown] = np.arange(len(shown))
    profiles, counts, notes = _profile_columns(run, places.take(labels), len(shown))
    traits = describe_traits(profiles, counts) if profiles else [""] * len(shown)
    profiles = [profile for profile in profiles if _is_typical(profile, counts).any()]
    if len(profiles) > _MOST_COLUMNS:
        notes.append(f"the {_MOST_COLUMNS} of {len(profiles):,} columns in which clusters differ most")
        best = np.argsort([-(profile.effects * counts**0.5).sum() for profile in profiles])[:_MOST_COLUMNS]
        profiles = [profiles[column] for column in best]
    if len(shown) < n_clusters:
        notes.append(f"the largest {len(shown)} of {n_clusters:,} clusters")
    groups = np.full(len(sizes) + 1, "", object)
    for fit in run.fits if run.is_grouped else ():
        groups[labels[fit.rows]] = fit.name
    columns = [
        [
            _cell(each, at) if is_shown else Cell("", "")
            for at, is_shown in enumerate(_is_typical(each, counts))
        ]
        for each in profiles
    ]
    clusters = [
        Cluster(label, color, groups[label], int(sizes[label]), traits[at], [cells[at] for cells in columns])
        for at, (label, color) in enumerate(zip(shown.tolist(), hex_colors(shown), strict=True))
    ]
    return Profiles(n_clusters, clusters, [profile.name for profile in profiles], notes)


def _profile_columns(run: Run, labels: Array, n_clusters: int) -> tuple[list[Profile], Array, list[str]]:
    """Also gives how many rows of each cluster were looked at, and notes."""
    columns = _list_columns(run, labels)
    rows, weights = sample_clusters(labels, max(_MOST_VALUES / max(len(columns), 1), _FEWEST_ROWS))
    notes = [f"estimated from {counted(len(rows), 'row')}"] if len(rows) < len(labels) else []
    labels, weights = labels[rows], weights if run.weights is None else weights * run.weights[rows]
    profiles = [
        profile_column(name, column[rows] if notes else column, is_category, labels, weights, n_clusters)
        for name, column, is_category in columns
    ]
    return profiles, np.bincount(labels + 1, minlength=n_clusters + 1)[1:], notes


def _list_columns(run: Run, labels: Array) -> list[tuple[str, Any, bool]]:
    """Each one's name and values, and whether it is of categories even if it holds numbers."""
    model = inner_model(run.fits[0].model)
    others = [(name, column, False) for name, column in run.others.items()]
    if getattr(model, "metric", None) == "precomputed" or sparse.issparse(run.X):
        return others
    # An array's columns stay views, as a wide one is only sampled.
    table = Columns(list(run.X.T), None) if type(run.X) is np.ndarray else split_columns(run.X)
    names = run.names or table.names or [f"x{at}" for at in range(len(table.items))]
    items, is_category = list(table.items), np.zeros(len(names), bool)
    if isinstance(model, CategoricalEstimator):
        is_category[clustered_columns(model, table)] = np.delete(
            model.is_categorical_, model.identifier_columns_
        )
    elif periods := _periods_of(model):
        for at, period in zip(clustered_columns(run.fits[0].model, table), cycle(periods)):
            if period is not None and period < np.inf:
                items[at] = _unwrapped(read_numbers(np, items[at]), period, labels)
    return [*zip(names, items, is_category, strict=True), *others]


def _periods_of(model: Any) -> list[float | None]:
    metric, params = getattr(model, "metric", None), getattr(model, "metric_params", None) or {}
    if metric == "haversine":
        return [None, 360 if params.get("degrees") else 2 * np.pi]
    return np.array(params["periods"], object, ndmin=1).tolist() if metric == "periodic" else []


def _unwrapped(values: Array, period: float, labels: Array) -> Array:
    """Around one row of each cluster, or a cluster on the date line would have its mean near Greenwich."""
    origins = np.zeros(labels.max() + 2)
    origins[labels] = values
    return np.where(labels < 0, values, origins[labels] + wrap(np, values - origins[labels], period))


def _is_typical(profile: Profile, counts: Array) -> Array:
    """The commonest of a column of names or addresses says nothing of a cluster, and is some person's."""
    if profile.commonness is None:
        return np.ones(len(counts), bool)
    return (profile.commonness >= _LEAST_COMMON) & (profile.commonness * counts > 1.5)


def _cell(profile: Profile, cluster: int) -> Cell:
    typical, level = profile.typical[cluster], int(np.searchsorted(_TINTS, profile.effects[cluster]))
    if profile.marked is None:
        side = "high" if typical > profile.overall[cluster] else "low"
        return Cell(_as_text(typical, profile), f"{side}{level}" if level else "")
    text = "(missing)" if typical is None else str(typical)
    if level and typical == profile.marked[cluster]:
        return Cell(f"{text} ({profile.inside[cluster]:.0%})", f"high{level}")
    return Cell(text, "")


def _as_text(value: float, profile: Profile) -> str:
    """To a hundredth of the column's deviation, or finer."""
    if not np.isfinite(value):
        return ""
    at = profile.effects.argmax()
    if profile.effects[at] > 0 and abs(value) < 1e15:
        deviation = abs(profile.inside[at] - profile.overall[at]) / profile.effects[at]
        if deviation > 1e-6:
            return f"{value:z,.{max(2 - int(np.floor(np.log10(deviation))), 0)}f}"
    return f"{value:.6g}"
