"""Fits a generalised extreme value law by maximum likelihood."""

import math
from typing import Any

import numpy as np

from peakwise_kernels import Array

_FIRST_SHAPE = 0.1
_MOST_VALUES, _EXACT_ENDS = 8192, 1024


def extreme_value_quantile(values: Array, weights: Array, quantile: float) -> float | None:
    """Of the law fitted to weighted values on the host, or None where the likelihood has no maximum."""
    from scipy.optimize import minimize  # slow to import

    mean = float(np.average(values, weights=weights))
    deviation = math.sqrt(np.average((values - mean) ** 2, weights=weights))
    if not deviation:
        return None
    values, weights = _condense((values - mean) / deviation, weights / weights.sum())

    def misfit(law: Array) -> float:
        shape, location, log_scale = law
        with np.errstate(all="ignore"):
            reduced = (values - location) * np.exp(-log_scale)
            reduced = np.log1p(shape * reduced) / shape if shape else reduced
            total = float(log_scale + (weights * ((1 + shape) * reduced + np.exp(-reduced))).sum())
        return total if math.isfinite(total) else math.inf

    start = np.array([_FIRST_SHAPE, 0, 0])
    if misfit(start) == math.inf:
        return None
    options: Any = {
        "initial_simplex": np.vstack([start, start - 0.1 * np.eye(3)]),
        "xatol": 1e-6,
        "maxfev": 2000,
    }
    fit = minimize(misfit, start, method="Nelder-Mead", options=options)
    shape, location, log_scale = fit.x
    # Many equal values at one end let the likelihood grow without bound, as the law collapses onto them.
    if not fit.success or shape <= -1 or log_scale < math.log(1e-9):
        return None
    gumbel = -math.log(-math.log(quantile))
    reduced = math.expm1(min(shape * gumbel, 700)) / shape if shape else gumbel
    return float(mean + deviation * (location + math.exp(log_scale) * reduced))


def _condense(values: Array, weights: Array) -> tuple[Array, Array]:
    """Many values become the means of short runs. Both ends, which decide the tails, stay as they are."""
    if len(values) <= _MOST_VALUES:
        return values, weights
    order, ends = np.argsort(values), np.arange(_EXACT_ENDS)
    middle = np.linspace(
        _EXACT_ENDS, len(values) - _EXACT_ENDS, _MOST_VALUES - 2 * _EXACT_ENDS, endpoint=False
    )
    starts = np.concatenate([ends, middle.astype(np.int64), len(values) - _EXACT_ENDS + ends])
    sums, weights = (np.add.reduceat(terms[order], starts) for terms in (values * weights, weights))
    return sums / weights, weights
