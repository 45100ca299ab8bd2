"""The facts that are particular to each method."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from peakwise.cli import categorical
from peakwise.cli.facts import Fact
from peakwise.cli.overlapping import describe_overlap
from peakwise.cli.summary import count
from peakwise.registry import CATEGORICAL_METHODS, VARIANTS

if TYPE_CHECKING:
    from peakwise import DBSCAN, AgglomerativeClustering, BisectingKMeans, DensityPeaks, KMeans


def describe_fit(method: str, model: Any) -> list[Fact]:
    if method in CATEGORICAL_METHODS:
        return categorical.describe_fit(model)
    if method in VARIANTS:
        return _describe_search(model, f"{method}, ")
    if method in _REPORTS:
        return _REPORTS[method](model)
    return [("Route", f"{method} on {model.device_}")]


def _describe_peaks(model: DensityPeaks) -> list[Fact]:
    facts = _describe_search(model)
    if model.max_radius is not None:
        unit = " km" if model.metric == "haversine" else ""
        facts.append(("Extent", f"every labelled row is within {model.max_radius:g}{unit} of its centre"))
    elif len(counts := model.suggested_cuts_ or ()) > 1:
        facts.append(("Cuts", f"stable at {', '.join(map(str, counts))} clusters (-k)"))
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


def _describe_search(model: Any, prefix: str = "") -> list[Fact]:
    route = f"{prefix}{model.neighbors_} on {model.device_}"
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


_REPORTS: dict[str, Callable[[Any], list[Fact]]] = {
    "density-peaks": _describe_peaks,
    "kmeans": _describe_rounds,
    "dbscan": _describe_cores,
    "agglomerative": _describe_merges,
    "bisecting-kmeans": _describe_splits,
    "three-way": describe_overlap,
}
