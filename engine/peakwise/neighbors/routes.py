"""Chooses how neighbours are searched, from the data alone, so that every machine agrees."""

from numbers import Real
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
from sklearn.utils.validation import check_random_state

from peakwise_kernels import Array, Backend, Graph, Index, Metric
from peakwise_kernels.backend import MAX_CELL_COLUMNS

from ..distances.mahalanobis import Whitened
from ..distances.measured import Measuring
from ..distances.precomputed import Precomputed
from ..distances.spaces import Space, Sphere
from ..distances.stored import StoredRows
from ..memory import FEWER_ROWS, check_memory
from ..unchecked import point_type, table_shape
from ..validation import check_choice
from .approximate import ProbedIndex, Probing, probe_cells
from .costs import FEW_COLUMNS, approximate_cost, estimate_list_costs
from .descent import Descending, DescentIndex
from .reopened import Reopening, SavedIndex

Seed: TypeAlias = int | np.random.RandomState | None

SEARCHES = ("auto", "exact", "approximate", "nndescent")
# An exact search is kept if it takes a second or two, or not many times as long as an approximate one.
_AFFORDABLE_COST, _WORTH_MISSES = 4.5e10, 3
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
    has_columns = not isinstance(X, StoredRows)
    if search.kind == "nndescent" or (search.kind == "auto" and isinstance(backend, Measuring)):
        route = estimate_list_costs(backend, X, metric).exact_route if has_columns else "tiles"
        exact = backend.build_index(X, route, metric)
        return DescentIndex(exact, X.copy(), search.min_recall, search.random().randint(2**31))
    has_cells = has_columns and metric.sums_squares and X.shape[1] <= MAX_CELL_COLUMNS
    if search.kind == "approximate" and not has_cells:
        raise ValueError(
            "neighbors='approximate' takes the Euclidean, squared Euclidean, cosine, Mahalanobis and "
            f"haversine metrics, on up to {MAX_CELL_COLUMNS:,} columns. Choose 'exact' or 'nndescent'."
        )
    if search.kind == "approximate" and len(X) > 1:
        return _probe(backend, X, metric, search)
    costs = estimate_list_costs(backend, X, metric)
    is_dear = min(costs.kdtree, costs.tiles) > max(
        _AFFORDABLE_COST / len(X), _WORTH_MISSES * approximate_cost(*X.shape)
    )
    if search.kind == "auto" and has_cells and search.min_recall < 1 and is_dear:
        index = _probe(backend, X, metric, search)
        if index.share <= _LARGEST_SHARE:
            return index
        del index
    return backend.build_index(X, costs.exact_route, metric)


def searching(backend: Backend, index: Index) -> Backend:
    """The backend that can search this index."""
    if isinstance(index, SavedIndex):
        return cast(Backend, Reopening(backend, searching))
    if isinstance(index, DescentIndex):
        return cast(Backend, Descending(backend))
    return cast(Backend, Probing(backend)) if isinstance(index, ProbedIndex) else backend


def recall_of(backend: Backend, index: Index, graph: Graph | None, *, input_order: bool = False) -> float:
    """The share of true neighbours in a graph from this index, as measured on a sample."""
    if isinstance(index, DescentIndex):
        return index.recall
    if not isinstance(index, ProbedIndex) or graph is None:
        return 1.0
    return Probing(backend).recall(index, graph, input_order=input_order).mean


def _probe(backend: Backend, X: Array, metric: Metric, search: Search) -> ProbedIndex:
    return probe_cells(backend, X, metric, min(search.k, len(X) - 1), search.min_recall, search.random())


def check_search_memory(
    X: Any, space: Space, device: str, row_bytes: float, remedy: str = FEWER_ROWS, *, more_copies: float = 0
) -> None:
    """As `check_memory`, for a job that embeds, indexes and searches the rows, and holds so much beside."""
    widening = 8 / point_type(X).itemsize if isinstance(space, Whitened | Sphere) else 1
    copies = (4 if type(space) is Space else 4.5) * widening + more_copies
    check_memory(X, 0 if isinstance(space, Precomputed) else copies, row_bytes, remedy, device=device)


def check_graph_memory(X: Any, space: Space, device: str, k: int) -> None:
    """On a GPU, what does not fit is streamed."""
    if (shape := table_shape(X)) and k < shape[0] and not str(device).startswith("cuda"):
        shortlist = 8 * (k + 16) if shape[1] > FEW_COLUMNS else 0
        check_search_memory(X, space, device, 24 + k * (point_type(X).itemsize + 4) + shortlist, _advice(k))


def _advice(k: int) -> str:
    return f"Ask for fewer than {k:,} neighbours, or pass fewer rows or float32."


def require_graph_memory(backend: Backend, X: Array, k: int) -> None:
    n_bytes = len(X) * k * (X.itemsize + 4) + 2 * X.nbytes
    backend.require_memory(n_bytes, _advice(k))
