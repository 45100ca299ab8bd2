"""The rounds of weighted fuzzy c-means."""

import math
from collections.abc import Callable
from numbers import Real
from typing import NamedTuple

from peakwise_kernels import Array, Backend
from peakwise_kernels.memberships import Blend, Step

# Memberships are left out of the sums if they are this much smaller than the tolerance.
_NEGLIGIBLE, _LOOSEST = 1e-2, 1e-3


class Settled(NamedTuple):
    centers: Array
    step: Step  # taken from those centres, so it holds their weights; the blend has their labels
    n_rounds: int


def check_fuzzifier(m: object) -> None:
    if not isinstance(m, Real) or not 1 < float(m) < math.inf:
        raise ValueError(f"m must be a finite number above 1, not {m!r}. For hard clusters use KMeans.")


def open_blend(backend: Backend, X: Array, weights: Array | None, m: float, tol: float) -> Blend:
    return backend.memberships.blend(X, weights, float(m), _NEGLIGIBLE * min(float(tol), _LOOSEST))


def settle(
    blend: Blend,
    step: Step,
    max_rounds: int,
    tol: float,
    *,
    least_gain: float = 0.0,
    report: Callable[[int], None] | None = None,
) -> Settled:
    """Go on from the first step, until no centre would move more than `tol` deviations of the rows.

    Rounds also end when they would gain less than the share `least_gain` of the objective.
    """
    for n_rounds in range(1, max_rounds + 1):
        centers = step.centers
        step = blend.step(centers)
        if report:
            report(n_rounds)
        if step.move <= tol or step.gain < least_gain * step.objective:
            break
    return Settled(centers, step, n_rounds)
