"""What the largest clusters are like, in the columns that tell them apart best."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from peakwise_kernels import Array

from ..categorical.base import CategoricalEstimator
from ..categorical.columns import split_columns
from ..plot.axes import counted
from ..plot.inputs import inner_model
from ..plot.palette import hex_colors
from ..tables.frames import is_frame
from ..tables.traits import Profile, describe_traits, profile_column
from .contents import Run
from .sampling import sample_clusters

_MOST_CLUSTERS, _MOST_COLUMNS = 200, 12
_MOST_VALUES, _FEWEST_ROWS = 1.2e7, 4000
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
    if len(profiles) > _MOST_COLUMNS:
        notes.append(f"the {_MOST_COLUMNS} of {len(profiles):,} columns in which clusters differ most")
        best = np.argsort([-(profile.effects * counts**0.5).sum() for profile in profiles])[:_MOST_COLUMNS]
        profiles = [profiles[column] for column in best]
    if len(shown) < n_clusters:
        notes.append(f"the largest {len(shown)} of {n_clusters:,} clusters")
    groups = np.full(len(sizes) + 1, "", object)
    for fit in run.fits if run.is_grouped else ():
        groups[labels[fit.rows]] = "(no value)" if fit.group is None else str(fit.group)
    clusters = [
        Cluster(
            label, color, groups[label], int(sizes[label]), traits[at], [_cell(each, at) for each in profiles]
        )
        for at, (label, color) in enumerate(zip(shown.tolist(), hex_colors(shown), strict=True))
    ]
    return Profiles(n_clusters, clusters, [profile.name for profile in profiles], notes)


def _profile_columns(run: Run, labels: Array, n_clusters: int) -> tuple[list[Profile], Array, list[str]]:
    """Also gives how many rows of each cluster were looked at, and notes."""
    X, model = run.X, inner_model(run.fits[0].model)
    has_columns = getattr(model, "metric", None) != "precomputed" and not sparse.issparse(X)
    table = split_columns(X) if is_frame(X) else None
    n_columns = (len(table.items) if table else np.shape(X)[1]) if has_columns else 0
    rows, weights = sample_clusters(
        labels, max(_MOST_VALUES / (n_columns + len(run.others) or 1), _FEWEST_ROWS)
    )
    notes = [f"estimated from {counted(len(rows), 'row')}"] if len(rows) < len(labels) else []
    taken = rows if notes else slice(None)
    columns: list[tuple[str, Any, bool]] = []
    if has_columns:
        items = [item[taken] for item in table.items] if table else split_columns(np.asarray(X)[taken]).items
        names = run.names or (table and table.names) or [f"x{at}" for at in range(n_columns)]
        is_category = np.zeros(n_columns, bool)
        if isinstance(model, CategoricalEstimator):
            is_named = table is not None and table.names and hasattr(model, "feature_names_in_")
            is_category[table.find(list(model.feature_names_in_)) if is_named else slice(None)] = (
                model.is_categorical_
            )
        columns += zip(names, items, is_category, strict=True)
    columns += [(name, column[taken], False) for name, column in run.others.items()]
    labels, weights = labels[taken], weights if run.weights is None else weights * run.weights[taken]
    profiles = [profile_column(*column, labels, weights, n_clusters) for column in columns]
    return profiles, np.bincount(labels + 1, minlength=n_clusters + 1)[1:], notes


def _cell(profile: Profile, cluster: int) -> Cell:
    typical, level = profile.typical[cluster], int(np.searchsorted(_TINTS, profile.effects[cluster]))
    if profile.marked is not None:
        stands_out = level and typical == profile.marked[cluster]
        return Cell("(missing)" if typical is None else str(typical), f"high{level}" if stands_out else "")
    side = "high" if typical > profile.overall[cluster] else "low"
    return Cell(_as_text(typical, profile.typical), f"{side}{level}" if level else "")


def _as_text(value: float, column: Array) -> str:
    """With enough decimals to tell the column's values apart."""
    if not np.isfinite(value):
        return ""
    spread = np.subtract(*np.nanquantile(column, [0.75, 0.25])) or abs(value) or 1
    decimals = max(1 - int(np.floor(np.log10(spread))), 0)
    return f"{value:z,.{decimals}f}" if decimals <= 8 and abs(value) < 1e15 else f"{value:.4g}"
