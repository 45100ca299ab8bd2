"""The AgglomerativeClustering estimator."""

from collections.abc import Callable
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClusterMixin
from sklearn.utils.validation import check_is_fitted

from peakwise_kernels import EUCLIDEAN, Array, Progress, gpu_of, move
from peakwise_kernels.linkage import Rule

from ..base import Estimator
from ..distances.choice import MetricParams, choose_space
from ..distances.precomputed import Precomputed
from ..distances.spaces import Space
from ..running import open_backend
from ..saving.checks import WHOLE, checked_array, public_part
from ..saving.trees import restore_tree, tree_state
from ..validation import check_count
from .borrowed import choose_metric, measure_with_scipy, needs_scipy
from .building import build_tree, check_table, check_tree_memory, choose_rule, link_condensed
from .connectivity import Connectivity
from .tree import MergeTree


class AgglomerativeClustering(ClusterMixin, Estimator):  # type: ignore[misc]
    """Merge the closest two clusters until one is left, with scikit-learn's parameters and answers.

    Parameters
    ----------
    n_clusters, distance_threshold
        Give one, and None for the other. No merge as high as the threshold is made.
    linkage : {"ward", "single", "complete", "average", "weighted", "centroid", "median"}
        Without `connectivity`, complete, average and weighted linkage hold all distances between rows.
    metric, metric_params
        As for `pairwise_distances`, or another of SciPy's names. As in scikit-learn, a function takes X and
        gives the square matrix or, with `connectivity`, takes two rows.
    connectivity : matrix or a function of X, optional
        Only clusters that share an entry other than 0 may merge.
    compute_full_tree : "auto" or bool
        As in scikit-learn, it can shorten `children_` and `distances_`. The whole tree is built regardless.
    memory, compute_distances
        Accepted, and without effect: `cut` needs no cache, and `distances_` is always there.
    device, n_jobs, progress
        Where to compute; on how many CPU threads; True for a bar, or a function of (stage, done, total).

    Attributes
    ----------
    labels_, n_clusters_, n_leaves_, n_connected_components_, children_, distances_
        As in scikit-learn. Arrays are CuPy's if X is on a GPU.
    linkage_matrix_
        The whole tree as SciPy writes it, for `dendrogram` and `fcluster`.
    device_
        What was used.
    """

    _fit_only_params = ("metric", "metric_params", "memory", "connectivity")

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        metric: str | Callable[..., Any] = "euclidean",
        memory: Any = None,
        connectivity: Any = None,
        compute_full_tree: str | bool = "auto",
        linkage: str = "ward",
        distance_threshold: float | None = None,
        compute_distances: bool = False,
        metric_params: MetricParams = None,
        device: str = "auto",
        n_jobs: int | None = None,
        progress: bool | Progress = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.memory = memory
        self.connectivity = connectivity
        self.compute_full_tree = compute_full_tree
        self.linkage = linkage
        self.distance_threshold = distance_threshold
        self.compute_distances = compute_distances
        self.metric_params = metric_params
        self.device = device
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        self._check_options()
        self._check_memory(X)
        space, rule, lacks_kernel = self._plan()
        table = check_table(space, X, self)
        n_rows, home, graph = len(table), gpu_of(table), None
        _check_enough_rows(self.n_clusters, n_rows)
        if (given := self.connectivity) is not None:
            graph = Connectivity(given(table) if callable(given) else given, n_rows)
        self._tree = self._build(space, table, rule, graph, lacks_kernel)
        self._is_constrained = graph is not None

        self.n_leaves_, self.n_connected_components_ = n_rows, 1 if graph is None else graph.n_parts
        self.n_clusters_ = self._count(self.n_clusters, self.distance_threshold)
        is_full = self.compute_full_tree
        if isinstance(is_full, str):
            is_full = self.n_clusters is None or self.n_clusters < max(100, 0.02 * n_rows)
        self._stops_early = graph is not None and not is_full
        self._show_merges(home)
        self.labels_ = move(self._label(self.n_clusters_), home)
        return self

    def cut(self, n_clusters: int | None = None, *, distance_threshold: float | None = None) -> Array:
        """Return other labels for the fitted rows, without a refit, and leave the model as it is."""
        check_is_fitted(self)
        _check_cut(n_clusters, distance_threshold)
        _check_enough_rows(n_clusters, self.n_leaves_)
        return move(self._label(self._count(n_clusters, distance_threshold)), gpu_of(self.labels_))

    @property
    def linkage_matrix_(self) -> Array:
        check_is_fitted(self)
        return move(self._tree.linkage_matrix(), gpu_of(self.labels_))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags

    def _state(self) -> dict[str, Any]:
        state = public_part(super()._state())
        del state["children_"], state["distances_"]
        flags = {"is_constrained": self._is_constrained, "stops_early": self._stops_early}
        return state | flags | {"merges": tree_state(self._tree)}

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(public_part(state))
        self._tree = restore_tree(state["merges"])
        self.n_leaves_ = self._tree.n_leaves
        checked_array(state, "labels_", WHOLE, (self.n_leaves_,), within=(0, self.n_clusters_ - 1))
        self._is_constrained, self._stops_early = state["is_constrained"], state["stops_early"]
        self._show_merges(None)

    def _show_merges(self, home: int | None) -> None:
        n_shown = self.n_leaves_ - (self.n_clusters_ if self._stops_early else 1)
        self.children_ = move(self._tree.children[:n_shown].copy(), home)
        self.distances_ = move(self._tree.heights[:n_shown].astype(np.float64), home)

    def _check_options(self) -> None:
        _check_cut(self.n_clusters, self.distance_threshold)
        if not isinstance(self.compute_full_tree, bool | np.bool_) and self.compute_full_tree != "auto":
            raise ValueError(
                f"compute_full_tree must be 'auto', True or False, not {self.compute_full_tree!r}."
            )
        if self.distance_threshold is not None and not self.compute_full_tree:
            raise ValueError("compute_full_tree must be True if distance_threshold is set.")

    def _plan(self) -> tuple[Space, Rule, bool]:
        """The last says that SciPy or a function measures the rows."""
        metric, params = choose_metric(self.metric, self.metric_params)
        rule = choose_rule("linkage", self.linkage, metric)
        return (
            Space(EUCLIDEAN) if needs_scipy(metric) else choose_space(metric, params),
            rule,
            needs_scipy(metric),
        )

    def _check_memory(self, X: Any) -> None:
        space, rule, _ = self._plan()
        check_tree_memory(X, space, rule, self.device)

    def _build(
        self, space: Space, table: Array, rule: Rule, graph: Connectivity | None, lacks_kernel: bool
    ) -> MergeTree:
        condensed = None
        if callable(self.metric) and graph is None:
            space, n_rows = Precomputed(), len(table)
            table = check_table(space, self.metric(table, **self.metric_params or {}))
            if len(table) != n_rows:
                raise ValueError(f"metric gave the distances of {len(table)} rows, but X has {n_rows}.")
        elif lacks_kernel:
            n_copies = 1 if graph is None else 3  # edges are looked up in the square form
            space = Precomputed()
            condensed = measure_with_scipy(table, self.metric, self.metric_params, n_copies)
        with open_backend(
            self.device, self.n_jobs, self.progress, space.job(table), space.metric, parts=["linking"]
        ) as backend:
            self.device_ = backend.device
            if condensed is None:
                return build_tree(backend, space, table, rule, graph)
            if graph is None:
                return link_condensed(backend, condensed, rule, copy=False)
            from scipy.spatial.distance import squareform

            return build_tree(backend, space, squareform(condensed), rule, graph)

    def _count(self, n_clusters: int | None, distance_threshold: Any) -> int:
        if n_clusters is not None:
            return int(n_clusters)
        heights = self._tree.heights
        # Heights can fall. scikit-learn counts the high merges; without connectivity, SciPy's rule holds.
        heights = heights if self._is_constrained else np.maximum.accumulate(heights)
        return 1 + int(np.count_nonzero(heights >= np.float64(distance_threshold)))

    def _label(self, n_clusters: int) -> Array:
        nodes = self._tree.top_nodes(n_clusters)
        return self._tree.label_below(np.sort(nodes) if self._stops_early else nodes)


def _check_cut(n_clusters: int | None, distance_threshold: float | None) -> None:
    if (n_clusters is None) == (distance_threshold is None):
        raise ValueError(
            "Exactly one of n_clusters and distance_threshold must be given, and the other be None."
        )
    check_count("n_clusters", n_clusters)
    if n_clusters is None and not (isinstance(distance_threshold, Real) and distance_threshold >= 0):
        raise ValueError(f"distance_threshold must be a number of at least 0, not {distance_threshold!r}.")


def _check_enough_rows(n_clusters: int | None, n_rows: int) -> None:
    if n_clusters is not None and n_clusters > n_rows:
        raise ValueError(
            f"Cannot extract more clusters than samples: n_clusters={n_clusters}, n_samples={n_rows}."
        )
