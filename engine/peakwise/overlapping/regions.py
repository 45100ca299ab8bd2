"""Links the representatives into clusters, and gives each pattern its regions and its label."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from peakwise_kernels import Array, Backend

from ..labelling import NOISE
from .patterns import REMEDY, Patterns

_PAIRS_PER_BLOCK = 1 << 22


class Clusters(NamedTuple):
    labels: Array  # per representative; NOISE if its cluster was too small
    weak_links: Any  # (representatives, clusters): whether it has a weak link into the cluster


def link(
    backend: Backend, patterns: Patterns, n_centers: int, alpha: float, beta: float, least: int
) -> Clusters:
    """From scratch, as a new batch can weaken a link and so split a cluster."""
    has_center = patterns.matrix(n_centers)
    strong, weak = _links(backend, patterns, has_center, alpha, beta)
    # Components are numbered by their first representatives.
    components = connected_components(strong, directed=False)[1]
    is_kept = (has_center @ _one_hot(components)).T @ patterns.sizes >= least
    labels = np.where(is_kept, np.cumsum(is_kept) - 1, NOISE)[components]
    return Clusters(labels, weak @ _one_hot(labels))


def _links(
    backend: Backend, patterns: Patterns, has_center: Any, alpha: float, beta: float
) -> tuple[Any, Any]:
    """The strong and the weak ones. Pairs of covers that meet at all are held only a block at a time."""
    rows_in = has_center.T.multiply(patterns.sizes).tocsr()
    sizes, n_centers = rows_in.sum(axis=1), rows_in.shape[0]
    most_pairs = np.minimum(has_center.T @ patterns.lengths, n_centers)
    stops = np.flatnonzero(np.diff(np.cumsum(most_pairs) // _PAIRS_PER_BLOCK)) + 1
    strong, weak, n_links = [], [], 0
    for start, stop in zip([0, *stops], [*stops, n_centers], strict=True):
        backend.report("links", int(start), n_centers)
        shared = rows_in[start:stop] @ has_center
        own_sizes = np.repeat(sizes[start:stop], np.diff(shared.indptr))
        shared.data = shared.data / np.minimum(own_sizes, sizes[shared.indices])
        strong.append(shared >= alpha)
        weak.append((shared >= beta) > strong[-1])
        n_links += strong[-1].nnz + weak[-1].nnz
        backend.require_memory(32 * n_links, REMEDY)
    return sparse.vstack(strong, format="csr"), sparse.vstack(weak, format="csr")


def _one_hot(labels: Array) -> Any:
    rows = np.flatnonzero(labels != NOISE)
    entries = np.ones(len(rows), bool), (rows, labels[rows])
    return sparse.csr_array(entries, shape=(len(labels), labels.max() + 1))


def regions(backend: Backend, patterns: Patterns, clusters: Clusters) -> tuple[Any, Any]:
    """Each row's positive and boundary memberships."""
    has_center = patterns.matrix(len(clusters.labels))
    positive = has_center @ _one_hot(clusters.labels)
    boundary = (has_center @ clusters.weak_links) > positive
    return patterns.per_row(backend, positive), patterns.per_row(backend, boundary)


def hard_labels(backend: Backend, patterns: Patterns, clusters: Clusters) -> Array:
    """The cluster of the nearest centre that covers a row, among the clusters that were kept."""
    candidates, labels = clusters.labels[patterns.centers], np.full(len(patterns.sizes), NOISE, np.int64)
    owners, candidates = patterns.owners()[candidates != NOISE], candidates[candidates != NOISE]
    is_nearest = np.diff(owners, prepend=-1) > 0
    labels[owners[is_nearest]] = candidates[is_nearest]
    return backend.gather(backend.asarray(labels), patterns.of_row)
