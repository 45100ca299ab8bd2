"""The parameters of the main methods as options of `peakwise cluster`, and those that do not go together."""

import math
from enum import StrEnum
from typing import Annotated, Any

from typer import Option

from peakwise.cli.metric import SEARCH_ONLY
from peakwise.cli.options import option_group
from peakwise.cli.parameters import parse_value
from peakwise.io.errors import UsageError, quoted
from peakwise.peaks.rule_names import CENTER_RULES, RADIUS_RULES
from peakwise.registry import DEFAULT_METHOD

# Where the library has scikit-learn's default, and the command finds a value.
_FOUND_BY_DEFAULT: dict[str, dict[str, Any]] = {"kmeans": {"n_clusters": "auto"}, "dbscan": {"eps": "auto"}}

Density = StrEnum("Density", ["knn", "kth", "cutoff", "gaussian"])
Neighbors = StrEnum("Neighbors", ["auto", "exact", "approximate", "nndescent"])
Linkage = StrEnum("Linkage", ["ward", "single", "complete", "average", "weighted", "centroid", "median"])
Strategy = StrEnum("Strategy", {"biggest_inertia": "biggest-inertia", "largest_cluster": "largest-cluster"})

_PEAKS, _KMEANS, _DBSCAN, _HIERARCHY = "Density peaks", "k-means", "DBSCAN", "Hierarchical clustering"


def _option(panel: str, kind: Any, metavar: str, text: str, **limits: Any) -> tuple[Any, None]:
    return Annotated[kind | None, Option(metavar=metavar, help=text, rich_help_panel=panel, **limits)], None


_OPTIONS = {
    "density": _option(_PEAKS, Density, "KIND", "knn (default), kth, cutoff or gaussian."),
    "n_neighbors": _option(_PEAKS, int, "N", "Neighbours of each row.", min=1),
    "radius": _option(_PEAKS, str, "R", f"Of a cutoff or gaussian density; or {', '.join(RADIUS_RULES)}."),
    "centers": _option(_PEAKS, str, "RULE", f"saddle (default), gamma, {', '.join(CENTER_RULES)}."),
    "noise": _option(_PEAKS, str, "SHARE", "Rows to label -1: auto (default), none or a share."),
    "max_radius": _option(_PEAKS, float, "R", "How far a cluster may reach; km on the Earth."),
    "min_cluster_size": _option(_PEAKS, int, "N", "Fewest rows in a cluster.", min=1),
    "halo": (
        Annotated[
            bool, Option("--halo", help="Label each cluster's sparse fringe -1.", rich_help_panel=_PEAKS)
        ],
        False,
    ),
    "neighbors": _option(_PEAKS, Neighbors, "SEARCH", f"{', '.join(Neighbors)}. Default: the first."),
    "min_recall": _option(
        _PEAKS, float, "SHARE", "Of an approximate search. Default: 0.95.", min=0.01, max=1
    ),
    "init": _option(_KMEANS, str, "START", "k-means++ (default), forgy, random-partition, density-peaks."),
    "n_init": _option(_KMEANS, int, "N", "Runs to keep the best of.", min=1),
    "max_iter": _option(_KMEANS, int, "N", "Most rounds in a run.", min=1),
    "max_clusters": _option(_KMEANS, int, "N", "Without -k: the most to try. Default: 10.", min=3),
    "eps": _option(_DBSCAN, str, "R", "How near neighbours are. Default: auto."),
    "min_samples": _option(_DBSCAN, int, "N", "Rows within --eps of a core row. Default: 5.", min=1),
    "linkage": _option(_HIERARCHY, Linkage, "RULE", f"{', '.join(Linkage)}. Default: the first."),
    "distance_threshold": _option(_HIERARCHY, float, "D", "In place of -k: merge only below this distance."),
    "bisecting_strategy": _option(
        _HIERARCHY, Strategy, "RULE", f"What to split: {' (default) or '.join(Strategy)}."
    ),
}


def _given(**values: Any) -> dict[str, Any]:
    """As the library takes them."""
    return {
        name: value.name
        if isinstance(value, StrEnum)
        else parse_value(value)
        if isinstance(value, str)
        else value
        for name, value in values.items()
        if value is not None and value is not False
    }


takes_parameters = option_group("parameters", _OPTIONS, _given)


def check_parameters(method: str, given: dict[str, Any], metric: str) -> None:
    """The estimators refuse these too, but in the library's words, or only after the file is read."""
    if isinstance(radius := given.get("radius"), int | float) and not 0 < radius < math.inf:
        raise UsageError(f"--radius must be a positive number, not {radius}")
    has_radius = given.get("density") in ("cutoff", "gaussian") or "halo" in given
    if method == DEFAULT_METHOD and radius and not has_radius:
        raise UsageError("--radius needs --density cutoff, --density gaussian or --halo")
    if given.get("centers") == "gamma" and ("n_clusters" not in given or "min_cluster_size" in given):
        raise UsageError("--centers gamma needs -k, and does not take --min-cluster-size")
    if isinstance(rows := given.get("centers"), list) and not all(type(row) is int for row in rows):
        raise UsageError("--centers takes the name of a rule, or row numbers with commas between")
    if not isinstance(given.get("init", ""), str):
        raise UsageError(f"--init takes a name, which `peakwise methods {method}` lists")
    if metric in SEARCH_ONLY and given.get("neighbors") == "approximate":
        raise UsageError(f"--metric {metric} takes --neighbors auto, exact or nndescent")
    eps = given.get("eps", "auto")
    if eps != "auto" and not (type(eps) in (int, float) and 0 < eps < math.inf):
        raise UsageError(f"--eps must be a positive number or auto, not {quoted(str(eps))}")
    if method in ("kmeans", "bisecting-kmeans") and metric not in ("euclidean", "cosine"):
        raise UsageError(f"--method {method} takes --metric euclidean or cosine")
    if method == "bisecting-kmeans" and "n_clusters" not in given:
        raise UsageError("--method bisecting-kmeans needs -k")
    if method == "agglomerative":
        _check_merging(given, metric)


def _check_merging(given: dict[str, Any], metric: str) -> None:
    if ("n_clusters" in given) == ("distance_threshold" in given):
        raise UsageError("--method agglomerative needs either -k or --distance-threshold")
    if not 0 <= (threshold := given.get("distance_threshold", 0)) < math.inf:
        raise UsageError(f"--distance-threshold must be a number of at least 0, not {threshold}")
    if metric in SEARCH_ONLY:
        from peakwise.hierarchy.borrowed import SCIPY_METRICS

        if metric not in SCIPY_METRICS:
            raise UsageError(f"--method agglomerative does not take --metric {metric}")
    has_centers = given.get("linkage", "ward") in ("ward", "centroid", "median")
    if has_centers and metric not in ("euclidean", "mahalanobis", "precomputed"):
        raise UsageError(f"--metric {metric} needs --linkage single, complete, average or weighted")


def with_defaults(method: str, given: dict[str, Any]) -> dict[str, Any]:
    no_count = {"n_clusters": None} if "distance_threshold" in given else {}
    return _FOUND_BY_DEFAULT.get(method, {}) | no_count | given
