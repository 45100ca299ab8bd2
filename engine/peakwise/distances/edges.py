"""Reads the neighbour graphs of other libraries, and our own, into one form on the host."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from peakwise_kernels import Array, Graph

from ..validation import on_host

# Expanded norms in float32 put a distance off by this share of the largest.
ROUNDING = 1e-3


@dataclass(frozen=True)
class Edges:
    """Pairs of rows, and their distances. A target of -1 stands for no pair."""

    sources: Array
    targets: Array
    lengths: Array
    shape: tuple[int, int]
    list_length: int  # the other rows that most rows list, or 0 if the edges are no lists of one length


def is_lists(graph: Any) -> bool:
    return isinstance(graph, tuple) and len(graph) == 2 and all(map(_is_table, graph))


def _is_table(part: Any) -> bool:
    return getattr(part, "ndim", None) == 2 and not sparse.issparse(part)


def read_lists(graph: tuple[Any, Any], n_targets: int | None = None) -> Graph:
    """Distances and row numbers, in either order. They name the graph's own rows, or `n_targets` others."""
    distances, indices = (np.asarray(on_host(part)) for part in graph)
    if indices.dtype.kind == "f" and distances.dtype.kind in "iu":
        distances, indices = indices, distances
    if distances.shape != indices.shape:
        raise ValueError(
            f"The graph's distances have shape {distances.shape}, but its row numbers {indices.shape}."
        )
    return Graph(distances, read_indices(indices, n_targets))


def read_indices(indices: Array, n_targets: int | None = None) -> Array:
    """As int32, with -1 for a slot that is unfilled."""
    if indices.dtype.kind not in "iu" or indices.size == 0:
        raise ValueError(
            "A graph's lists need whole row numbers, at least one for each row, "
            f"not {indices.dtype} of shape {indices.shape}."
        )
    n_targets = len(indices) if n_targets is None else n_targets
    if indices.min() < -1 or indices.max() >= n_targets:
        raise ValueError(
            f"The graph has {n_targets} rows, but lists rows {indices.min()} to {indices.max()}."
        )
    return indices.astype(np.int32, copy=False)


def _usual_length(n_listed: Array) -> int:
    return int(np.quantile(n_listed, 0.5, method="lower"))


def count_others(indices: Array) -> Array:
    return ((indices >= 0) & (indices != np.arange(len(indices), dtype=np.int32)[:, None])).sum(axis=1)


def edges_of_lists(graph: Graph, n_targets: int | None = None) -> Edges:
    """An unfilled slot may hold any distance, and one that rounding made negative counts as 0."""
    (distances, indices), (n_rows, width) = graph, graph.indices.shape
    lengths = distances.astype(np.float32 if distances.dtype == np.float32 else np.float64, order="C")
    lengths[indices < 0] = 0
    lowest, highest = float(lengths.min()), float(lengths.max())
    if not np.isfinite([lowest, highest]).all():
        raise ValueError("The graph has a distance that is NaN or infinite. List row -1 in an unfilled slot.")
    if ((lengths[:, 0] > lengths[:, -1]) & (indices[:, -1] >= 0)).mean() > 0.9:
        raise ValueError("The graph's lists run from high values to low: are these similarities?")
    if lowest < -ROUNDING * highest:
        raise ValueError(f"Negative values in data: a precomputed distance is {lowest:g}.")
    sources = np.repeat(np.arange(n_rows, dtype=np.int32), width)
    lengths = np.maximum(lengths, 0, out=lengths).ravel()
    shape = n_rows, n_rows if n_targets is None else n_targets
    return Edges(sources, indices.ravel(), lengths, shape, _usual_length(count_others(indices)))


def edges_of_matrix(matrix: Any) -> Edges:
    """Stored zeros are distances too."""
    entries = matrix.tocoo(copy=False)
    n_listed = np.bincount(entries.row[entries.row != entries.col], minlength=matrix.shape[0])
    usual = _usual_length(n_listed)
    # Adding 0 turns -0.0 into 0.0.
    return Edges(entries.row, entries.col, entries.data + 0, matrix.shape, usual * (usual == n_listed.max()))
