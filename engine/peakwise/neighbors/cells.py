"""Divides rows into cells of about equal size, by k-means on a sample."""

import math
from typing import NamedTuple

import numpy as np

from peakwise_kernels import EUCLIDEAN, Array, Backend, Cells, Graph, Index

from .copies import count_earlier_copies

_SMALLEST_CELL = 128
_SAMPLE_PER_CELL = 64
_ROUNDS, _BALANCING_ROUNDS = 6, 4
# Times the usual size: a cell below the first is dropped, one above the second split, and one that is
# still above the third searched for copies.
_TINY, _LARGE, _HUGE = 1 / 8, 2, 4


class Division(NamedTuple):
    cells: Cells
    radii: Array  # per position: the distance to its centre, which ascends within each cell


def divide_rows(backend: Backend, X: Array, k: int, random: np.random.RandomState) -> Division:
    """Each row is in the cell of its nearest centre, but for copies that no list of k neighbours needs."""
    xp = backend.xp
    # Smaller cells would cost more in choosing and entering them than they save in rows.
    size = max(1.5 * math.sqrt(len(X)), _SMALLEST_CELL, 2 * k)
    centers = backend.asarray(_place_centers(backend, X, max(1, round(len(X) / size)), random))
    radii, labels = (each[:, 0] for each in nearest_centers(backend, index_centers(backend, centers), X, 1))
    if float(backend.sum_per_label(labels, None, len(centers)).max()) > _HUGE * size:
        earlier = count_earlier_copies(backend, backend.first_occurrences(X))
        labels = xp.where(earlier > k, len(centers), labels)
    counts = backend.to_host(backend.sum_per_label(labels, None, len(centers) + 1))[:-1].astype(np.int64)
    starts = np.append(0, counts[counts > 0].cumsum()).astype(np.int32)
    outwards = xp.argsort(radii, kind="stable").astype(np.int32)
    # NumPy sorts 16 bits by radix.
    labels = labels.astype(np.uint16 if len(centers) < 1 << 16 else np.int32)
    order = outwards.take(xp.argsort(labels.take(outwards), kind="stable"))
    centers = centers[backend.asarray(np.flatnonzero(counts))]
    return Division(Cells(order, backend.asarray(starts), centers), radii.take(order))


def index_centers(backend: Backend, centers: Array) -> Index:
    """All in one cell."""
    order, starts = np.arange(len(centers), dtype=np.int32), np.array([0, len(centers)], np.int32)
    mean = centers.mean(axis=0)[None]
    return backend.index_cells(
        centers, Cells(backend.asarray(order), backend.asarray(starts), mean), EUCLIDEAN
    )


def nearest_centers(backend: Backend, centers: Index, points: Array, count: int) -> Graph:
    xp = backend.xp
    only_cell, nothing = xp.zeros((len(points), 1), np.int32), xp.full(len(points), -1, np.int32)
    return backend.nearest_in_cells(centers, points, only_cell, centers.order, nothing, nothing, count)


def _place_centers(backend: Backend, X: Array, n_cells: int, random: np.random.RandomState) -> Array:
    """In many dimensions, plain rounds leave most centres with one row and give a few all the others."""
    generator = np.random.default_rng(random.randint(2**31))
    chosen = np.sort(generator.choice(len(X), min(len(X), _SAMPLE_PER_CELL * n_cells), replace=False))
    partition = backend.partition(X.take(backend.asarray(chosen), axis=0), None)
    centers, usual = (
        partition.rows(generator.choice(len(chosen), n_cells, replace=False)),
        len(chosen) / n_cells,
    )
    for round_number in range(_ROUNDS):
        backend.report("cells", round_number, _ROUNDS)
        labels, n_labels = partition.assign(centers), len(centers)
        if round_number < _BALANCING_ROUNDS:
            counts = backend.to_host(backend.sum_per_label(labels, None, n_labels))
            # Random parts of a cell have nearly the same mean, and the next rounds move them apart.
            parts = np.where(counts > _LARGE * usual, counts // usual, 1).astype(np.int32)
            draws = backend.asarray(generator.integers(2**31, size=len(chosen), dtype=np.int32))
            firsts = backend.asarray(parts.cumsum(dtype=np.int32) - parts)
            labels = firsts.take(labels) + draws % backend.asarray(parts).take(labels)
            n_labels = int(parts.sum())
        sums = partition.sums(labels, n_labels, afresh=True)[0]
        sums = sums[sums[:, -1] >= _TINY * usual]
        centers = (sums[:, :-2] / sums[:, -1:] + partition.origin).astype(X.dtype)
    return centers
