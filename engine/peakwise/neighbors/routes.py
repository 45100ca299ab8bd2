"""Chooses how neighbours are searched, from the data alone, so that every machine agrees."""

from numbers import Real
from typing import NamedTuple, TypeAlias, cast

import numpy as np
from sklearn.utils.validation import check_random_state

from peakwise_kernels import Array, Backend, Graph, Index, Metric
from peakwise_kernels.backend import MAX_CELL_COLUMNS

from ..validation import check_choice
from .approximate import ProbedIndex, Probing, probe_cells

Seed: TypeAlias = int | np.random.RandomState | None

SEARCHES = ("auto", "exact", "approximate")
_FEW_COLUMNS = 11
_SAMPLE, _PROBES, _SPREAD_SAMPLE = 2048, 32, 256
# Up to this many terms, rows² * columns, all tiles take a second or two.
_AFFORDABLE_TERMS = 4e11
# A search of more of the rows than this saves too little to be worth its misses.
_LARGEST_SHARE = 0.6


class Search(NamedTuple):
    """What the caller asks of a neighbour search."""

    kind: str = "exact"
    k: int = 1  # the longest lists that will be asked for
    min_recall: float = 1.0
    seed: Seed = None

    def check(self) -> None:
        check_choice("neighbors", self.kind, SEARCHES)
        recall = self.min_recall
        if isinstance(recall, bool) or not isinstance(recall, Real) or not 0 < float(recall) <= 1:
            raise ValueError(f"min_recall must be above 0 and at most 1, not {recall!r}.")

    def random(self) -> np.random.RandomState:
        """With no seed, every search repeats."""
        return cast(np.random.RandomState, check_random_state(0 if self.seed is None else self.seed))


EXACT = Search()


def build_index(backend: Backend, X: Array, metric: Metric, search: Search = EXACT) -> Index:
    """Search the result through `searching`."""
    has_cells = metric.sums_squares and X.shape[1] <= MAX_CELL_COLUMNS and hasattr(X, "ndim")
    if search.kind == "approximate" and not has_cells:
        raise ValueError(
            "neighbors='approximate' takes the Euclidean, squared Euclidean, cosine, Mahalanobis and "
            f"haversine metrics, on up to {MAX_CELL_COLUMNS:,} columns. Choose 'exact' or 'nndescent'."
        )
    if search.kind == "approximate" and len(X) > 1:
        return _probe(backend, X, metric, search)
    if _suits_a_tree(backend, X):
        return backend.build_index(X, "kdtree", metric)
    if search.kind == "auto" and has_cells and search.min_recall < 1 and len(X) * X.size > _AFFORDABLE_TERMS:
        index = _probe(backend, X, metric, search)
        if index.share <= _LARGEST_SHARE:
            return index
        del index
    return backend.build_index(X, "tiles", metric)


def searching(backend: Backend, index: Index) -> Backend:
    """The backend that can search this index."""
    return cast(Backend, Probing(backend)) if isinstance(index, ProbedIndex) else backend


def recall_of(backend: Backend, index: Index, graph: Graph | None, *, input_order: bool = False) -> float:
    """The share of true neighbours in a graph from this index, as measured on a sample."""
    if not isinstance(index, ProbedIndex) or graph is None:
        return 1.0
    return Probing(backend).recall(index, graph, input_order=input_order).mean


def _probe(backend: Backend, X: Array, metric: Metric, search: Search) -> ProbedIndex:
    return probe_cells(backend, X, metric, min(search.k, len(X) - 1), search.min_recall, search.random())


def _suits_a_tree(backend: Backend, X: Array) -> bool:
    """A tree prunes by one column at a time, so neighbours must be near beside the widest column's spread."""
    if X.shape[1] <= _FEW_COLUMNS or len(X) < 2:
        return True
    xp = backend.xp
    sample = xp.ascontiguousarray(_thin(X, _SAMPLE))
    probes = xp.ascontiguousarray(_thin(sample, _PROBES))
    nearest = xp.sort(backend.distances(probes, sample), axis=1)[:, 1]
    columns = xp.sort(_thin(sample, _SPREAD_SAMPLE), axis=0)
    tail = len(columns) // 8  # outliers are left out of the spread
    return bool(xp.sort(nearest)[len(nearest) // 2] < 0.8 * (columns[-1 - tail] - columns[tail]).max())


def _thin(X: Array, at_most: int) -> Array:
    return X[:: -(-len(X) // at_most)]


def require_graph_memory(backend: Backend, X: Array, k: int) -> None:
    n_bytes = len(X) * k * (X.itemsize + 4) + 2 * X.nbytes
    backend.require_memory(n_bytes, f"Ask for fewer than {k:,} neighbours, or pass fewer rows or float32.")
