"""Small jobs that between them call every kernel that a method can need.

A kernel is compiled for the types of its arguments, not their sizes. So a table only has to be large enough,
and an option set, for each route to be taken.
"""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils.validation import has_fit_parameter

import peakwise as pw
import peakwise_kernels
from peakwise_kernels import Array

from ..hierarchy.building import RULES
from ..registry import CATEGORICAL_METHODS, DEFAULT_METHOD, method_class
from . import FUNCTIONS

# For the kd-tree, a scan of few rows, and filtered scans.
_SHAPES = [(4500, 2), (300, 64), (2000, 64)]
# So wide that many centres keep bounds on rounded rows, as do those of an approximate search's cells, and
# that linkages go through all tiles.
_WIDE_SHAPE = (2800, 200)
_LONG_SHAPE = (70_000, 2)  # starting centres are found on a sample
_LONG_LISTS = 40
_N_GROUPS = 5
# Tried one at a time, on the methods that have these parameters.
_OPTIONS: list[dict[str, Any]] = [
    {},
    {"n_clusters": 48},
    {"neighbors": "approximate"},
    {"density": "cutoff"},
    {"density": "gaussian"},
    {"centers": "gamma", "n_clusters": _N_GROUPS},
    {"halo": True},
    {"eps": "auto"},
    {"radius": "entropy"},
    {"chunk_size": 200},
    {"categorical": [0, 1, 2, 3]},
    *({"linkage": name} for name in RULES),
]


def warm(name: str, dtype: str, metric: str, device: str) -> bool:
    """Run the trials of a method, or else of the functions. Says whether it takes this metric."""
    trials = _function_trials if name == FUNCTIONS else partial(_method_trials, name)
    n_passed, refusal = 0, None
    with warnings.catch_warnings(action="ignore"):
        for X in _codes(dtype) if name in CATEGORICAL_METHODS else _tables(name, dtype):
            for trial in trials(X, {"device": device, "n_jobs": 1} | _measuring(metric, X.shape[1])):
                try:
                    trial()
                    n_passed += 1
                except ValueError as error:  # the method does not take this option, or this table
                    refusal = error
    if refusal and not n_passed and metric == "euclidean":
        raise refusal
    return n_passed > 0


def _tables(name: str, dtype: str) -> Iterator[Array]:
    """Groups of rows, small enough to be angles. Two rows are equal, and the last is far from all."""
    random = np.random.default_rng(0)
    moves_centers = name != FUNCTIONS and "n_init" in method_class(name)().get_params()
    is_wide = moves_centers or name in (DEFAULT_METHOD, "agglomerative", FUNCTIONS)
    for n_rows, n_columns in _SHAPES + [_WIDE_SHAPE] * is_wide + [_LONG_SHAPE] * moves_centers:
        centers = random.normal(0, 8 / n_columns**0.5, (_N_GROUPS, n_columns))
        X = centers[random.integers(_N_GROUPS, size=n_rows)] + random.normal(size=(n_rows, n_columns))
        X[1], X[-1] = X[0], 30
        yield (X / 32).astype(dtype)


def _codes(dtype: str) -> Iterator[Array]:
    """Codes are stored in as few bytes as their number allows."""
    random = np.random.default_rng(0)
    for n_values in (3, 300):
        groups = random.integers(_N_GROUPS, size=(900, 1))
        X = np.where(random.random((900, 8)) < 0.8, groups, random.integers(3, size=(900, 8)))
        X[:, 0] = np.arange(len(X)) % n_values
        yield X.astype(dtype)


def _measuring(metric: str, n_columns: int) -> dict[str, Any]:
    if metric == "euclidean":
        return {}
    return {"metric": metric} | (
        {"metric_params": {"periods": [4] * n_columns}} if metric == "periodic" else {}
    )


def _method_trials(name: str, X: Array, settings: dict[str, Any]) -> Iterator[Callable[[], object]]:
    method = method_class(name)
    known = method().get_params().keys()
    for options in _OPTIONS:
        if (settings | options).keys() <= known:
            yield partial(_use, method(**settings, **options), X)
            if not options:
                yield partial(_use, method(**settings), X, sample_weight=1.0 + np.arange(len(X)) % 2)


def _use(model: Any, X: Array, **weights: Array) -> None:
    if weights and not has_fit_parameter(model, "sample_weight"):
        return
    model.fit(X[:-1], **weights)
    for name in ("predict", "predict_proba", "transform", "partial_fit"):
        if hasattr(model, name):
            getattr(model, name)(X)


def _function_trials(X: Array, settings: dict[str, Any]) -> Iterator[Callable[[], object]]:
    labels, machine = np.arange(len(X)) % _N_GROUPS, {name: settings[name] for name in ("device", "n_jobs")}
    for neighbors in ("exact", "approximate"):
        yield partial(pw.knn_graph, X, 16, neighbors=neighbors, **settings)
    yield partial(pw.knn_graph, X, _LONG_LISTS, neighbors="exact", **settings)
    # Beside so far a row, a filter's error bound leaves nothing out, and the search goes another way.
    yield partial(pw.knn_graph, np.vstack([X, X[-1:] * 1e6]), 16, neighbors="exact", **settings)
    yield partial(pw.pairwise_distances, X[:100], **settings)
    yield partial(pw.metrics.silhouette_score, X, labels, **settings)
    yield partial(pw.metrics.calinski_harabasz_score, X, labels, **machine)
    yield partial(peakwise_kernels.nearest_centers, X, X[:48], **machine)
    if "metric_params" not in settings:
        yield partial(_search, X, settings)


def _search(X: Array, settings: dict[str, Any]) -> None:
    index = peakwise_kernels.SearchIndex(X, **settings)
    index.query(X, 1)
    index.count_within(0.01)
    index.components(0.01)
