"""What the variants share: checks on the input, the fitted attributes, and `predict`."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from peakwise_kernels import Array, Backend, Index, Progress, gpu_of, move

from ...blocks.rowwise import in_blocks
from ...distances.choice import MetricParams, choose_space
from ...distances.spaces import Space, map_rows
from ...distributed import refuse_dask
from ...neighbors.routes import Search, build_index, check_search_memory, searching
from ...running import open_backend
from ...saving.checks import FLOATS, checked_array, public_part, require
from ...unchecked import point_type
from ...validation import check_points, check_switch
from ..centers import Clusters
from ..new_rows import label_new_rows
from ..parents import NO_PARENT, DecisionGraph
from ..rows import Rows
from .declared import Declared

_ROW_BYTES = 150  # what a fit holds for each row, besides its coordinates and its list


class Result(NamedTuple):
    """What a variant found, by position."""

    clusters: Clusters  # int32 labels from 0, or -1 for noise, and each label's centre
    decision: DecisionGraph | None = None
    radius: float | None = None
    density: Array | None = None  # where there is no decision graph
    n_neighbors: int | None = None  # where that is not `neighbors_wanted`


class Variant(Declared):
    """A density-peak method. A subclass declares parameters as annotated attributes, and writes `cluster`.

    A fit sets `labels_`, `n_clusters_`, `center_indices_`, `density_`, `delta_`, `parent_`, `n_neighbors_`,
    `radius_`, `neighbors_`, `recall_` and `device_` as `DensityPeaks` does; what a method lacks is None.

    Parameters
    ----------
    scale : bool
        Scale each column to [0, 1] first, as most of the methods' authors do.
    metric : str
        Any metric of `pairwise_distances` but "precomputed".
    metric_params : dict, optional
        The metric's parameters, as for `pairwise_distances`.
    device : str
        Where to compute: "auto", "cpu", "cuda" or "cuda:N".
    n_jobs : int, optional
        The number of CPU threads.
    progress : bool or callable
        True for a bar, or a function of (stage, done, total).
    random_state : int or RandomState, optional
        The seed of whatever is sampled. None is seed 0, so every fit repeats.
    """

    scale: bool = False
    metric: str = "euclidean"
    metric_params: MetricParams = None
    device: str = "auto"
    n_jobs: int | None = None
    progress: bool | Progress = False
    random_state: int | np.random.RandomState | None = None

    def cluster(self, rows: Rows) -> Result:
        """The method itself. At least two of the rows differ."""
        raise NotImplementedError

    def check_options(self) -> None:
        """Raise ValueError for a bad parameter, before any work. Subclasses add to it."""
        check_switch("scale", self.scale)
        if self.metric == "precomputed":
            raise ValueError(
                "The variants need the rows themselves. DensityPeaks takes metric='precomputed'."
            )
        if self.scale and self.metric in ("haversine", "periodic"):
            raise ValueError(f"scale=True would change the angles or periods of metric={self.metric!r}.")

    def neighbors_wanted(self, n_rows: int) -> int:
        """How long the lists of a `graph` must be to spare a fit its search; 0 if the method uses none."""
        return 0

    def prepare(self, backend: Backend, X: Array, *, reset: bool) -> Array:
        """The columns that are clustered. With `reset`, learn from X whatever new rows will need."""
        if not self.scale:
            return X
        if reset:
            self._lowest, highest = (
                backend.to_host(end).astype(float) for end in (X.min(axis=0), X.max(axis=0))
            )
            self._extent = np.where(highest > self._lowest, highest - self._lowest, 1)
        lowest, extent = backend.asarray(self._lowest), backend.asarray(self._extent)
        dtype = X.dtype if reset else np.float64  # new rows may lie far outside
        return map_rows(backend, X, lambda block: (block - lowest) / extent, X.shape[1], dtype)

    def fit(self, X: ArrayLike, y: Any = None, *, graph: Any = None) -> Self:
        """Cluster the rows of X.

        `graph` spares the search if its lists are long enough. Its forms are those of `DensityPeaks.fit`.
        """
        self.check_options()
        refuse_dask(X, type(self).__name__)
        self._check_memory(X)
        for name in public_part(dict(vars(self))):
            delattr(self, name)
        space, table = choose_space(self.metric, self.metric_params), check_points(X, self)
        k = self.neighbors_wanted(len(table))
        with open_backend(self.device, self.n_jobs, self.progress, table, space.metric) as backend:
            prepared = self.prepare(backend, backend.asarray(table), reset=True)
            rows = Rows(backend, space, space.fit(backend, prepared), self._search(k), graph if k else None)
            self._check_rows(rows)
            result = self.cluster(rows) if rows.n_distinct > 1 else _one_cluster(rows)
            self._publish(rows, result, gpu_of(table))
            self._table = prepared.copy()
        self._searchable: list[tuple[Space, Index, Any]] = []  # filled by the first `predict`
        return self

    @in_blocks
    def predict(self, X: ArrayLike) -> Array:
        """Give each new row the label of the nearest fitted row, or -1 if that is far away.

        Far is over three times the radius, and the fitted row's distance to its last neighbour.
        """
        check_is_fitted(self, "labels_")
        table = check_points(X, self, reset=False)
        with open_backend(self.device_, self.n_jobs, self.progress) as backend:
            if not self._searchable:
                space = choose_space(self.metric, self.metric_params)
                points = space.fit(backend, backend.asarray(self._table))
                index = build_index(backend, points, space.metric, self._search(1))
                self._searchable.append((space, index, points.dtype))
            space, index, dtype = self._searchable[0]
            prepared = self.prepare(backend, backend.asarray(table), reset=False)
            if prepared.shape[1] != self._table.shape[1]:
                raise ValueError("The options that shape the columns have changed since the fit. Fit again.")
            queries = space.embed_new(backend, prepared, dtype)
            labels, radii = (backend.asarray(part).take(index.order) for part in (self.labels_, self._radii))
            return move(
                label_new_rows(searching(backend, index), index, labels, radii, queries), gpu_of(table)
            )

    def _state(self) -> dict[str, Any]:
        return {name: value for name, value in super()._state().items() if name != "_searchable"}

    def _restore(self, state: dict[str, Any]) -> None:
        n_rows = len(checked_array(state, "_table", FLOATS, (None, None)))
        require(state["_table"].size, "it has no rows")
        checked_array(state, "labels_", np.int32, (n_rows,))
        checked_array(state, "_radii", FLOATS, (n_rows,), within=(0, np.inf))
        for name in ("_lowest", "_extent") if self.scale else ():
            checked_array(state, name, FLOATS, (state["n_features_in_"],))
        super()._restore({**state, "_searchable": []})

    def _check_options(self) -> None:
        self.check_options()

    def _search(self, k: int) -> Search:
        return Search(seed=self.random_state)

    def _check_memory(self, X: Any) -> None:
        shape: tuple[int, ...] = getattr(X, "shape", ())
        if len(shape) == 2 and shape[0]:
            row_bytes = _ROW_BYTES + self.neighbors_wanted(shape[0]) * (point_type(X).itemsize + 5)
            space = choose_space(self.metric, self.metric_params)
            check_search_memory(X, space, self.device, row_bytes, more_copies=0.5)

    def _check_rows(self, rows: Rows) -> None:
        """Refuse rows that the options do not suit."""

    def _publish(self, rows: Rows, result: Result, home: int | None) -> None:
        """Set the fitted attributes, which go by input row and live where the input did."""
        xp, (labels, centers), decision = rows.xp, result.clusters, result.decision

        def published(values: Array | None) -> Any:
            return None if values is None else move(rows.per_input_row(values), home)

        density, delta, parent = result.density, None, None
        if decision is not None:
            density, delta = decision.density, decision.delta
            parent = xp.where(decision.parent == NO_PARENT, NO_PARENT, rows.order.take(decision.parent))
        self.labels_, self.density_, self.delta_, self.parent_ = map(
            published, (labels, density, delta, parent)
        )
        self.center_indices_, self.n_clusters_ = move(rows.order.take(centers), home), len(centers)
        self.n_neighbors_ = result.n_neighbors or self.neighbors_wanted(len(rows)) or None
        self.radius_, self.neighbors_, self.recall_ = result.radius, rows.route, rows.recall
        self.device_ = rows.backend.device
        radii = xp.full(len(rows), result.radius or 0.0)
        if rows.lists is not None and self.n_neighbors_:
            last = rows.lists.distances[:, : self.n_neighbors_][:, -1]
            radii = xp.maximum(xp.maximum(radii, last), rows.smallest_distance)
        self._radii = rows.per_input_row(radii)


def _one_cluster(rows: Rows) -> Result:
    """Identical rows all hang on the first."""
    xp, first = rows.xp, rows.position[:1]
    parent = xp.where(rows.order == 0, NO_PARENT, first)
    decision = DecisionGraph(xp.ones(len(rows)), rows.order, xp.zeros(len(rows), rows.points.dtype), parent)
    return Result(Clusters(xp.zeros(len(rows), np.int32), first), decision)
