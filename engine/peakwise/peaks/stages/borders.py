"""Where clusters meet, judged by the pairs of rows within a radius. The pairs are never stored."""

import numpy as np

from peakwise_kernels import Array, Backend
from peakwise_kernels.fields import NO_LABEL

from ...validation import check_choice
from ..centers import Clusters
from ..rows import Rows
from .merging import Saddles

_FIRST_WIDTH = 4


def borders_within(
    rows: Rows, clusters: Clusters, values: Array, radius: float | Array, *, height: str = "lower"
) -> Saddles:
    """For any two clusters, the highest of their pairs of rows that are at most `radius` apart.

    A pair is as high as the "lower" or the "mean" of its two values. With a host array of one radius for each
    cluster, the smaller of the two counts. No row may be noise, and copies must agree in label and value.
    """
    check_choice("height", height, ("lower", "mean"))
    backend, xp, count = rows.folded.backend, rows.xp, len(clusters.centers)
    index, labels, values = rows.folded.rows.index, rows.fold(clusters.labels), rows.fold(values)
    radii, width = np.broadcast_to(radius, count), _FIRST_WIDTH
    keys, heights = xp.zeros(0, np.int64), xp.zeros(0)
    asking, after = (
        xp.arange(len(labels) if count > 1 else 0, dtype=np.int32),
        xp.full(len(labels), -1, np.int32),
    )
    # A row reports a few of the clusters around it at a time, and asks again if there may be more.
    while len(asking):
        found, highest = backend.fields.highest_per_label(index, labels, values, radii, asking, after, width)
        is_filled = found != NO_LABEL
        own = asking.take(xp.flatnonzero(is_filled) % len(asking))
        ends = values.take(own), highest[is_filled]
        keys, heights = _highest_per_key(
            backend,
            xp.concatenate([keys, found[is_filled].astype(np.int64) * count + labels.take(own)]),
            xp.concatenate([heights, xp.minimum(*ends) if height == "lower" else (ends[0] + ends[1]) / 2]),
        )
        asking, after = asking[is_filled[-1]], found[-1][is_filled[-1]]
        width = min(4 * width, _FIRST_WIDTH * len(labels) // max(len(asking), 1))
    pairs = np.column_stack(np.divmod(backend.to_host(keys), count)).astype(np.int32)
    return Saddles(pairs, backend.to_host(heights))


def _highest_per_key(backend: Backend, keys: Array, values: Array) -> tuple[Array, Array]:
    if not len(keys):
        return keys, values
    distinct = backend.xp.unique(keys)
    return distinct, backend.max_per_label(backend.xp.searchsorted(distinct, keys), values, len(distinct))
