"""Bases for the variants that share options: on lists or a radius, with a count or a rule."""

from dataclasses import field
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from peakwise_kernels import Array, gpu_of, move

from ...neighbors.routes import Search
from ...running import open_backend
from ...saving.checks import FLOATS, checked_array, require
from ...validation import check_count, check_positive
from ..centers import follow_parents, leading_rows, top_centers
from ..checks import RuleParams, check_enough_rows
from ..parents import NO_PARENT, DecisionGraph
from ..rows import Rows
from ..rules.centers import centers_by_rule, check_center_rule
from ..rules.radius import check_radius, radius_by_rule
from .base import Result, Variant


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
