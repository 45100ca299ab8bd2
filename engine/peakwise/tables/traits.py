"""What sets each cluster apart: the columns in which it differs most from all rows. On the host."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from peakwise_kernels import Array

from ..frames.columns import CodedColumn
from ..frames.reading import holds_numbers, read_categories, read_numbers
from ..frames.values import Value, plain_values

_ROWS_PER_BLOCK = 1 << 15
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
    commonness: Array | None = None  # and the share of `typical` in the cluster

    def describe(self, cluster: int) -> str:
        inside, overall = self.inside[cluster], self.overall[cluster]
        if self.marked is None:
            side = "high" if inside > overall else "low"
            return f"{side} {self.name} ({_contrast(inside, overall)})"
        value = "missing" if self.marked[cluster] is None else self.marked[cluster]
        return f"more {self.name} = {value} ({inside:.0%} against {overall:.0%})"


def profile_column(
    name: str, column: Any, is_category: bool, labels: Array, weights: Array, n_clusters: int
) -> Profile:
    if holds_numbers(column) and not is_category:
        return _profile_numbers(name, read_numbers(np, column), labels, weights, n_clusters)
    return _profile_categories(name, read_categories(np, column), labels, weights, n_clusters)


def _profile_numbers(name: str, values: Array, labels: Array, weights: Array, n_clusters: int) -> Profile:
    """Gaps are passed over."""
    totals, sums, square, origin = np.zeros(n_clusters + 1), np.zeros(n_clusters + 1), 0.0, None
    size = max(_ROWS_PER_BLOCK, n_clusters)
    for start in range(0, len(values), size):
        block, places, counted = (each[start : start + size] for each in (values, labels, weights))
        block, places = block.astype(np.float64), np.add(places, 1, dtype=np.intp)
        if not (is_present := np.isfinite(block)).all():
            block, places, counted = block[is_present], places[is_present], counted[is_present]
        if len(block):
            # Sums from a value of the column keep their precision far from 0.
            origin = block[0] if origin is None else origin
            block -= origin
            weighted = counted * block
            totals += np.bincount(places, counted, len(totals))
            sums += np.bincount(places, weighted, len(sums))
            square += np.einsum("i,i", weighted, block)
    with np.errstate(all="ignore"):
        means, overall = sums[1:] / totals[1:], sums.sum() / totals.sum()
        effects = np.nan_to_num(
            np.abs(means - overall) / np.sqrt(square / totals.sum() - overall**2), posinf=0
        )
    means, overall = means + (origin or 0), overall + (origin or 0)
    return Profile(name, means, effects, means, np.full(n_clusters, overall))


def _profile_categories(
    name: str, column: CodedColumn, labels: Array, weights: Array, n_clusters: int
) -> Profile:
    values: list[Value] = [*plain_values(np.asarray(column.values)), None]
    codes = np.asarray(column.codes, np.int64) % len(values)
    overall = np.bincount(codes, weights, len(values)) / weights.sum()
    cells, counts = _weigh_cells((labels + np.int64(1)) * len(values) + codes, weights)
    is_member = cells >= len(values)
    (clusters, codes), counts = np.divmod(cells[is_member] - len(values), len(values)), counts[is_member]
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
    return Profile(
        name,
        at_best(shares, named, None),
        at_best(effects, effects, 0),
        at_best(effects, shares, 0),
        at_best(effects, overall[codes], 0),
        at_best(effects, named, None),
        at_best(shares, shares, 0),
    )


def _weigh_cells(cells: Array, weights: Array) -> tuple[Array, Array]:
    """The cells that occur, and the weight in each. Few are counted, which is quicker than sorting."""
    if cells.max() < len(cells):
        present = np.flatnonzero(np.bincount(cells))
        return present, np.bincount(cells, weights)[present]
    present, places = np.unique(cells, return_inverse=True)
    return present, np.bincount(places, weights)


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
