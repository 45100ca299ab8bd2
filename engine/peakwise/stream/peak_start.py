"""CW-Stream's starting centres: the density peaks of its first rows."""

import numpy as np

from peakwise_kernels import Array, Backend

from .first_rows import distinct_rows

AUTO_CLUSTERS = 20  # the most that "auto" gives
_MOST_ROWS = 5000
_ROUGH_ROWS, _ROUGH_PER_PEAK = 251, 8  # a prime, so that rows which take turns are all sampled


def density_peaks(
    backend: Backend, X: Array, count: int | None, radius: float | None, n_jobs: int | None, *, rough: bool
) -> Array:
    """On the host, the rows with the largest density times distance to a denser row.

    There are fewer than `count` only if fewer rows differ. With none, that product's largest drop decides.
    A `rough` start, which restarts will repair, looks at fewer rows.
    """
    from ..peaks.estimator import DensityPeaks

    most = count or AUTO_CLUSTERS
    size = max(_MOST_ROWS, 2 * most)
    if rough and count:
        size = min(size, max(_ROUGH_ROWS, _ROUGH_PER_PEAK * count + 1))
    if len(X) > size:
        sample = X[backend.asarray(np.arange(size) * len(X) // size)]
        if len(distinct_rows(backend, sample)) < most:  # most rows are copies of a few
            sample = backend.xp.concatenate([sample, X[distinct_rows(backend, X)[:size]]])
        X = sample
    distinct = distinct_rows(backend, X)
    if len(distinct) <= (count or 2):
        return backend.to_host(X[distinct])
    model = DensityPeaks(
        min(most, len(distinct)),
        density="cutoff",
        centers="gamma",
        radius=radius,
        device=backend.device,
        n_jobs=n_jobs,
    )
    if radius is None and len(distinct) < len(X):  # pairs of copies do not count towards the radius
        model.set_params(radius=model.fit(X[distinct]).radius_)
    model.fit(X)
    peaks = model.center_indices_
    if count is None:
        gamma = backend.to_host(backend.asarray(model.density_ * model.delta_)[distinct])
        order = np.argsort(-gamma, kind="stable")
        peaks = distinct[backend.asarray(order[: _count_before_drop(gamma[order])])]
    return backend.to_host(X[backend.asarray(peaks)])


def _count_before_drop(descending: Array) -> int:
    positive = descending[descending > 0][: AUTO_CLUSTERS + 1]
    return 2 + int(np.argmax(positive[1:-1] / positive[2:])) if len(positive) > 2 else 2
