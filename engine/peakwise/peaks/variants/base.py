"""What the variants share: checks on the input, the fitted attributes, and `predict`."""

import inspect
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self, dataclass_transform

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClusterMixin
from sklearn.utils.validation import check_is_fitted

from peakwise_kernels import Array, Backend, Index, Progress, gpu_of, move

from ...base import Estimator
from ...blocks.rowwise import in_blocks
from ...distances.choice import MetricParams, choose_space
from ...distances.spaces import Space, map_rows
from ...distributed import refuse_dask
from ...neighbors.routes import Search, build_index, check_search_memory, searching
from ...running import open_backend
from ...saving.checks import FLOATS, checked_array, public_part, require
from ...validation import check_count, check_points, check_positive, check_switch, point_type
from ..center_rules import centers_by_rule, check_center_rule
from ..centers import Clusters, follow_parents, leading_rows, top_centers
from ..checks import RuleParams, check_enough_rows
from ..new_rows import label_new_rows
from ..parents import NO_PARENT, DecisionGraph
from ..radius_rules import check_radius, radius_by_rule
from ..rows import Rows

_ROW_BYTES = 150  # what a fit holds for each row, besides its coordinates and its list
_PARAMETERS = "\n\nParameters\n----------\n"


class Result(NamedTuple):
    """What a variant found, by position."""

    clusters: Clusters  # int32 labels from 0, or -1 for noise, and each label's centre
    decision: DecisionGraph | None = None
    radius: float | None = None
    density: Array | None = None  # where there is no decision graph
    n_neighbors: int | None = None  # where that is not `neighbors_wanted`


def _described_parameters(cls: type) -> dict[str, str]:
    """The entries of the last section of a class's own docstring, by their first lines."""
    entries: dict[str, str] = {}
    for line in inspect.cleandoc(cls.__doc__ or "").partition(_PARAMETERS)[2].splitlines():
        if not line.startswith(" "):
            name = line.partition(" :")[0]
        entries[name] = entries.get(name, "") + line + "\n"
    return entries


