"""Picks centres off the decision graph, and hands their labels down. The densest row is always a centre."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from peakwise_kernels import Array, Backend

from ..labelling import NOISE
from ..neighbors.distinct import DistinctRows
from ..validation import on_host
from .parents import DecisionGraph
from .rows import Rows


class Clusters(NamedTuple):
    """Labels from 0, or -1 for noise."""

    labels: Array
    centers: Array  # the position of each label's centre


def highest_gamma(
    backend: Backend,
    decision: DecisionGraph,
    count: int,
    among_them: Array | None = None,
    *,
    gamma: Array | None = None,
) -> Array:
    """The rows with the largest `gamma`, or density * delta, ties going to the denser."""
    xp = backend.xp
    gamma = decision.density * decision.delta if gamma is None else gamma.copy()
    gamma[int(decision.rank.argmin()) if among_them is None else among_them] = xp.inf
    candidates = xp.flatnonzero(gamma >= xp.partition(gamma, len(gamma) - count)[len(gamma) - count])
    candidates = densest_first(decision, candidates)
    return densest_first(decision, candidates[xp.argsort(-gamma[candidates], kind="stable")[:count]])


def top_centers(rows: Rows, decision: DecisionGraph, count: int, *, gamma: Array | None = None) -> Array:
    """So many rows with the largest `gamma`, or density * delta, densest first. A copy is never one."""
    return leading_rows(rows.backend, decision, count, gamma)


def can_lead(decision: DecisionGraph) -> Array:
    return (decision.delta > 0) | (decision.rank == 0)


def leading_rows(backend: Backend, decision: DecisionGraph, count: int, gamma: Array | None = None) -> Array:
    is_open = can_lead(decision)
    if count > (most := int(is_open.sum())):
        raise ValueError(f"n_clusters is {count}, but this method finds only {most} possible centres.")
    gamma = decision.density * decision.delta if gamma is None else gamma
    return highest_gamma(backend, decision, count, gamma=backend.xp.where(is_open, gamma, -np.inf))


def centers_where(rows: Rows, decision: DecisionGraph, is_chosen: Array) -> Array:
    """The chosen rows and the densest row, densest first. A copy is never one."""
    return chosen_centers(rows.backend, decision, is_chosen)


def chosen_centers(backend: Backend, decision: DecisionGraph, is_chosen: Array) -> Array:
    is_center = is_chosen & (decision.delta > 0) | (decision.rank == 0)
    return densest_first(decision, backend.xp.flatnonzero(is_center))


def assign(rows: Rows, parent: Array, centers: Array) -> Clusters:
    """Centre i starts cluster i, and any other row joins its parent. Every root must be a centre."""
    return follow_parents(rows.backend, parent, centers)


def around_densest(rows: Rows, groups: Array, density: Array) -> Clusters:
    """Make clusters of groups, numbered anyhow from 0, with -1 for noise. Each one's densest row leads it."""
    backend, xp = rows.backend, rows.xp
    members = xp.flatnonzero(groups != NOISE)
    own, ties = groups.take(members), rows.order.take(members).astype(np.float64)
    count = int(groups.max()) + 1
    is_top = density.take(members) == backend.max_per_label(own, density.take(members), count).take(own)
    first = -backend.max_per_label(own[is_top], -ties[is_top], count)
    centers = rows.position.take(xp.sort(first[first < np.inf]).astype(np.int32))
    centers = centers.take(xp.argsort(0.0 - density.take(centers), kind="stable"))
    names = xp.full(count + 1, NOISE, np.int32)
    names[groups.take(centers)] = xp.arange(len(centers), dtype=np.int32)
    return Clusters(names.take(groups), centers)


def above_thresholds(
    backend: Backend, decision: DecisionGraph, min_density: float, min_delta: float
) -> Array:
    chosen = (decision.density > min_density) & (decision.delta > min_delta)
    if not bool(chosen.any()):
        density, delta = (
            f"{float(values.min()):.6g} to {float(values.max()):.6g}" for values in decision[::2]
        )
        raise ValueError(
            f"No row has density above min_density={min_density:g} and delta above min_delta={min_delta:g}. "
            f"Density runs from {density}, and delta from {delta}."
        )
    return chosen_centers(backend, decision, chosen)


def check_center_rows(centers: ArrayLike, n_rows: int) -> Array:
    given = np.asarray(on_host(centers))
    if given.ndim != 1 or given.size == 0 or given.dtype.kind not in "iu":
        raise ValueError(f"centers must be the name of a rule or a list of row numbers, not {centers!r}.")
    if given.min() < 0 or given.max() >= n_rows:
        raise ValueError(f"centers must be row numbers from 0 to {n_rows - 1}, not {centers!r}.")
    return given.astype(np.int64)


def check_different_points(given: Array, points: Array) -> None:
    """`points` has a number for each given row, which equal rows share."""
    distinct, counts = np.unique(points, return_counts=True)
    if counts.max() > 1:
        equal = given[points == distinct[counts.argmax()]]
        raise ValueError(f"centers names rows {equal[0]} and {equal[1]}, which are the same point.")


def at_rows(backend: Backend, rows: DistinctRows, decision: DecisionGraph, given: Array) -> Array:
    """The given input rows in their order, then the densest row if it is not among them."""
    centers = backend.to_host(rows.position[backend.asarray(given)])
    check_different_points(given, centers)
    top = int(decision.rank.argmin())
    return backend.asarray(centers if top in centers else np.append(centers, top))


def follow_parents(backend: Backend, parent: Array, centers: Array) -> Clusters:
    xp = backend.xp
    labels = xp.full(len(parent), -1, xp.int32)
    labels[centers] = xp.arange(len(centers), dtype=xp.int32)
    return Clusters(backend.propagate(parent, labels), centers)


def densest_first(decision: DecisionGraph, positions: Array) -> Array:
    return positions[decision.rank[positions].argsort()]
