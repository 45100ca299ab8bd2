"""The options of `--method agglomerative` and `--method bisecting-kmeans`."""

import math
from enum import StrEnum
from typing import Annotated

from typer import Option

from peakwise.cli.metric import SEARCH_ONLY, Metric
from peakwise.io.errors import UsageError

_PANEL = "Hierarchical clustering"


class Linkage(StrEnum):
    ward = "ward"
    single = "single"
    complete = "complete"
    average = "average"
    weighted = "weighted"
    centroid = "centroid"
    median = "median"


class Strategy(StrEnum):
    biggest_inertia = "biggest-inertia"
    largest_cluster = "largest-cluster"


LinkageOption = Annotated[
    Linkage | None,
    Option(metavar="RULE", help=f"{', '.join(Linkage)}. Default: the first.", rich_help_panel=_PANEL),
]
DistanceThreshold = Annotated[
    float | None,
    Option(metavar="D", help="In place of -k: merge only below this distance.", rich_help_panel=_PANEL),
]
BisectingStrategy = Annotated[
    Strategy | None,
    Option(metavar="RULE", help=f"What to split: {' (default) or '.join(Strategy)}.", rich_help_panel=_PANEL),
]


def check_hierarchy(
    method: str, n_clusters: int | None, linkage: Linkage | None, threshold: float | None, metric: Metric
) -> None:
    """The estimators refuse these too, but only after the file is read."""
    if method == "bisecting-kmeans" and n_clusters is None:
        raise UsageError("--method bisecting-kmeans needs -k")
    if method == "bisecting-kmeans" and metric not in (Metric.euclidean, Metric.cosine):
        raise UsageError("--method bisecting-kmeans takes --metric euclidean or cosine")
    if method != "agglomerative":
        return
    if (n_clusters is None) == (threshold is None):
        raise UsageError("--method agglomerative needs either -k or --distance-threshold")
    if threshold is not None and not 0 <= threshold < math.inf:
        raise UsageError(f"--distance-threshold must be a number of at least 0, not {threshold}")
    if metric in SEARCH_ONLY:
        from peakwise.hierarchy.borrowed import SCIPY_METRICS

        if metric not in SCIPY_METRICS:
            raise UsageError(f"--method agglomerative does not take --metric {metric}")
    has_centers = linkage in (None, Linkage.ward, Linkage.centroid, Linkage.median)
    if has_centers and metric not in (Metric.euclidean, Metric.mahalanobis, Metric.precomputed):
        raise UsageError(f"--metric {metric} needs --linkage single, complete, average or weighted")