@dataclass_transform(eq_default=False, kw_only_default=True, field_specifiers=(field,))
class _Declared(ClusterMixin, Estimator):  # type: ignore[misc]
    """Annotated class attributes become the constructor's parameters. Their descriptions are inherited."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        entries: dict[str, str] = {}
        for ancestor in cls.__mro__[: cls.__mro__.index(_Declared)]:
            entries |= {
                name: text for name, text in _described_parameters(ancestor).items() if name not in entries
            }
        summary = inspect.cleandoc(cls.__doc__ or cls.__name__).partition(_PARAMETERS)[0]
        cls.__doc__ = summary + _PARAMETERS + "".join(entries.values())
        dataclass(cls, eq=False, repr=False, kw_only=True)


class Variant(_Declared):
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


class ListVariant(Variant):
    """A method on neighbour lists whose length it chooses itself, in `neighbors_wanted`.

    Parameters
    ----------
    neighbors : {"auto", "exact", "approximate", "nndescent"}
        How neighbours are searched. "auto" approximates only where an exact search would take long.
    min_recall : float
        The share of the true neighbours that an approximate search must find.
    """

    neighbors: str = "auto"
    min_recall: float = 0.95

    def check_options(self) -> None:
        super().check_options()
        self._search(1).check()

    def _search(self, k: int) -> Search:
        return Search(self.neighbors, max(k, 1), self.min_recall, self.random_state)


class KnnVariant(ListVariant):
    """A method on neighbour lists of a given length.

    Parameters
    ----------
    n_neighbors : int
        The length of neighbour lists, which leave the row itself out.
    """

    n_neighbors: int = 20

    def check_options(self) -> None:
        super().check_options()
        check_count("n_neighbors", self.n_neighbors, optional=False)

    def neighbors_wanted(self, n_rows: int) -> int:
        return min(int(self.n_neighbors), n_rows - 1)


class RadiusVariant(Variant):
    """A method on the pairs within a radius. A subclass writes `cluster_at` in place of `cluster`.

    Parameters
    ----------
    radius : float, "fraction", "knn-spread", "entropy", "gini" or "search"
        The cutoff distance, or the rule that chooses it.
    radius_params : dict, optional
        That rule's parameters.
    """

    radius: float | str = "fraction"
    radius_params: RuleParams = None

    def cluster_at(self, rows: Rows, radius: float) -> Result:
        """The method itself. A search for the radius calls it many times."""
        raise NotImplementedError

    def cluster(self, rows: Rows) -> Result:
        def labels_at(radius: float) -> Array:
            return self.cluster_at(rows, radius).clusters.labels

        radius = radius_by_rule(rows, self.radius, labels_at, **(self.radius_params or {}))
        return self.cluster_at(rows, radius)._replace(radius=radius)

    def check_options(self) -> None:
        super().check_options()
        if not isinstance(self.radius, str):
            check_positive("radius", self.radius)
        check_radius(self.radius, self.radius_params)


class CountedVariant(Variant):
    """A method that can be told the number of clusters.

    Parameters
    ----------
    n_clusters : int, optional
        The number of clusters.
    """

    n_clusters: int | None = field(default=None, kw_only=False)

    def check_options(self) -> None:
        super().check_options()
        check_count("n_clusters", self.n_clusters)

    def required_count(self) -> int:
        """For a method that cannot do without."""
        if self.n_clusters is None:
            raise ValueError(f"{type(self).__name__} cannot find the number of clusters. Give n_clusters.")
        return int(self.n_clusters)

    def _check_rows(self, rows: Rows) -> None:
        check_enough_rows(self.n_clusters, rows.n_distinct, len(rows))


class PeakVariant(CountedVariant):
    """A method whose authors pick the centres off the decision graph by eye.

    Parameters
    ----------
    n_clusters : int, optional
        The number of clusters. Without it, `centers` picks them.
    centers : {"weighted-slope", "box", "slope", "gap", "gev", "chebyshev"}
        The rule that picks the centres when `n_clusters` is not given.
    centers_params : dict, optional
        That rule's parameters.
    """

    centers: str = "weighted-slope"
    centers_params: RuleParams = None

    def check_options(self) -> None:
        super().check_options()
        check_center_rule(self.centers, self.centers_params)

    def choose_centers(self, rows: Rows, decision: DecisionGraph, *, gamma: Array | None = None) -> Array:
        """Positions in `decision`, densest first. `gamma` replaces density * delta when a count is given."""
        if self.n_clusters is not None:
            return top_centers(rows, decision, int(self.n_clusters), gamma=gamma)
        return centers_by_rule(rows, decision, self.centers, **(self.centers_params or {}))


class TreeVariant(PeakVariant):
    """A method whose labels follow `parent_` from the rows with the largest `density_` * `delta_`."""

    def cut(self, n_clusters: int) -> Array:
        """Return the labels for another number of clusters, with no halo, and leave the model as it is."""
        check_is_fitted(self, "labels_")
        check_count("n_clusters", n_clusters, optional=False)
        with open_backend(self.device_, self.n_jobs, False) as backend:
            density, delta, parent = map(backend.asarray, (self.density_, self.delta_, self.parent_))
            rank = backend.rank(density, backend.xp.arange(len(density), dtype=np.int32))
            decision = DecisionGraph(density, rank, delta, parent)
            centers = leading_rows(backend, decision, int(n_clusters))
            return move(follow_parents(backend, parent, centers).labels, gpu_of(self.labels_))

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        shape, rows = self.labels_.shape, np.arange(len(self.labels_))
        density = checked_array(state, "density_", np.float64, shape)
        checked_array(state, "delta_", FLOATS, shape)
        parent = checked_array(state, "parent_", np.int32, shape, within=(NO_PARENT, len(rows) - 1))
        climbs = (density[parent] > density) | (density[parent] == density) & (parent < rows)
        require(
            np.where(parent == NO_PARENT, rows == density.argmax(), climbs).all(), "its parents are no tree"
        )


def _one_cluster(rows: Rows) -> Result:
    """Identical rows all hang on the first."""
    xp, first = rows.xp, rows.position[:1]
    parent = xp.where(rows.order == 0, NO_PARENT, first)
    decision = DecisionGraph(xp.ones(len(rows)), rows.order, xp.zeros(len(rows), rows.points.dtype), parent)
    return Result(Clusters(xp.zeros(len(rows), np.int32), first), decision)
