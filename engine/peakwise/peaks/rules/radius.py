"""Rules that choose the radius from the rows."""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeAlias

import numpy as np

from peakwise_kernels import Array

from ...metrics.separation import mean_silhouette
from ...validation import check_choice, check_count, check_positive
from ..checks import RuleParams, check_between, check_rule_params
from ..rows import Folded, Rows, smallest_positive
from ..rule_names import RADIUS_RULES
from .pairs import FRACTION, pair_quantiles
from .whales import whale_search

# From a radius to the labels that it leads to.
LabelsAt: TypeAlias = Callable[[float], Array]

_FIELD_FRACTIONS, _SEARCH_FRACTIONS = (0.001, 0.5), (0.005, 0.1)
_SCORED_ROWS = 2000


def fraction(folded: Folded, *, fraction: float = FRACTION) -> float:
    """The distance that this share of all pairs is within."""
    return pair_quantiles(folded, fraction)(fraction)


def knn_spread(folded: Folded, *, n_neighbors: int = 20) -> float:
    """The mean distance to the last neighbour, plus its standard deviation."""
    backend, rows = folded.backend, folded.rows
    k = min(n_neighbors, max(len(rows), math.floor(rows.weights.sum())) - 1)
    graph = backend.neighbors(rows.index, min(k, len(rows) - 1))
    last = backend.neighbor_distances(graph, rows.weights if rows.is_weighted else None, k)[1]
    return _mean_plus_deviation(last, rows.weights) or smallest_positive(graph.distances[:, 0])


def spread_radius(rows: Rows, k: int) -> float:
    """As the rule "knn-spread", but from the rows' own lists."""
    last = rows.neighbors(k).distances[:, -1].astype(np.float64)
    return _mean_plus_deviation(last, rows.unfolded.weights) or rows.smallest_distance


def _mean_plus_deviation(distances: Array, weights: Array) -> float:
    weights = weights / min(float(weights.min()), 1)
    total = float(weights.sum())
    mean = float((weights * distances).sum()) / total
    return mean + math.sqrt(float((weights * (distances - mean) ** 2).sum()) / (total - 1))


def entropy(folded: Folded, *, n_steps: int = 32) -> float:
    """3 / √2 times the Gaussian's width at which the rows' potentials have the least entropy."""
    log = folded.backend.xp.log
    return 3 / math.sqrt(2) * _least_even_width(folded, n_steps, lambda shares: -shares * log(shares))


def gini(folded: Folded, *, n_steps: int = 32) -> float:
    """The Gaussian's width at which the rows' potentials have the least Gini impurity."""
    return _least_even_width(folded, n_steps, lambda shares: -shares * shares)


def _least_even_width(folded: Folded, n_steps: int, term: Callable[[Array], Array]) -> float:
    backend, index, weights = folded.backend, folded.rows.index, folded.rows.weights
    ends = map(pair_quantiles(folded, _FIELD_FRACTIONS[1]), _FIELD_FRACTIONS)
    widths = np.unique(np.geomspace(next(ends), next(ends), n_steps))
    shared = None
    if index.route in ("kdtree", "tiles"):
        backend.require_memory(8 * n_steps * len(weights), "Try fewer widths, with n_steps.")
        shared = backend.fields.potentials(index, weights, widths)
    evenness = []
    for step, width in enumerate(widths.tolist()):
        potentials = backend.gaussian_sum(index, weights, width) + weights if shared is None else shared[step]
        potentials = backend.xp.maximum(potentials, weights)
        evenness.append(float((weights * term(potentials / (weights * potentials).sum())).sum()))
    return float(widths[np.argmin(evenness)])


def search(
    folded: Folded,
    labels_at: LabelsAt,
    *,
    optimizer: str = "grid",
    scoring: Callable[[Array], float] | None = None,
    n_steps: int = 8,
    n_agents: int = 10,
    n_rounds: int = 20,
) -> float:
    """The radius whose clusters score highest, among those that hold 0.5% to 10% of the pairs.

    `scoring` takes the input rows' labels as a NumPy array. The default is the silhouette of a sample.
    """
    backend, random = folded.backend, folded.search.random()
    radius_at = pair_quantiles(folded, _SEARCH_FRACTIONS[1])
    sample = _draw_positions(folded, random)
    points = folded.points[folded.rows.index.order.take(sample)]

    @cache
    def score(radius: float) -> float:
        labels = labels_at(radius)
        if scoring is None:
            return mean_silhouette(backend, folded.space, points, backend.to_host(labels.take(sample)))
        if math.isnan(value := float(scoring(backend.to_host(folded.rows.per_input_row(backend, labels))))):
            raise ValueError(f"scoring gave NaN for the clusters at radius {radius:g}.")
        return value

    if optimizer == "grid":
        return max(map(radius_at, np.geomspace(*_SEARCH_FRACTIONS, n_steps)), key=score)
    low, high = np.log(_SEARCH_FRACTIONS)
    best = whale_search(lambda x: score(radius_at(math.exp(x))), low, high, n_agents, n_rounds, random)
    return radius_at(math.exp(best))


def _draw_positions(folded: Folded, random: np.random.RandomState) -> Array:
    """One from each of so many equal stretches of the rows' weight. Few rows are all drawn, copies too."""
    backend, ends = folded.backend, np.cumsum(folded.counts())
    size = min(round(ends[-1]), _SCORED_ROWS)
    drawn = np.searchsorted(
        ends[:-1], (np.arange(size) + random.random(size)) * (ends[-1] / size), side="right"
    )
    return backend.positions(folded.rows.index.order, len(ends)).take(backend.asarray(drawn))


def _check_scoring(name: str, value: object) -> None:
    if value is not None and not callable(value):
        raise ValueError(f"{name} must be a function of the labels, or None, not {value!r}.")


_RULES: dict[str, Callable[..., float]] = dict(
    zip(RADIUS_RULES, (fraction, knn_spread, entropy, gini, search), strict=True)
)
_CHECKS: dict[str, Callable[[str, Any], None]] = {
    "fraction": partial(check_between, low=0, high=1, ends=False),
    "optimizer": partial(check_choice, choices=("grid", "whale")),
    "scoring": _check_scoring,
    **dict.fromkeys(("n_neighbors", "n_steps", "n_agents", "n_rounds"), partial(check_count, optional=False)),
}


def check_radius(radius: float | str | None, params: object) -> None:
    if isinstance(radius, str):
        check_choice("radius, unless a number,", radius, RADIUS_RULES)
    elif radius is not None:
        check_positive("radius", radius)
    check_rule_params("radius", radius, _RULES[radius] if isinstance(radius, str) else None, params, _CHECKS)


def apply_radius_rule(folded: Folded, radius: float | str, params: RuleParams, labels_at: LabelsAt) -> float:
    if not isinstance(radius, str):
        return float(radius)
    if len(folded.rows) == 1:
        return 1.0
    arguments = (folded, labels_at) if radius == "search" else (folded,)
    return _RULES[radius](*arguments, **(params or {}))


def radius_by_rule(rows: Rows, rule: float | str, labels_at: LabelsAt | None = None, **params: Any) -> float:
    """The radius that a rule of `radius=` gives. "search" needs a function from a radius to labels."""
    check_radius(rule, params)

    def folded_labels(radius: float) -> Array:
        if labels_at is None:
            raise ValueError("The rule 'search' needs labels_at, to have clusters to score.")
        return rows.fold(labels_at(radius))

    return apply_radius_rule(rows.folded, rule, params, folded_labels)
