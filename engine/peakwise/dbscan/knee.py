"""Chooses eps at the knee of the k-distance curve (after Ester, Kriegel, Sander and Xu, 1996)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from peakwise_kernels import Array, Backend, Graph, Index

# The curve has every row up to this many, and at most as many as have this many neighbours in all.
_MOST_ROWS, _MOST_ENTRIES, _FEWEST_ROWS = 100_000, 1 << 21, 1000
# Lists grow to this length for rows whose neighbours are light.
_LONGEST_LIST = 1024
# The share of the curve's top that is left out: one far outlier would draw the knee to itself.
_OUTLIERS = 0.002


class Curve(NamedTuple):
    """On the host, ascending."""

    distances: Array
    weights: Array


def k_distance_curve(
    backend: Backend, points: Array, index: Index, weights: Array | None, min_samples: int, longest: float
) -> Curve:
    """The least eps at which each row is core, or with `min_samples=1` has a neighbour.

    Many rows are judged by a seeded sample. The space can list at most `longest` rows near any one.
    """
    xp, n_rows = backend.xp, len(points)
    lacks_own_rows = longest < np.inf  # as a sparse graph does
    total = n_rows if weights is None else float(weights.sum())
    needed = min(max(min_samples, 2), total)
    k = min(max(min_samples, 2), n_rows)
    if k > longest:
        raise ValueError(
            f"eps='auto' needs {k - 1} neighbours of each row, but the sparse graph gives some only "
            f"{longest - 1:.0f}. Store more, or give eps as a number."
        )
    rows = backend.asarray(sample_rows(n_rows, k))

    def lists_of(which: Array, length: int) -> Graph:
        """The rows nearest to these rows of the sample, from themselves on."""
        own = rows.take(which)
        lists = backend.query(index, points.take(own, axis=0), length)
        if not lacks_own_rows:
            return lists
        firsts = xp.zeros((len(own), 1), points.dtype), own[:, None]
        pairs = zip(firsts, lists, strict=True)
        return Graph(*(xp.concatenate([first, rest[:, :-1]], axis=1) for first, rest in pairs))

    if weights is None:
        backend.require_memory(len(rows) * k * 12, "Lower min_samples, or give eps as a number.")
        distances = np.sort(backend.to_host(lists_of(xp.arange(len(rows)), k).distances[:, -1]))
        return Curve(distances.astype(np.float64), np.ones(len(rows)))
    longest = min(longest, n_rows, max(k, _LONGEST_LIST))
    distances = _weighted_distances(
        backend, lists_of, len(rows), weights.take(index.order), needed, k, int(longest)
    )
    distances, shares = backend.to_host(distances), backend.to_host(xp.maximum(weights.take(rows), 0))
    kept = np.flatnonzero(np.isfinite(distances) & (shares > 0))
    if not len(kept):
        raise ValueError(
            f"eps='auto' found no row whose {longest:,} nearest rows weigh min_samples={min_samples}. "
            "Scale sample_weight up, or give eps as a number."
        )
    kept = kept[np.argsort(distances[kept])]
    return Curve(distances[kept], shares[kept])


def knee(curve: Curve) -> float:
    """The distance that lies farthest below the line between the curve's ends.

    Rows with enough copies to be core at any eps have no say. If that is all of them, eps joins only copies.
    """
    distances, weights = (values[curve.distances > 0] for values in curve)
    if not len(distances):
        return float(np.finfo(np.float32).tiny)
    shares = weights.cumsum() / weights.sum()
    last = np.searchsorted(shares[:-1], 1 - _OUTLIERS)
    distances, shares = distances[: last + 1], np.minimum(shares[: last + 1] / (1 - _OUTLIERS), 1)
    return float(distances[np.argmax(shares * (distances[-1] - distances[0]) - distances)])


def sample_rows(n_rows: int, k: int) -> Array:
    size = max(_FEWEST_ROWS, min(_MOST_ROWS, _MOST_ENTRIES // k))
    if n_rows <= size:
        return np.arange(n_rows, dtype=np.int32)
    return np.sort(np.random.default_rng(0).choice(n_rows, size, replace=False)).astype(np.int32)


def _weighted_distances(
    backend: Backend,
    lists_of: Callable[[Array, int], Graph],
    n_queries: int,
    weights: Array,
    needed: float,
    k: int,
    longest: int,
) -> Array:
    """Infinite for a query whose longest list is too light."""
    xp = backend.xp
    distances, waiting = xp.full(n_queries, np.inf), xp.arange(n_queries)
    while True:
        batch = max(1, _MOST_ENTRIES // k)
        for start in range(0, len(waiting), batch):
            which = waiting[start : start + batch]
            lists = lists_of(which, k)
            # A list holds its own row already, so the queries go ahead of the rows with no weight to add.
            shifted = Graph(lists.distances, lists.indices + len(which))
            _, last, found = backend.neighbor_distances(
                shifted, xp.concatenate([xp.zeros(len(which)), weights]), needed
            )
            distances[which] = xp.where(found >= needed * (1 - 1e-12), last, np.inf)
        waiting = xp.flatnonzero(distances == np.inf)
        if not len(waiting) or k >= longest:
            return distances
        k = min(4 * k, longest)
