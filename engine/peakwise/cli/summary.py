"""The facts that a command reports about its input and its result."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

import peakwise as pw
from peakwise.cli.terminal import Fact
from peakwise.io.columns import ColumnChoice, list_briefly
from peakwise.io.table import Matrix, Table

if TYPE_CHECKING:
    from peakwise import DBSCAN, AgglomerativeClustering, BisectingKMeans, DensityPeaks, KMeans

_MOST_SIZES = 20
_NAMES_OF_CLASSES = {"label", "class", "target", "truth"}


def describe_table(table: Table, n_rows: int) -> Fact:
    return "Input", f"{table.path}: {count(n_rows, 'row')}"


def describe_input(table: Table, choice: ColumnChoice, X: Matrix) -> list[Fact]:
    by_reason = defaultdict(list)
    for column, reason in choice.left_out.items():
        by_reason[reason].append(_name(table, column))
    used = [_name(table, column) for column in choice.used]
    return [
        describe_table(table, len(X)),
        ("Columns", f"{list_briefly(used)} ({X.dtype})"),
        *(("Left out", f"{list_briefly(names)} ({reason})") for reason, names in by_reason.items()),
    ]


def suspect_columns(table: Table, choice: ColumnChoice) -> list[str]:
    """Notes on clustered columns whose names suggest that they hold the answer."""
    return [
        f"{name} was clustered on; if it holds known classes, pass --truth {name}"
        for name in (table.names[column].strip() for column in choice.used)
        if name.lower() in _NAMES_OF_CLASSES
    ]


def describe_model(
    model: DBSCAN | AgglomerativeClustering | BisectingKMeans | DensityPeaks | KMeans,
) -> list[Fact]:
    counts = np.bincount(model.labels_ + 1, minlength=model.n_clusters_ + 1)
    if isinstance(model, pw.DBSCAN):
        facts = _describe_cores(model)
    elif isinstance(model, pw.AgglomerativeClustering):
        facts = _describe_merges(model)
    elif isinstance(model, pw.BisectingKMeans):
        facts = _describe_splits(model)
    else:
        facts = _describe_rounds(model) if isinstance(model, pw.KMeans) else _describe_search(model)
    facts += [("Clusters", f"{model.n_clusters_:,}"), ("Sizes", _describe_sizes(counts[1:]))]
    if counts[0]:
        facts.append(("Noise", f"{_describe_noise(counts)}, labelled -1"))
    return facts


def _describe_rounds(model: KMeans) -> list[Fact]:
    facts = [
        ("Route", f"k-means on {model.device_}, {count(model.n_iter_, 'round')}"),
        ("Inertia", f"{model.inertia_:.6g}"),
    ]
    if (curve := model.inertia_curve_) is not None:
        inertias = "  ".join(f"{inertia:.3g}" for inertia in curve)
        facts.append(("Elbow", f"from the inertia of 1 to {count(len(curve), 'cluster')}: {inertias}"))
    return facts


def _describe_cores(model: DBSCAN) -> list[Fact]:
    # In full, so that giving it back as --eps repeats the result.
    eps = f"{model.eps_!r}".removesuffix(".0") + (" km" if model.metric == "haversine" else "")
    if model.k_distances_ is not None:
        eps += f" (auto: the knee of the k-distances of {count(len(model.k_distances_), 'row')})"
    n_core = len(model.core_sample_indices_)
    return [
        ("Route", f"DBSCAN, {model.neighbors_} on {model.device_}"),
        ("Eps", eps),
        ("Core", f"{count(n_core, 'row')} with at least {model.min_samples:,} within eps (--min-samples)"),
    ]


def _describe_search(model: DensityPeaks) -> list[Fact]:
    route = f"{model.neighbors_} on {model.device_}"
    if model.n_neighbors_:
        route += f", {count(model.n_neighbors_, 'neighbour')}"
    if model.neighbors_ in ("approximate", "nndescent"):
        route += f", recall {model.recall_:.3f}"
    if model.radius_ is not None:
        route += f", radius {model.radius_:.6g}"
    return [("Route", route)]


def _describe_merges(model: AgglomerativeClustering) -> list[Fact]:
    n_made = model.n_leaves_ - model.n_clusters_
    made, undone = model.distances_[:n_made], model.distances_[n_made:]
    unit = " km" if model.metric == "haversine" else ""
    heights = [f"last merge at {made[-1]:.6g}{unit}"] if len(made) else []
    heights += [f"next merge at {undone[0]:.6g}{unit}"] if len(undone) else []
    return [("Route", f"{model.linkage} linkage on {model.device_}"), ("Cut", ", ".join(heights))]


def _describe_splits(model: BisectingKMeans) -> list[Fact]:
    route = f"bisecting k-means on {model.device_}, {count(model.n_iter_, 'round')}"
    return [("Route", route), ("Inertia", f"{model.inertia_:.6g}")]


def describe_labels(labels: NDArray[np.intp], name: str, noise_rule: str) -> list[Fact]:
    counts = np.bincount(labels + 1)
    facts = [("Clusters", f"{np.count_nonzero(counts[1:]):,} in {name}")]
    return [*facts, ("Noise", f"{_describe_noise(counts)}, {noise_rule}")] if counts[0] else facts


def _describe_noise(counts: NDArray[np.intp]) -> str:
    return f"{count(counts[0], 'row')} ({counts[0] / counts.sum():.1%})"


def _describe_sizes(sizes: NDArray[np.intp]) -> str:
    if len(sizes) <= _MOST_SIZES:
        return "  ".join(f"{size:,}" for size in sizes) or "none"
    ordered = np.sort(sizes)[::-1]
    largest = "  ".join(f"{size:,}" for size in ordered[:5])
    return f"largest {largest}; median {np.median(sizes):,.0f}; smallest {ordered[-1]:,}"


def _name(table: Table, column: int) -> str:
    return table.names[column].strip() or f"unnamed column {column + 1}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
