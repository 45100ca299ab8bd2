"""Density Peaks Advanced."""

import math

from peakwise_kernels import move

from ...validation import check_count, check_positive, check_switch
from ..centers import assign, centers_where
from ..checks import check_between
from ..parents import decision_graph
from ..rows import Rows
from ..stages.adaptive import SHORTEST_REACH, adaptive_density, intrinsic_dimension, keep_significant
from ..stages.listing import MOST_NEIGHBORS
from .base import Result
from .families import ListVariant


class DPA(ListVariant):
    """Keeps the peaks that stand above their saddles by more than the error (d'Errico and others, 2021).

    `density_` is the log of rows per volume. `density_error_` is its error, `dimension_` the dimension that
    was used, and `halo_` the mask of the rows below their cluster's highest saddle.

    Parameters
    ----------
    z : float
        How many errors a peak must stand above a saddle. More gives fewer clusters.
    max_neighbors : int, optional
        The length of the lists from which each row takes what it can use. By default half the rows, to 100.
    dimension : float, optional
        The rows' intrinsic dimension. By default it is estimated, and rounded.
    threshold : float
        The likelihood ratio at which two neighbours' densities count as different. The default is p = 1e-6.
    halo : bool
        Label the halo -1.
    """

    z: float = 1.0
    max_neighbors: int | None = None
    dimension: float | None = None
    threshold: float = 23.928
    halo: bool = False

    def check_options(self) -> None:
        super().check_options()
        check_between("z", self.z, 0, math.inf)
        check_count("max_neighbors", self.max_neighbors)
        if self.max_neighbors is not None and self.max_neighbors <= SHORTEST_REACH:
            raise ValueError(
                f"max_neighbors must be at least {SHORTEST_REACH + 1}, not {self.max_neighbors}."
            )
        if self.dimension is not None:
            check_between("dimension", self.dimension, 0, 1000, ends=False)
        check_positive("threshold", self.threshold)
        check_switch("halo", self.halo)

    def neighbors_wanted(self, n_rows: int) -> int:
        usual = min(max(n_rows // 2, SHORTEST_REACH + 1), MOST_NEIGHBORS)
        return min(int(self.max_neighbors or usual), n_rows - 1)

    def cluster(self, rows: Rows) -> Result:
        if len(rows) <= SHORTEST_REACH + 1:
            raise ValueError(
                f"DPA needs {SHORTEST_REACH + 2} rows to estimate a density, not n_samples={len(rows)}."
            )
        lists = rows.neighbors(self.neighbors_wanted(len(rows)))
        dimension = self.dimension or intrinsic_dimension(rows)
        estimate = adaptive_density(rows, lists, dimension, self.threshold)
        density = estimate.log_density
        decision = decision_graph(rows, density, order_by=density - estimate.error)
        centers = centers_where(
            rows, decision, rows.backend.lists.unrivalled(lists, estimate.reach, decision.rank)
        )
        clusters = assign(rows, decision.parent, centers[rows.xp.argsort(-density[centers], kind="stable")])
        clusters, halo = keep_significant(rows, lists, clusters, estimate, decision.rank, self.z)
        self.dimension_, self.density_error_ = dimension, rows.per_input_row(estimate.error)
        self.halo_ = rows.per_input_row(halo)
        if self.halo:
            clusters.labels[halo] = -1
        return Result(clusters, decision)

    def _publish(self, rows: Rows, result: Result, home: int | None) -> None:
        super()._publish(rows, result, home)
        if rows.n_distinct == 1:
            self.dimension_, self.density_error_ = 0, rows.xp.zeros(len(rows))
            self.halo_ = rows.xp.zeros(len(rows), bool)
        self.density_error_, self.halo_ = move(self.density_error_, home), move(self.halo_, home)
