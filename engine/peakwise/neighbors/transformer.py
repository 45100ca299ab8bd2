"""Hands neighbour graphs to scikit-learn's pipelines."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn import get_config
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from peakwise_kernels import Array, Backend, Graph, Index, Progress

from ..base import Estimator
from ..distances.choice import MetricParams, choose_search_space, resolve_metric, takes_sparse_rows
from ..distances.foreign import AnyMetric
from ..distances.spaces import Space
from ..running import open_backend
from ..saving.checks import public_part
from ..saving.indexes import dtype_of, index_state, restore_index
from ..saving.spaces import restore_space, space_state
from ..validation import check_choice, check_count
from .copies import find_essential
from .relisting import by_input_row
from .routes import Search, Seed, build_index, check_graph_memory, recall_of, require_graph_memory, searching

_MODES = ("distance", "connectivity")
_MANY_QUERIES = 256  # fewer take no longer than a look for copies


class KNeighborsTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):  # type: ignore[misc]
    """Turn rows into a sparse graph of their nearest fitted rows, as scikit-learn's class of this name does.

    Parameters
    ----------
    mode : {"distance", "connectivity"}
        Store distances, or ones. A fitted row is its own nearest, so "distance" stores one more row.
    n_neighbors : int
    algorithm, leaf_size
        Taken for scikit-learn's sake, and unused: `neighbors` chooses the search.
    metric, p, metric_params
        As for `knn_graph`. `p` is the power of "minkowski".
    n_jobs, neighbors, min_recall, device, progress, random_state
        As for `knn_graph`.

    Attributes
    ----------
    effective_metric_, effective_metric_params_, n_samples_fit_
        As in scikit-learn.
    neighbors_, recall_, device_
        The route; the share of true neighbours that it finds for a sample of the fitted rows; the device.
    """

    _index: Index
    device_: str

    def __init__(
        self,
        *,
        mode: str = "distance",
        n_neighbors: int = 5,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: AnyMetric = "minkowski",
        p: float = 2,
        metric_params: MetricParams = None,
        n_jobs: int | None = None,
        neighbors: str = "auto",
        min_recall: float = 0.95,
        device: str = "auto",
        progress: bool | Progress = False,
        random_state: Seed = None,
    ) -> None:
        self.mode = mode
        self.n_neighbors = n_neighbors
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.neighbors = neighbors
        self.min_recall = min_recall
        self.device = device
        self.progress = progress
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        self._fit(X, needs_lists=False)
        return self

    def fit_transform(self, X: ArrayLike, y: None = None) -> Any:
        """Each row lists itself first, at distance 0."""
        others = self._fit(X, needs_lists=True)
        _check_enough_rows(self._n_stored(), self.n_samples_fit_)
        own = np.zeros((self.n_samples_fit_, 1), self._dtype), np.arange(self.n_samples_fit_, dtype=np.int32)
        lists = (
            np.column_stack(parts)[:, : self._n_stored()] for parts in zip(own, others or own, strict=True)
        )
        return self._as_matrix(Graph(*lists), self.mode)

    def transform(self, X: ArrayLike) -> Any:
        """A CSR matrix with a column for each fitted row. A row's entries are stored nearest first."""
        check_is_fitted(self)
        return self.kneighbors_graph(X, self._n_stored(), self.mode)

    def kneighbors(
        self, X: ArrayLike | None = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """`(distances, indices)` of the nearest fitted rows; without X, of each fitted row's others."""
        graph = self._find(X, n_neighbors)
        indices = graph.indices.astype(np.intp)
        return (graph.distances, indices) if return_distance else indices

    def kneighbors_graph(
        self, X: ArrayLike | None = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """`kneighbors` as a CSR matrix."""
        check_choice("mode", mode, _MODES)
        return self._as_matrix(self._find(X, n_neighbors), mode)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.pairwise = inputs.positive_only = self.metric == "precomputed"
        inputs.sparse = takes_sparse_rows(self.metric, self.neighbors, self.device)
        return tags

    def _state(self) -> dict[str, Any]:
        with open_backend(self.device_, self.n_jobs, False) as backend:
            index = index_state(backend, self._index, with_distances=True)
        return public_part(super()._state()) | {"space": space_state(self._space), "index": index}

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(public_part(state))
        self._space = restore_space(state["space"], self.n_features_in_)
        with open_backend(self.device_, self.n_jobs, False) as backend:
            index = restore_index(backend, state["index"], self._space, self.n_features_in_)
        self._index, self._dtype = index, dtype_of(index)
        self.n_samples_fit_ = self._n_features_out = len(index.order)

    def _n_stored(self) -> int:
        return int(self.n_neighbors) + (self.mode == "distance")

    def _choose_space(self, X: ArrayLike) -> Space:
        metric, params = resolve_metric(self.metric, self.metric_params, self.p)
        space = choose_search_space(X, metric, params, self.neighbors)
        self.effective_metric_, self.effective_metric_params_ = metric, dict(params or {})
        return space

    def _fit(self, X: ArrayLike, *, needs_lists: bool) -> Graph | None:
        check_choice("mode", self.mode, _MODES)
        check_choice("algorithm", self.algorithm, ("auto", "ball_tree", "kd_tree", "brute"))
        for name in ("n_neighbors", "leaf_size"):
            check_count(name, getattr(self, name), optional=False)
        search = Search(self.neighbors, int(self.n_neighbors), self.min_recall, self.random_state)
        search.check()
        space = self._choose_space(X)
        check_graph_memory(X, space, self.device, search.k)
        table = space.check(X, self)
        k, graph = min(search.k, table.shape[0] - 1), None
        with open_backend(
            self.device, self.n_jobs, self.progress, space.job(table), space.metric, parts=()
        ) as backend:
            points, backend = space.fit(backend, table), space.searches(backend)
            require_graph_memory(backend, points, k)
            index = build_index(backend, points, space.metric, search)
            # An approximate route learns its recall from the lists, and pynndescent's its links.
            if k and index.route == "nndescent":
                graph = by_input_row(backend, index, searching(backend, index).neighbors(index, k))
            elif k and (needs_lists or index.route == "approximate"):
                graph = _nearest_rows(backend, index, None, k)
            self._space, self._index, self._dtype = space, index, points.dtype
            self.n_samples_fit_ = self._n_features_out = table.shape[0]
            self.neighbors_, self.device_ = index.route, backend.device
            self.recall_ = recall_of(backend, index, graph, input_order=True)
            return graph and _on_host(backend, graph)

    def _find(self, X: ArrayLike | None, n_neighbors: int | None) -> Graph:
        check_is_fitted(self)
        check_count("n_neighbors", n_neighbors)
        k, index = int(n_neighbors or self.n_neighbors), self._index
        table = None if X is None else self._space.check(X, self, reset=False)
        _check_enough_rows(k + (X is None), self.n_samples_fit_)
        with open_backend(self.device_, self.n_jobs, self.progress) as backend:
            queries = None if table is None else self._space.embed_new(backend, table, self._dtype)
            backend = self._space.searches(backend)
            n_rows = self.n_samples_fit_ if queries is None else len(queries)
            backend.require_memory(
                n_rows * k * 24, f"Ask for fewer than {k:,} neighbours, or pass fewer rows."
            )
            graph = _on_host(backend, _nearest_rows(backend, index, queries, k))
        if X is not None and self.metric == "precomputed" and np.isinf(graph.distances[:, -1]).any():
            raise ValueError(f"Each row needs {k} neighbours, but X stores fewer distances for some.")
        return graph

    def _as_matrix(self, graph: Graph, mode: str) -> Any:
        n_rows, k = graph.indices.shape
        # scikit-learn would convert float32 itself, and lose the order of each row's entries in doing so.
        values = (
            graph.distances.ravel().astype(np.float64, copy=False)
            if mode == "distance"
            else np.ones(n_rows * k)
        )
        # Much of scikit-learn takes only 32-bit indices.
        starts = np.arange(n_rows + 1, dtype=np.int32 if n_rows * k < 2**31 else np.int64) * k
        form = sparse.csr_array if get_config().get("sparse_interface") == "sparray" else sparse.csr_matrix
        return form((values, graph.indices.ravel(), starts), (n_rows, self.n_samples_fit_))


def _nearest_rows(backend: Backend, index: Index, queries: Array | None, k: int) -> Graph:
    """By input row, for the queries or else the fitted rows. Only a scan of all tiles is slowed by copies."""
    essential = None
    if index.route == "tiles" and len(index.order if queries is None else queries) >= _MANY_QUERIES:
        points = searching(backend, index).points_at(index, backend.positions(index.order, len(index.order)))
        if essential := find_essential(backend, backend.xp.ascontiguousarray(points), k):
            index = build_index(backend, points.take(essential.rows, axis=0), index.metric)
        del points
    backend = searching(backend, index)
    if queries is None:
        lists = backend.neighbors(index, k, input_order=True)
        return essential.expand(lists) if essential else lists
    distances, positions = backend.query(index, queries, k)
    return Graph(distances, (essential.rows.take(index.order) if essential else index.order).take(positions))


def _on_host(backend: Backend, graph: Graph) -> Graph:
    return Graph(*map(backend.to_host, graph))


def _check_enough_rows(needed: int, n_rows: int) -> None:
    if needed > n_rows:
        raise ValueError(f"The lists take {needed} rows, but only n_samples = {n_rows} were fitted.")
