"""What sets each cluster apart: the columns in which it differs most from all rows. On the host."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from peakwise_kernels import Array

from ..frames.columns import CodedColumn
from ..frames.values import Value, plain_values
from .places import sum_by_cluster

_MOST_TRAITS = 3
_LEAST_EFFECT = 0.2  # deviations of the column
_LEAST_ERRORS = 3  # standard errors of the cluster's mean


class Profile(NamedTuple):
    """Of one column, per cluster."""

    name: str
    typical: Array  # the mean, or the commonest value
    effects: Array  # its distance from all rows', in deviations
    inside: Array  # the mean or the share of `marked`, in the cluster
    overall: Array  # and in all rows
    marked: Array | None = None  # of a category: the value that stands out

    def describe(self, cluster: int) -> str:
        inside, overall = self.inside[cluster], self.overall[cluster]
        if self.marked is None:
            side = "high" if inside > overall else "low"
            return f"{side} {self.name} ({_contrast(inside, overall)})"
        value = "missing" if self.marked[cluster] is None else self.marked[cluster]
        return f"more {self.name} = {value} ({inside:.0%} against {overall:.0%})"


def profile_numbers(name: str, values: Array, labels: Array, weights: Array, n_clusters: int) -> Profile:
    """Gaps are passed over."""
    is_present = np.isfinite(values)
    origin = float(values[is_present.argmax()]) if is_present.any() else 0.0
    centred = np.where(is_present, values.astype(np.float64) - origin, 0)
    sums = sum_by_cluster(
        labels, weights, np.column_stack([is_present, centred, centred * centred]), n_clusters
    )
    with np.errstate(all="ignore"):
        means, (_, overall, square) = sums[:-1, 1] / sums[:-1, 0], sums.sum(axis=0) / sums[:, 0].sum()
        effects = np.nan_to_num(np.abs(means - overall) / np.sqrt(square - overall**2), posinf=0)
    return Profile(name, means + origin, effects, means + origin, np.full(n_clusters, overall + origin))


def profile_categories(
    name: str, column: CodedColumn, labels: Array, weights: Array, n_clusters: int
) -> Profile:
    values: list[Value] = [*plain_values(np.asarray(column.values)), None]
    codes = np.asarray(column.codes, np.int64) % len(values)
    overall = np.bincount(codes, weights, len(values)) / weights.sum()
    is_member = labels >= 0
    cells, places = np.unique(
        labels[is_member].astype(np.int64) * len(values) + codes[is_member], return_inverse=True
    )
    clusters, codes = np.divmod(cells, len(values))
    counts = np.bincount(places, weights[is_member])
    with np.errstate(all="ignore"):
        shares = np.nan_to_num(counts / np.bincount(clusters, counts)[clusters])
        # A rare value is many deviations above its share, and yet says nothing of the cluster.
        effects = (shares - overall[codes]) / np.sqrt(np.maximum(overall * (1 - overall), 0.09))[codes]

    def at_best(scores: Array, per_cell: Array, otherwise: object) -> Array:
        order = np.lexsort((-codes, scores))
        best = np.full(n_clusters, otherwise, per_cell.dtype)
        best[clusters[order]] = per_cell[order]
        return best

    named = np.array(values, object)[codes]
    figures = (at_best(effects, each, 0) for each in (effects, shares, overall[codes]))
    return Profile(
        name,
        at_best(shares, named, None),
        next(figures),
        next(figures),
        next(figures),
        at_best(effects, named, None),
    )


def describe_traits(profiles: Sequence[Profile], sizes: Array) -> list[str]:
    effects = np.column_stack([profile.effects for profile in profiles])
    is_clear = (effects >= _LEAST_EFFECT) & (effects * np.sqrt(sizes)[:, None] >= _LEAST_ERRORS)
    best = np.argsort(-effects, axis=1, kind="stable")[:, :_MOST_TRAITS].tolist()
    return [
        "; ".join(profiles[column].describe(cluster) for column in columns if is_clear[cluster, column])
        for cluster, columns in enumerate(best)
    ]


def _contrast(inside: float, overall: float) -> str:
    """With four digits, or more where those would not show two of the difference."""
    size = max(abs(inside), abs(overall))
    digits = int(np.clip(2 + np.log10(size / abs(inside - overall)), 4, 15))
    form = ",.0f" if 10 ** (digits - 1) <= size < 1e15 else f",.{digits}g"
    return f"{inside:{form}} against {overall:{form}}"
