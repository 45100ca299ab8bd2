"""Chooses how a linkage's tree is built, from the rule and the form of the input."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from peakwise_kernels import Array, Backend
from peakwise_kernels.linkage import Rule, condense

from ..distances.edges import Edges
from ..distances.precomputed import Precomputed
from ..distances.spaces import Space
from ..neighbors.routes import check_search_memory
from ..unchecked import point_type
from ..validation import check_choice
from .centers import link_centers
from .connectivity import Connectivity, link_graph
from .matrices import link_matrix, link_measured, link_single, require_matrix_memory
from .spanning import spanning_tree
from .tree import MergeTree

RULES = {rule.name.lower(): rule for rule in Rule}
_CENTER_VALUE_BYTES = 36  # what a linkage with centres takes for each value of X


def choose_rule(option: str, name: str, metric: Any) -> Rule:
    check_choice(option, name, RULES)
    if RULES[name].has_centers and metric not in ("euclidean", "mahalanobis", "precomputed"):
        raise ValueError(
            f"{name.capitalize()} linkage can only work with Euclidean distances, not with "
            f"metric={metric!r}. Choose single, complete, average or weighted linkage."
        )
    return RULES[name]


def check_tree_memory(X: Any, space: Space, rule: Rule, device: str) -> None:
    """For what grows with the rows. `require_matrix_memory` refuses a matrix."""
    more = max(0, _CENTER_VALUE_BYTES / point_type(X).itemsize - 4) if rule.has_centers else 0
    check_search_memory(X, space, device, 160, "Use BisectingKMeans, or cluster a sample.", more_copies=more)


def check_table(space: Space, X: Any, estimator: Any = None) -> Array:
    table = space.check(X, estimator)
    if isinstance(table, Edges):
        raise TypeError(
            "A sparse graph lacks some distances, and linkage needs them all. Pass a dense matrix, or pass "
            "the rows as X and the graph as connectivity."
        )
    if len(table) < 2:
        raise ValueError("X has 1 sample, and a merge takes two.")
    return table


def build_tree(
    backend: Backend, space: Space, table: Array, rule: Rule, connectivity: Connectivity | None = None
) -> MergeTree:
    if connectivity is not None:
        if rule.has_centers and isinstance(space, Precomputed):
            raise ValueError(
                f"With connectivity, {rule.name.lower()} linkage needs rows, not their distances."
            )
        return link_graph(backend, space, space.fit(backend, table), connectivity, rule)
    if isinstance(space, Precomputed) and rule is Rule.SINGLE:
        return link_single(backend, table, len(table))
    if isinstance(space, Precomputed):
        matrix = backend.asarray(table)
        return _link_given(
            backend,
            len(matrix),
            matrix.dtype,
            rule,
            lambda dtype: condense(
                backend.xp, len(matrix), dtype, lambda top, bottom: matrix[top:bottom, top:]
            ),
        )
    return _link_rows(backend, space, space.fit(backend, table), rule)


def link_condensed(backend: Backend, values: Array, rule: Rule, *, copy: bool) -> MergeTree:
    n_rows = (1 + math.isqrt(1 + 8 * len(values))) // 2
    if n_rows * (n_rows - 1) // 2 != len(values):
        raise ValueError(
            f"A 1D array is read as a condensed matrix, which has n (n - 1) / 2 values for n rows, not "
            f"{len(values):,}. For one column of observations, pass y[:, None]."
        )
    if rule is Rule.SINGLE:
        return link_single(backend, values, n_rows)
    return _link_given(
        backend, n_rows, values.dtype, rule, lambda dtype: backend.asarray(values).astype(dtype, copy=copy)
    )


def _link_given(
    backend: Backend, n_rows: int, dtype: Any, rule: Rule, fetch: Callable[[Any], Array]
) -> MergeTree:
    dtype = np.float64 if rule.has_centers else dtype
    require_matrix_memory(backend, n_rows, dtype)
    return link_matrix(backend, fetch(dtype), backend.xp.ones(n_rows), rule)


def _link_rows(backend: Backend, space: Space, points: Array, rule: Rule) -> MergeTree:
    """Copies of a row merge first, at height 0, and go on as one cluster."""
    xp, first = backend.xp, backend.first_occurrences(points)
    is_first = first == xp.arange(len(points), dtype=np.int32)
    if bool(is_first.all()):
        return _link_distinct(backend, space, points, xp.ones(len(points)), rule)
    originals, copies = xp.flatnonzero(is_first), xp.flatnonzero(~is_first)
    sizes = backend.sum_per_label(first, None, len(points)).take(originals)
    tree = _link_distinct(backend, space, points.take(originals, axis=0), sizes, rule)
    pairs = (
        backend.to_host(xp.stack([first.take(copies), copies], axis=1)),
        backend.to_host(originals)[tree.pairs],
    )
    return MergeTree(
        np.concatenate(pairs, dtype=np.int32), np.concatenate([np.zeros(len(copies)), tree.heights])
    )


def _link_distinct(backend: Backend, space: Space, points: Array, sizes: Array, rule: Rule) -> MergeTree:
    if len(points) == 1:
        return MergeTree(np.empty((0, 2), np.int32), np.empty(0))
    if rule is Rule.SINGLE:
        return spanning_tree(backend, points, space.metric)
    if rule.has_centers:
        return link_centers(backend, points, sizes, rule)
    return link_measured(backend, points, space.metric, sizes, rule)
