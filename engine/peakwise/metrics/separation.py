"""Scores that need no known classes: how tight the clusters are, and how far apart."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from peakwise_kernels import EUCLIDEAN, Array, Backend, Progress, gpu_of, move, spill

from ..blocks.embedding import fit_space
from ..blocks.inputs import load_rows
from ..distances.choice import MetricParams, choose_space
from ..distances.precomputed import Precomputed
from ..distances.spaces import Space
from ..memory import fits_host, table_bytes, within_memory
from ..running import open_backend
from ..unchecked import table_shape
from ..validation import check_count, check_points, on_host
from .blockwise import moments_in_blocks, silhouettes_in_blocks
from .groups import (
    Grouping,
    goes_by_centers,
    group,
    mean_squares,
    moments,
    scored_codes,
    scored_rows,
    silhouettes,
)
from .labels import LABEL_BYTES

_SUMMED_AT_ONCE = 1 << 14
_TILE_BYTES = 1 << 23  # what threads hold while they measure all pairs


def silhouette_samples(
    X: ArrayLike,
    labels: ArrayLike,
    *,
    metric: str = "euclidean",
    metric_params: MetricParams = None,
    noise: str = "cluster",
    device: str = "auto",
    n_jobs: int | None = None,
    progress: bool | Progress = False,
) -> Array:
    """Each row's silhouette (Rousseeuw), from -1 to 1, in memory linear in the rows.

    It is `(b - a) / max(a, b)`, where `a` is the row's mean distance to the others in its cluster, and `b`
    its least mean distance to another cluster; 0 for a row alone in its cluster.

    With `noise="drop"`, rows labelled -1 are no cluster, and get NaN. The other options are those of
    `pairwise_distances`.
    """
    return _silhouettes(X, labels, metric, metric_params, noise, None, None, device, n_jobs, progress)


def silhouette_score(
    X: ArrayLike,
    labels: ArrayLike,
    *,
    metric: str = "euclidean",
    metric_params: MetricParams = None,
    noise: str = "cluster",
    sample_size: int | None = None,
    random_state: int | np.random.RandomState | None = None,
    device: str = "auto",
    n_jobs: int | None = None,
    progress: bool | Progress = False,
) -> float:
    """The mean of `silhouette_samples`; with `sample_size`, among that many random rows alone."""
    check_count("sample_size", sample_size)
    values = _silhouettes(
        X, labels, metric, metric_params, noise, sample_size, random_state, device, n_jobs, progress
    )
    values, total, count = on_host(values), 0.0, 0
    for start in range(0, len(values), _SUMMED_AT_ONCE):
        block = values[start : start + _SUMMED_AT_ONCE]
        total, count = total + float(np.nansum(block)), count + int(np.isfinite(block).sum())
    return total / count


def calinski_harabasz_score(
    X: ArrayLike,
    labels: ArrayLike,
    *,
    noise: str = "cluster",
    device: str = "auto",
    n_jobs: int | None = None,
) -> float:
    """The variance between clusters over that within them; 1 if there is none within.

    With `noise="drop"`, rows labelled -1 are left out.
    """
    X, _, held = load_rows(X, None, n_jobs)
    with within_memory(table_bytes(X, 0, LABEL_BYTES), held) as is_large:
        points = check_points(X)
        codes, sizes = scored_codes(labels, len(points), noise)
        n_rows, k = int(sizes.sum()), len(sizes)
        with open_backend(device, n_jobs, False, points, parts=()) as backend:
            if is_large and gpu_of(points) is None:
                centers, scatter = moments_in_blocks(backend, Space(EUCLIDEAN), points, codes, k)
            else:
                grouping = Grouping(*map(backend.asarray, group(codes)[0]))
                centers, scatter = moments(backend, backend.asarray(points), grouping)
            centers, sizes = centers - centers[0], backend.asarray(sizes)[:, None]
            offsets = centers - (centers * sizes).sum(axis=0) / n_rows
            between, within = float((offsets * offsets * sizes).sum()), float(scatter.sum())
    return between / within * (n_rows - k) / (k - 1) if within else 1.0


def _silhouettes(
    X: ArrayLike,
    labels: ArrayLike,
    metric: str,
    metric_params: MetricParams,
    noise: str,
    sample_size: int | None,
    random_state: int | np.random.RandomState | None,
    device: str,
    n_jobs: int | None,
    progress: bool | Progress,
) -> Array:
    """NaN for the rows that are not scored, or with a sample perhaps nothing for them."""
    space, (X, _, held) = choose_space(metric, metric_params), load_rows(X, None, n_jobs)
    with within_memory(_estimate_memory(X, space, sample_size), held) as is_large:
        table = space.check(X)
        codes, sizes = scored_codes(labels, table.shape[0], noise, sample_size, random_state)
        with open_backend(device, n_jobs, progress, space.job(table), space.metric, parts=()) as backend:
            if is_large and gpu_of(table) is None and not isinstance(space, Precomputed):
                fit_space(space, table)
                if sample_size is not None:
                    rows = scored_rows(codes)
                    table, codes = _take(table, rows), _take(codes, rows)
                if sample_size is None or not fits_host(
                    3 * _estimate_memory(table, space, None) + _TILE_BYTES
                ):
                    return silhouettes_in_blocks(backend, space, table, codes, sizes)
                points = space.embed(backend, table)
            else:
                points = space.fit(backend, table)
            rows, found = _grouped_silhouettes(backend, space, points, codes)
            values = backend.xp.full(len(points), np.nan)
            values[rows] = found
            return move(values, gpu_of(table))


def _grouped_silhouettes(backend: Backend, space: Space, points: Array, codes: Array) -> tuple[Array, Array]:
    """The rows that are scored, and their values."""
    rows, codes, sizes = grouping = Grouping(*map(backend.asarray, group(codes)[0]))
    if goes_by_centers(space, len(sizes), len(rows)):
        centers, scatter = moments(backend, points, grouping)
        own, other = mean_squares(backend, points, rows, codes, centers, scatter / sizes)
    else:
        own, other = space.searches(backend).cluster_distances(points[rows], sizes, space.metric)
    return rows, silhouettes(backend, own, other, sizes.take(codes))


def mean_silhouette(backend: Backend, space: Space, points: Array, labels: Array) -> float:
    """Of points that a space has embedded, with host labels. Where it is undefined, the worst score."""
    if not 2 <= len(np.unique(labels)) < len(labels):
        return -1.0
    codes = scored_codes(labels, len(labels), "cluster")[0]
    return float(_grouped_silhouettes(backend, space, points, codes)[1].mean())


def _take(array: Array, rows: Array) -> Array:
    return spill.by_rows(lambda run: array[rows[run]], len(rows), array[:1].nbytes)


def _estimate_memory(X: Any, space: Space, sample_size: int | None) -> float:
    if isinstance(space, Precomputed) or (shape := table_shape(X)) is None:
        return 0
    share = min(1, sample_size / max(shape[0], 1)) if sample_size else 1
    embedded = 0 if type(space) is Space else 3
    return table_bytes(X, embedded + (2.5 + embedded) * share, LABEL_BYTES + 64 * share)
