"""Puts rows into a form that pynndescent takes, and asks it for candidates."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from peakwise_kernels import Array, Backend, Metric
from peakwise_kernels.descent.recipe import pack_metric

from ..distances.measured import Measuring, values_of


class Limits(NamedTuple):
    """Up to so many rows, an exact search is quicker."""

    descend_above: int
    walk_above: int


_ON_TILES = Limits(16_384, 131_072)
_ROWS_PER_BLOCK, _SAMPLE = 4096, 1024


def limits_for(backend: Backend) -> Limits:
    searches: object = backend
    if isinstance(searches, Measuring):
        return Limits(searches.gauge.exact_rows, searches.gauge.exact_rows)
    return _ON_TILES


def propose_neighbors(backend: Backend, points: Array, metric: Metric, width: int, seed: int) -> Array:
    """For each row, `width` rows near it, in which it may itself be. -1 marks an unfilled slot."""
    from peakwise_kernels.descent import helper

    searches: object = backend
    if isinstance(searches, Measuring):
        rows, recipe = _as_float32(values_of(points)), pack_metric(*searches.definition)
    else:
        name = metric.name if metric.name in ("manhattan", "chebyshev") else "euclidean"
        rows, recipe = _centered(_unwrapped(backend.to_host(points), metric)), pack_metric(name, {})

    def tick() -> None:
        backend.report("pynndescent", 0, len(points))

    tick()
    listed = helper.run("find_neighbors", rows, recipe, width, seed, backend.host_threads, tick=tick)
    backend.report("pynndescent", len(points), len(points))
    return backend.asarray(listed.astype(np.int32, copy=False))


def _as_float32(rows: Any) -> Any:
    if isinstance(rows, np.ndarray):
        return rows.astype(np.float32, copy=False)
    if rows.nnz >= 2**31:
        raise ValueError(f"X has {rows.nnz:,} values that are not 0; pynndescent takes fewer than 2³¹.")
    parts = rows.data.astype(np.float32), rows.indices.astype(np.int32), rows.indptr.astype(np.int32)
    return sparse.csr_matrix(parts, rows.shape)


def _unwrapped(X: Array, metric: Metric) -> Array:
    """A periodic column becomes a circle, on which near rows are about as far apart."""
    if not metric.periods:
        return X
    radii = np.array(metric.periods) / math.tau
    wraps = np.isfinite(radii)
    angles, radii = X[:, wraps] / radii[wraps], radii[wraps]
    return np.hstack([X[:, ~wraps], radii * np.cos(angles), radii * np.sin(angles)])


def _centered(X: Array) -> Array:
    """In float32, which could not tell rows apart that are far from the origin, or very large or small."""
    center = np.median(X[:: -(-len(X) // _SAMPLE)], axis=0)
    scale = float(np.maximum(X.max(axis=0) - center, center - X.min(axis=0)).max()) or 1.0
    rows = np.empty(X.shape, np.float32)
    for start in range(0, len(X), _ROWS_PER_BLOCK):
        block = slice(start, start + _ROWS_PER_BLOCK)
        rows[block] = (X[block] - center) / scale
    return rows
