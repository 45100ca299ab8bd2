"""The ThreeWay estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import ClusterMixin
from sklearn.utils.validation import check_is_fitted

from peakwise_kernels import Array, Backend, Progress, gpu_of, move

from ..base import Estimator
from ..blocks.rowwise import in_blocks
from ..labelling import NOISE
from ..memory import check_memory
from ..running import open_backend
from ..saving.checks import checked_array, require
from ..validation import check_choice, check_count, check_points, check_positive
from .attribute_tree import AttributeTree, rank_attributes
from .batches import Cover, add_batch, boxes, first_cover
from .patterns import Patterns, find_patterns
from .radius import Reach, default_radius
from .regions import Clusters, hard_labels, link, regions

_BYTES_PER_VALUE, _BYTES_PER_ROW = 32, 96


class ThreeWay(ClusterMixin, Estimator):  # type: ignore[misc]
    """Overlapping clusters, each with rows that are surely in it and rows that may be (Yu et al., 2016).

    Balls of radius `delta` cover the rows. Covers that share many rows form a cluster's positive region,
    and those that share fewer with it form its boundary. `partial_fit` adds rows without starting again.

    Parameters
    ----------
    delta : float, optional
        The Euclidean radius of a cover. By default the 10% quantile of the first batch's distances.
    alpha : float
        Two covers are in one cluster if they share at least this part of the smaller one.
    beta : float
        A cover is in a cluster's boundary if it shares at least this part with one of its covers.
    min_cluster_size : int
        A cluster with fewer rows in its positive region is dropped.
    search : "kdtree" or "attribute-tree"
        How `partial_fit` finds the covers near new rows. Both give the same result.
    tree_ratio : float
        The attribute tree stops growing when one level has this share of the next one's nodes.
    device, n_jobs, progress
        Where to compute; on how many CPU threads; True for a bar, or a function of (stage, done, total).

    Attributes
    ----------
    positive_, boundary_ : boolean CSR arrays of shape (rows so far, clusters)
        The clusters that each row is surely in, and the others that it may be in. They are on the host.
    labels_, n_clusters_
        The cluster of the nearest centre that covers each row, or -1 where `positive_` has none.
    representatives_, representative_indices_, representative_labels_
        The covers' centres, their row numbers and their clusters.
    delta_, device_
        What was used.
    """

    def __init__(
        self,
        delta: float | None = None,
        *,
        alpha: float = 0.5,
        beta: float = 0.25,
        min_cluster_size: int = 5,
        search: str = "kdtree",
        tree_ratio: float = 0.9,
        device: str = "auto",
        n_jobs: int | None = None,
        progress: bool | Progress = False,
    ) -> None:
        self.delta = delta
        self.alpha = alpha
        self.beta = beta
        self.min_cluster_size = min_cluster_size
        self.search = search
        self.tree_ratio = tree_ratio
        self.device = device
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Cluster the rows of X, and forget any earlier ones."""
        self._check_options()
        self._check_memory(X)
        self.__dict__.pop("_cover", None)
        table = check_points(X, self)
        with open_backend(self.device, self.n_jobs, self.progress, table, parts=["covers"]) as backend:
            backend.require_memory(len(table) * _row_bytes(table.shape[1]), "Pass fewer rows.")
            points = backend.asarray(table).astype(np.float64)
            delta = default_radius(backend, points) if self.delta is None else float(self.delta)
            self._take_up(backend, first_cover(Reach(backend, delta), points), gpu_of(table))
        self.delta_, self._n_first_rows = delta, len(table)
        self._tree: AttributeTree | None = None
        return self

    def partial_fit(self, X: ArrayLike, y: None = None) -> Self:
        """Add a batch of rows. The results then describe all rows so far, and clusters are numbered anew.

        Centres stay where they are, so the result depends on the batches. If the call fails or is
        interrupted, the model is as it was.
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(X)
        self._check_options()
        if self.delta not in (None, self.delta_):
            raise ValueError(f"delta is fixed at {self.delta_!r} by the first batch. To change it, call fit.")
        table = check_points(X, self, reset=False)
        device = self.device_ if self.device == "auto" else self.device
        with open_backend(device, self.n_jobs, self.progress) as backend:
            n_bytes = len(table) * _row_bytes(table.shape[1]) + self._cover.points.nbytes * 2
            backend.require_memory(n_bytes + 48 * len(self._cover.points), "Every row is kept: start anew.")
            old, batch = self._cover_on(backend), backend.asarray(table).astype(np.float64)
            # A tree that an interrupted batch has changed must not be used again.
            tree, self._tree = self._tree, None
            tree = tree or self._grow_tree(backend, old) if self.search == "attribute-tree" else None
            self._take_up(backend, add_batch(Reach(backend, self.delta_), old, batch, tree), gpu_of(table))
        self._tree = tree
        return self

    @in_blocks
    def predict(self, X: ArrayLike) -> Array:
        """The cluster of the nearest centre within `delta_` of each new row, or -1. Nothing is learnt."""
        check_is_fitted(self)
        table = check_points(X, self, reset=False)
        with open_backend(self.device_, self.n_jobs, self.progress) as backend:
            index = backend.build_index(backend.asarray(self.representatives_), "kdtree")
            labels = backend.asarray(np.append(self._clusters.labels, NOISE))
            points = backend.asarray(table).astype(np.float64, copy=False)
            nearest = backend.nearest_within(index, labels.take(index.order) != NOISE, points, self.delta_)
            return move(labels[nearest], gpu_of(table))

    def predict_regions(self, X: ArrayLike) -> tuple[Any, Any]:
        """The positive and the boundary memberships of new rows, like `positive_` and `boundary_`."""
        check_is_fitted(self)
        table = check_points(X, self, reset=False)
        with open_backend(self.device_, self.n_jobs, self.progress) as backend:
            points = backend.asarray(table).astype(np.float64, copy=False)
            found = find_patterns(Reach(backend, self.delta_), points, backend.asarray(self.representatives_))
            return regions(backend, found, self._clusters)

    def covers(self) -> Any:
        """A boolean CSR array of shape (rows so far, representatives): the centres within `delta_`."""
        check_is_fitted(self)
        with open_backend(self.device_, self.n_jobs, False) as backend:
            patterns = self._cover_on(backend).patterns
            return patterns.per_row(backend, patterns.matrix(len(self._clusters.labels)))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_cover")

    def _check_options(self) -> None:
        if self.delta is not None:
            check_positive("delta", self.delta)
        for name in ("alpha", "beta", "tree_ratio"):
            check_positive(name, share := getattr(self, name))
            if share > 1:
                raise ValueError(f"{name} is a share, so it must be at most 1, not {share!r}.")
        if self.beta > self.alpha:
            raise ValueError(f"beta must be at most alpha, but is {self.beta!r} beside {self.alpha!r}.")
        check_count("min_cluster_size", self.min_cluster_size, optional=False)
        check_choice("search", self.search, ["kdtree", "attribute-tree"])

    def _check_memory(self, X: Any) -> None:
        if len(getattr(X, "shape", ())) == 2:
            check_memory(X, 0, _row_bytes(X.shape[1]))

    def _take_up(self, backend: Backend, cover: Cover, home: int | None) -> None:
        """Work out every result before the first is set."""
        patterns, n_centers = cover.patterns, len(cover.center_rows)
        clusters = link(backend, patterns, n_centers, self.alpha, self.beta, self.min_cluster_size)
        positive, boundary = regions(backend, patterns, clusters)
        arrays = hard_labels(backend, patterns, clusters), cover.centers(), cover.center_rows, clusters.labels
        labels, centers, center_rows, center_labels = (move(array, home) for array in arrays)
        self.labels_: Any = labels
        self.representatives_, self.representative_indices_ = centers, center_rows
        self.representative_labels_, self.positive_, self.boundary_ = center_labels, positive, boundary
        self.n_clusters_, self.device_ = positive.shape[1], backend.device
        self._clusters, self._cover = clusters, cover

    def _cover_on(self, backend: Backend) -> Cover:
        points, center_rows, patterns = self._cover
        patterns = patterns._replace(of_row=backend.asarray(patterns.of_row))
        return Cover(backend.asarray(points), backend.asarray(center_rows), patterns)

    def _grow_tree(self, backend: Backend, cover: Cover) -> AttributeTree:
        attributes = rank_attributes(backend, cover.points[: self._n_first_rows])
        extremes = boxes(backend, cover.points, cover.patterns, len(cover.center_rows))
        return AttributeTree(*extremes, attributes, self.tree_ratio)

    def _state(self) -> dict[str, Any]:
        points, _, patterns = self._cover
        return {name: value for name, value in super()._state().items() if name.endswith("_")} | {
            "rows": points,
            "n_first_rows": self._n_first_rows,
            "row_patterns": patterns.of_row,
            "pattern_lengths": patterns.lengths,
            "pattern_centers": patterns.centers,
            "weak_links": self._clusters.weak_links,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        width, n_clusters = state["n_features_in_"], state["n_clusters_"]
        check_positive("delta_", state["delta_"])
        points = check_points(checked_array(state, "rows", np.float64, (None, width)), reset=False)
        rows = checked_array(state, "representative_indices_", np.int64, (None,), within=(0, len(points) - 1))
        centers = checked_array(state, "representatives_", np.float64, (len(rows), width))
        require(np.array_equal(centers, points[rows]), "the representatives are not rows")
        labels = checked_array(
            state, "representative_labels_", np.int64, rows.shape, within=(NOISE, n_clusters - 1)
        )
        lengths = checked_array(state, "pattern_lengths", np.int64, (None,), within=(1, len(rows)))
        of_row = checked_array(state, "row_patterns", np.int32, (len(points),), within=(0, len(lengths) - 1))
        listed = checked_array(
            state, "pattern_centers", np.int32, (lengths.sum(),), within=(0, len(rows) - 1)
        )
        weak_links = sparse.csr_array(state["weak_links"], dtype=bool)
        require(weak_links.shape == (len(rows), labels.max() + 1), "weak_links has the wrong shape")
        require(1 <= state["n_first_rows"] <= len(points), "n_first_rows is out of range")

        super()._restore({name: value for name, value in state.items() if name.endswith("_")})
        patterns = Patterns(of_row, np.bincount(of_row, minlength=len(lengths)), lengths, listed)
        self._cover, self._clusters = Cover(points, rows, patterns), Clusters(labels, weak_links)
        self._n_first_rows, self._tree = int(state["n_first_rows"]), None


def _row_bytes(n_columns: int) -> int:
    return _BYTES_PER_VALUE * n_columns + _BYTES_PER_ROW
