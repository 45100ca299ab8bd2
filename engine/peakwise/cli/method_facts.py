"""The facts that are particular to each method."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from peakwise.cli.facts import Fact
from peakwise.cli.summary import count
from peakwise.io.columns import list_briefly
from peakwise.io.errors import quoted
from peakwise.registry import VARIANTS

if TYPE_CHECKING:
    import peakwise as pw


def describe_fit(method: str, model: Any) -> list[Fact]:
    if method in VARIANTS:
        facts = [_describe_search(model, f"{method}, ")]
    elif method in _DESCRIBERS:
        facts = _DESCRIBERS[method](model)
    else:
        facts = [Fact("Route", f"{method} on {model.device_}")]
    return [Fact("Method", None, method=method, device=model.device_), *facts]


def _describe_search(model: Any, prefix: str = "") -> Fact:
    route = f"{prefix}{model.neighbors_} on {model.device_}"
    values = {"neighbors": model.neighbors_, "n_neighbors": model.n_neighbors_, "radius": model.radius_}
    if model.n_neighbors_:
        route += f", {count(model.n_neighbors_, 'neighbour')}"
    if model.neighbors_ in ("approximate", "nndescent"):
        route, values["recall"] = f"{route}, recall {model.recall_:.3f}", model.recall_
    if model.radius_ is not None:
        route += f", radius {model.radius_:.6g}"
    return Fact("Route", route, **values)


def _describe_peaks(model: pw.DensityPeaks) -> list[Fact]:
    if model.max_radius is not None:
        text = f"every labelled row is within {model.max_radius:g}{_unit(model)} of its centre"
        return [_describe_search(model), Fact("Extent", text, max_radius=model.max_radius)]
    counts = model.suggested_cuts_ or ()
    cuts = f"stable at {', '.join(map(str, counts))} clusters (-k)" if len(counts) > 1 else None
    return [_describe_search(model), Fact("Cuts", cuts, suggested_cuts=counts)]


def _describe_rounds(model: Any, name: str | None = None) -> Fact:
    route = f"{name or type(model).__name__} on {model.device_}, {count(model.n_iter_, 'round')}"
    return Fact("Route", route, n_iter=model.n_iter_)


def _describe_inertia(model: Any, name: str) -> list[Fact]:
    return [_describe_rounds(model, name), Fact("Inertia", f"{model.inertia_:.6g}", inertia=model.inertia_)]


def _describe_kmeans(model: pw.KMeans) -> list[Fact]:
    facts = _describe_inertia(model, "k-means")
    if (curve := model.inertia_curve_) is not None:
        inertias = "  ".join(f"{inertia:.3g}" for inertia in curve)
        text = f"from the inertia of 1 to {count(len(curve), 'cluster')}: {inertias}"
        facts.append(Fact("Elbow", text, inertia_curve=curve))
    return facts


def _describe_cores(model: pw.DBSCAN) -> list[Fact]:
    eps, n_core = _in_full(model.eps_) + _unit(model), len(model.core_sample_indices_)
    if model.k_distances_ is not None:
        eps += f" (auto: the knee of the k-distances of {count(len(model.k_distances_), 'row')})"
    cores = f"{count(n_core, 'row')} with at least {model.min_samples:,} within eps (--min-samples)"
    if not n_core:
        cores += "; raise --eps, or leave it out to have it chosen"
    return [
        Fact("Route", f"DBSCAN, {model.neighbors_} on {model.device_}", neighbors=model.neighbors_),
        Fact("Eps", eps, eps=model.eps_),
        Fact("Core", cores, n_core=n_core, min_samples=model.min_samples),
    ]


def _describe_merges(model: pw.AgglomerativeClustering) -> list[Fact]:
    n_made, heights = model.n_leaves_ - model.n_clusters_, model.distances_
    around = {"last": heights[n_made - 1] if n_made else None, "next": next(iter(heights[n_made:]), None)}
    texts = [f"{side} merge at {at:.6g}{_unit(model)}" for side, at in around.items() if at is not None]
    return [
        Fact("Route", f"{model.linkage} linkage on {model.device_}", linkage=model.linkage),
        Fact("Cut", ", ".join(texts), last_merge=around["last"], next_merge=around["next"]),
    ]


def describe_overlap(model: pw.ThreeWay) -> list[Fact]:
    def share(n_rows: int) -> str:
        return f"{count(n_rows, 'row')} ({n_rows / model.positive_.shape[0]:.1%})"

    n_several = int(np.count_nonzero(np.diff(model.positive_.indptr) >= 2))
    n_possible, n_covers = int(np.count_nonzero(np.diff(model.boundary_.indptr))), len(model.representatives_)
    radius = _in_full(model.delta_) + (" (auto; see --delta)" if model.delta is None else "")
    overlap = f"{share(n_several)} surely in several clusters; {share(n_possible)} possibly in another"
    return [
        Fact("Route", f"three-way on {model.device_}, alpha {model.alpha:g}, beta {model.beta:g}"),
        Fact("Covers", f"{n_covers:,} of radius {radius}", n_covers=n_covers, delta=model.delta_),
        Fact("Overlap", overlap, n_in_several=n_several, n_possibly_in_another=n_possible),
    ]


def _describe_threshold(model: pw.HCAS) -> list[Fact]:
    source = f"the mean of all pairs is {model.mean_similarity_:.4g}"
    if model.threshold is None:
        source = "the mean of all pairs; a higher --threshold finds more clusters"
    text = f"similarity {model.threshold_:.4g} ({source})"
    return [_describe_rounds(model), Fact("Threshold", text, threshold=model.threshold_)]


def _describe_modes(model: pw.KModes) -> list[Fact]:
    text = f"{model.cost_:,.0f} {'mismatch' if model.cost_ == 1 else 'mismatches'}"
    return [_describe_rounds(model), Fact("Cost", text, cost=model.cost_)]


def _describe_prototypes(model: pw.KPrototypes) -> list[Fact]:
    units = "divided by their standard deviations" if (model.scale_ != 1).any() else "as they are"
    text = f"{model.cost_:.6g}, with numbers {units} and {model.gamma_:.6g} for a mismatch (--gamma)"
    return [_describe_rounds(model), Fact("Cost", text, cost=model.cost_, gamma=model.gamma_)]


def _describe_links(model: pw.ROCK) -> list[Fact]:
    theta = f"neighbours have a similarity of at least {model.theta:g} (--theta)"
    facts = [Fact("Route", f"ROCK on {model.device_}"), Fact("Theta", theta, theta=model.theta)]
    if (sample := model.sample_indices_) is not None:
        merged = f"{count(len(sample), 'row')} merged (--sample-size)"
        text = f"{merged}, the others labelled by their neighbours among those"
        facts.append(Fact("Sample", text, sample_size=len(sample)))
    return facts


def _describe_splits(model: Any) -> list[Fact]:
    splits = [
        {"column": model.feature_names_in_[column], "value": value} for _, column, value in model.splits_
    ]
    texts = [
        f"{split['column']} = {'missing' if split['value'] is None else quoted(str(split['value']))}"
        for split in splits
    ]
    route = Fact("Route", f"{type(model).__name__} on {model.device_}")
    return [route, Fact("Splits", list_briefly(texts) or None, splits=splits)]


def _unit(model: Any) -> str:
    return " km" if model.metric == "haversine" else ""


def _in_full(distance: float) -> str:
    """So that giving it back as an option repeats the result."""
    return repr(distance).removesuffix(".0")


_DESCRIBERS: dict[str, Callable[[Any], list[Fact]]] = {
    "density-peaks": _describe_peaks,
    "kmeans": _describe_kmeans,
    "dbscan": _describe_cores,
    "agglomerative": _describe_merges,
    "bisecting-kmeans": lambda model: _describe_inertia(model, "bisecting k-means"),
    "three-way": describe_overlap,
    "hcas": _describe_threshold,
    "kmodes": _describe_modes,
    "kprototypes": _describe_prototypes,
    "rock": _describe_links,
    **dict.fromkeys(("mgr", "mtmdp", "mnig"), _describe_splits),
}
