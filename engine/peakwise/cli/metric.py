"""`--metric` and `--periods`. Unlike the library, the command line takes degrees and kilometres."""

import math
from collections.abc import Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from peakwise.cli.facts import Fact
from peakwise.cli.options import METHOD
from peakwise.io.errors import UsageError, quoted
from peakwise.tables.names import LATITUDES, LONGITUDES, words_of

EARTH_RADIUS = 6371.0088  # the mean, in kilometres


class Metric(StrEnum):
    euclidean = "euclidean"
    sqeuclidean = "sqeuclidean"
    manhattan = "manhattan"
    chebyshev = "chebyshev"
    cosine = "cosine"
    mahalanobis = "mahalanobis"
    haversine = "haversine"
    periodic = "periodic"
    precomputed = "precomputed"


_HELP = f"{', '.join(Metric)}. Haversine takes latitude and longitude in degrees, and gives kilometres."
MetricOption = Annotated[Metric, Option(metavar="NAME", help=_HELP, rich_help_panel=METHOD)]
# Those of pynndescent's that take no parameters.
SEARCH_ONLY = (
    *("braycurtis", "canberra", "correlation", "spearmanr", "true_angular", "tsss", "hamming"),
    *("jaccard", "dice", "matching", "kulsinski", "rogerstanimoto", "russellrao", "sokalmichener"),
    *("sokalsneath", "yule", "hellinger", "jensen_shannon", "symmetric_kl", "wasserstein_1d"),
    "circular_kantorovich",
)
if TYPE_CHECKING:
    SearchMetric = Metric
else:
    SearchMetric = StrEnum("SearchMetric", [*(metric.value for metric in Metric), *SEARCH_ONLY])
SearchMetricOption = Annotated[
    SearchMetric | None,
    Option(
        metavar="NAME",
        help=f"{_HELP} Density peaks, DBSCAN and agglomerative take more, such as hamming and jaccard.",
        rich_help_panel=METHOD,
    ),
]
Periods = Annotated[
    str | None,
    Option(metavar="360,none", help="With --metric periodic: each column's period.", rich_help_panel=METHOD),
]


def metric_options(metric: Metric, periods: str | None) -> dict[str, Any]:
    """The library's `metric` and `metric_params`."""
    if (metric == Metric.periodic) != (periods is not None):
        raise UsageError("--metric periodic and --periods go together")
    params: dict[str, Any] | None = None
    if periods is not None:
        params = {"periods": [_parse_period(word.strip()) for word in periods.split(",")]}
    elif metric == Metric.haversine:
        params = {"degrees": True, "sphere_radius": EARTH_RADIUS}
    return {"metric": metric.value, "metric_params": params}


def check_skipping(metric: str, skips_missing: bool) -> None:
    if metric == Metric.precomputed and skips_missing:
        raise UsageError("--metric precomputed needs every distance, so it does not take --missing skip")


def describe_metric(options: dict[str, Any], names: Sequence[str]) -> list[Fact]:
    """No line for the default. Refuses columns that do not suit the metric."""
    text, names = options["metric"], [name.strip() for name in names]
    if text == Metric.haversine:
        if len(names) != 2 or _is_named(names[0], LONGITUDES, "x") or _is_named(names[1], LATITUDES, "y"):
            raise UsageError("--metric haversine takes two columns, latitude first: give --columns LAT,LON")
        text += f" in km, from latitude {names[0]} and longitude {names[1]} in degrees"
    elif text == Metric.periodic:
        periods = options["metric_params"]["periods"]
        if len(periods) not in (1, len(names)):
            raise UsageError(f"--periods gives {len(periods)} periods for {len(names)} columns")
        pairs = zip(names, periods * (len(names) // len(periods)), strict=True)
        text += "".join(f", {name} wraps at {period:g}" for name, period in pairs if period)
    return [Fact("Metric", None if text == Metric.euclidean else text, metric=options["metric"])]


def _is_named(name: str, axis: set[str], letter: str) -> bool:
    return name.lower() == letter or not axis.isdisjoint(words_of(name))


def _parse_period(word: str) -> float | None:
    if word.lower() in ("", "none"):
        return None
    try:
        if 0 < (period := float(word)) < math.inf:
            return period
    except ValueError:
        pass
    raise UsageError(f"--periods takes positive numbers or none, not {quoted(word)}")
