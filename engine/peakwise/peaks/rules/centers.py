"""Rules that read the centres, and so their number, off the decision graph."""

import math
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from peakwise_kernels import Array, Backend

from ...validation import check_choice, check_count, check_positive, check_switch
from ..centers import above_thresholds, can_lead, chosen_centers, leading_rows
from ..checks import RuleParams, check_between, check_rule_params
from ..parents import DecisionGraph
from ..rows import Rows
from ..rule_names import CENTER_RULES
from .extremes import extreme_value_quantile


class Plot:
    """A decision graph as the rules see it. A weight beyond 1 stands for copies, whose delta is 0."""

    def __init__(self, backend: Backend, decision: DecisionGraph, weights: Array | None = None) -> None:
        self.backend, self.xp, self.decision = backend, backend.xp, decision
        self.density, self.delta = decision.density, decision.delta.astype(np.float64)
        self.weights = self.xp.ones(len(self.delta)) if weights is None else weights
        self.originals = self.xp.minimum(self.weights, 1)
        self.total = float(self.weights.sum())
        self.n_copies = float((self.weights - self.originals).sum())

    def mean_density(self) -> float:
        return float((self.weights * self.density).sum()) / self.total

    def moments(self, values: Array) -> tuple[float, float]:
        """The mean and standard deviation of something that is 0 for a copy."""
        mean = float((self.originals * values).sum()) / self.total
        squares = float((self.originals * (values - mean) ** 2).sum()) + self.n_copies * mean**2
        return mean, math.sqrt(squares / self.total)

    def scaled(self) -> tuple[Array, Array]:
        """Density and delta from 0 to 1."""
        shortest = 0.0 if self.n_copies else float(self.delta.min())
        above = self.density - self.density.min(), self.delta - shortest
        return above[0] / (float(above[0].max()) or 1), above[1] / (float(above[1].max()) or 1)

    def slopes(self, gamma: Array) -> Array:
        """The drops along the descending values. Two copies show all that any number would."""
        copies = self.xp.zeros(min(math.ceil(self.n_copies), 2))
        ascending = self.xp.sort(self.xp.concatenate([copies, gamma]))
        return (ascending[1:] - ascending[:-1])[::-1]

    def highest(self, gamma: Array, count: int) -> Array:
        count = min(count, int(can_lead(self.decision).sum()))
        return leading_rows(self.backend, self.decision, count, gamma)

    def where(self, is_chosen: Array) -> Array:
        return chosen_centers(self.backend, self.decision, is_chosen)

    def last_reaching(self, values: Array, limit: float) -> int:
        """Counted from 1. The limit is a mean, which rounding can lift above values that are all equal."""
        return int(self.xp.flatnonzero(values >= min(limit, float(values.max())))[-1]) + 1


def box(plot: Plot, *, min_density: float | None = None, min_delta: float | None = None) -> Array:
    """Rows above both limits. With neither: at least the mean density, and twice the deviation of delta."""
    if min_density is None and min_delta is None:
        return plot.where(
            (plot.density >= plot.mean_density()) & (plot.delta >= 2 * plot.moments(plot.delta)[1])
        )
    limits = (-math.inf if limit is None else limit for limit in (min_density, min_delta))
    return above_thresholds(plot.backend, plot.decision, *limits)


def slope(plot: Plot) -> Array:
    """Rows up to the last bend of the sorted, scaled gamma that reaches the mean bend."""
    density, delta = plot.scaled()
    slopes = plot.slopes(density * delta)
    if len(slopes) < 2:
        return plot.highest(density * delta, 1)
    bends = plot.xp.abs(slopes[1:] - slopes[:-1])
    mean = float(bends.sum()) / (len(density) + plot.n_copies - 2 if plot.n_copies > 2 else len(bends))
    return plot.highest(density * delta, plot.last_reaching(bends, mean))


def weighted_slope(plot: Plot, *, max_clusters: int = 49) -> Array:
    """Rows up to the steepest drop of the sorted, scaled gamma, each drop weighted by the rows before it."""
    density, delta = plot.scaled()
    slopes = plot.slopes(density * delta)[:max_clusters]
    count = int((slopes * plot.xp.arange(len(slopes))).argmax()) + 1 if len(slopes) else 1
    return plot.highest(density * delta, count)


def gap(plot: Plot, *, above_means: bool = True) -> Array:
    """Rows up to the last gap in the sorted, scaled gamma that reaches the mean gap.

    With `above_means`, only rows above the mean density and the mean delta take part.
    """
    density, delta = plot.scaled()
    gamma = density * delta
    if above_means:
        takes_part = (plot.density > plot.mean_density()) & (plot.delta > plot.moments(plot.delta)[0])
        ascending = plot.xp.sort(gamma[takes_part])
        gaps, gamma = (ascending[1:] - ascending[:-1])[::-1], plot.xp.where(takes_part, gamma, -np.inf)
        n_gaps = float(len(gaps))
    else:
        gaps, n_gaps = plot.slopes(gamma), len(gamma) + plot.n_copies - 1
    return plot.highest(gamma, plot.last_reaching(gaps, float(gaps.sum()) / n_gaps) if len(gaps) else 1)


def chebyshev(plot: Plot, *, deviations: float = 2.0) -> Array:
    """Rows whose lesser of scaled density and delta is so many standard deviations above its mean."""
    theta = plot.xp.minimum(*plot.scaled())
    mean, deviation = plot.moments(theta)
    return plot.where(theta > mean + deviations * deviation)


def gev(plot: Plot, *, quantile: float = 0.99) -> Array:
    """Rows whose lesser of scaled density and delta is above a quantile of a fitted extreme value law."""
    xp = plot.xp
    theta = xp.minimum(*plot.scaled())
    values, weights = theta, plot.originals
    if plot.n_copies:
        values = xp.concatenate([theta, xp.zeros(1)])
        weights = xp.concatenate([weights, xp.full(1, plot.n_copies)])
    limit = extreme_value_quantile(plot.backend.to_host(values), plot.backend.to_host(weights), quantile)
    if limit is None:
        warnings.warn(
            "No extreme value law fits these rows, so Chebyshev's rule picks the centres.", stacklevel=2
        )
        return chebyshev(plot)
    return plot.where(theta > limit)


def _check_limit(name: str, value: object) -> None:
    if value is not None:
        check_between(name, value, -math.inf, math.inf)


_RULES: dict[str, Callable[..., Array]] = dict(
    zip(CENTER_RULES, (box, slope, weighted_slope, gap, gev, chebyshev), strict=True)
)
_CHECKS: dict[str, Callable[[str, Any], None]] = {
    "min_density": _check_limit,
    "min_delta": _check_limit,
    "max_clusters": partial(check_count, optional=False),
    "above_means": check_switch,
    "deviations": check_positive,
    "quantile": partial(check_between, low=0, high=1, ends=False),
}


def check_center_params(centers: object, params: object) -> None:
    check_rule_params(
        "centers", centers, _RULES.get(centers) if isinstance(centers, str) else None, params, _CHECKS
    )


def check_center_rule(rule: str, params: object) -> None:
    check_choice("centers", rule, CENTER_RULES)
    check_center_params(rule, params)


def apply_center_rule(plot: Plot, rule: str, params: RuleParams) -> Array:
    return _RULES[rule](plot, **(params or {}))


def centers_by_rule(rows: Rows, decision: DecisionGraph, rule: str, **params: Any) -> Array:
    """The centres that a rule of `centers=` picks, densest first."""
    check_center_rule(rule, params)
    return apply_center_rule(Plot(rows.backend, decision), rule, params)
