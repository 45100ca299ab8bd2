"""Turns the `metric` and `metric_params` options into a space."""

import math
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from peakwise_kernels import Metric

from ..validation import check_choice, check_positive
from .foreign import FOREIGN_METRICS, AnyMetric, Foreign, takes_sparse
from .mahalanobis import Whitened
from .precomputed import Precomputed
from .spaces import Directions, Space, Sphere, Torus

MetricParams: TypeAlias = Mapping[str, Any] | None

# Differences within a shorter period would underflow when squared in float32.
_SHORTEST_PERIOD = 1e-8


def _sphere(degrees: bool = False, sphere_radius: float = 1.0) -> Space:
    if not isinstance(degrees, bool | np.bool_):
        raise ValueError(f"degrees must be True or False, not {degrees!r}.")
    check_positive("sphere_radius", sphere_radius)
    return Sphere(Metric("haversine", sphere_radius=float(sphere_radius)), degrees)


def _torus(periods: Any = None) -> Space:
    if periods is None or np.ndim(periods) > 1 or np.size(periods) == 0:
        raise ValueError(
            "metric='periodic' needs a period for each column, or None where a column does not wrap, "
            "as in metric_params={'periods': [360, None]}."
        )
    lengths = [math.inf if period is None else period for period in np.array(periods, object, ndmin=1)]
    for length in lengths:
        if length != math.inf:
            check_positive("A period, unless None,", length)
        if length < _SHORTEST_PERIOD:
            raise ValueError(f"A period of {length:g} is too short. Rescale its column.")
    return Torus(Metric("periodic", tuple(map(float, lengths))))


# Each metric's space, and the parameters it takes.
_SPACES: dict[str, tuple[Callable[..., Space], tuple[str, ...]]] = {
    "euclidean": (lambda: Space(Metric("euclidean")), ()),
    "sqeuclidean": (lambda: Space(Metric("sqeuclidean")), ()),
    "manhattan": (lambda: Space(Metric("manhattan")), ()),
    "chebyshev": (lambda: Space(Metric("chebyshev")), ()),
    "cosine": (lambda: Directions(Metric("cosine")), ()),
    "mahalanobis": (Whitened, ("VI",)),
    "haversine": (_sphere, ("degrees", "sphere_radius")),
    "periodic": (_torus, ("periods",)),
    "precomputed": (Precomputed, ("squared",)),
}
METRICS = tuple(_SPACES)
_ALIASES = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan", "infinity": "chebyshev"}
_POWERS = {1: "manhattan", 2: "euclidean", math.inf: "chebyshev"}


def choose_space(metric: str, metric_params: MetricParams) -> Space:
    name = _ALIASES.get(metric, metric) if isinstance(metric, str) else metric
    check_choice("metric", name, _SPACES)
    make, accepted = _SPACES[name]
    params = {} if metric_params is None else metric_params
    if not isinstance(params, Mapping) or not set(params) <= set(accepted):
        wanted = f"a dict with {' or '.join(map(repr, accepted))}" if accepted else "None"
        found = list(params) if isinstance(params, Mapping) else params
        raise ValueError(f"With metric={metric!r}, metric_params must be {wanted}, not {found!r}.")
    return make(**params)


def resolve_metric(
    metric: AnyMetric, params: MetricParams, p: float | None = None
) -> tuple[AnyMetric, MetricParams]:
    """Minkowski's distance goes by another name where it has one.

    As in scikit-learn, no other has a use for `p`, and one in `params` goes first.
    """
    if p is not None and p != math.inf:
        check_positive("p", p)
    if metric in ("minkowski", "p") and isinstance(given := {} if params is None else params, Mapping):
        given = {"p": 2 if p is None else p, **given}
        if len(given) == 1 and isinstance(given["p"], Real) and float(given["p"]) in _POWERS:
            return _POWERS[float(given["p"])], None
        return "minkowski", given
    return _ALIASES.get(metric, metric) if isinstance(metric, str) else metric, params


def choose_search_space(X: Any, metric: AnyMetric, metric_params: MetricParams, neighbors: str) -> Space:
    """For a neighbour search, where pynndescent takes over what the tiles do not cover."""
    name, params = resolve_metric(metric, metric_params)
    if not callable(name):
        check_choice("metric, unless a function,", name, [*_SPACES, *FOREIGN_METRICS])
        if name == "precomputed" and neighbors == "nndescent":
            raise ValueError(
                "neighbors='nndescent' searches among rows, so it takes no precomputed distances."
            )
        if name == "precomputed" or (name in _SPACES and not sparse.issparse(X)):
            return choose_space(name, params)
    space = Foreign(name, params, is_sparse=sparse.issparse(X))
    if neighbors == "approximate":
        raise ValueError(f"neighbors='approximate' does not take {space.describe()}. Choose 'nndescent'.")
    return space


def takes_sparse_rows(metric: AnyMetric, neighbors: str, device: str) -> bool:
    name, may_use_cpu = resolve_metric(metric, None)[0], device in ("auto", "cpu")
    return name == "precomputed" or (may_use_cpu and neighbors != "approximate" and takes_sparse(name))
