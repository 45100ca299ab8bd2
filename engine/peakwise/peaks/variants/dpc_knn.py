"""DPC-KNN and DPC-KNN-PCA."""

import math
from typing import Any

from peakwise_kernels import Array, Backend

from ...saving.checks import FLOATS, checked_array
from ...validation import check_count, check_switch
from ..centers import assign
from ..checks import check_between
from ..parents import decision_graph
from ..rows import Rows
from ..stages.listing import MOST_NEIGHBORS, mean_squares
from ..stages.projection import principal_axes, project
from .base import Result
from .families import ListVariant, PeakVariant


class DPCKNN(ListVariant, PeakVariant):
    """Density peaks on exp(-mean squared distance to the neighbours) (Du, Ding and Jia, 2016).

    The density depends on the units, so scale the columns. With `pca`, `mean_` and `components_` are fitted.

    Parameters
    ----------
    n_neighbors : int, optional
        The length of neighbour lists. By default 2% of the rows, and at most 100.
    pca : bool
        Cluster the leading principal components.
    variance : float
        The share of the variance that those components must hold.
    """

    n_neighbors: int | None = None
    pca: bool = False
    variance: float = 0.99

    def check_options(self) -> None:
        super().check_options()
        check_count("n_neighbors", self.n_neighbors)
        check_switch("pca", self.pca)
        check_between("variance", self.variance, 0, 1)
        if self.pca and self.metric not in ("euclidean", "sqeuclidean"):
            raise ValueError(f"pca=True moves and turns the rows, which changes metric={self.metric!r}.")

    def neighbors_wanted(self, n_rows: int) -> int:
        usual = min(max(1, math.floor(0.02 * n_rows + 0.5)), MOST_NEIGHBORS)
        return min(int(self.n_neighbors or usual), n_rows - 1)

    def prepare(self, backend: Backend, X: Array, *, reset: bool) -> Array:
        X = super().prepare(backend, X, reset=reset)
        if self.pca and reset:
            self.mean_, self.components_ = principal_axes(backend, X, self.variance)
        return project(backend, X, self.mean_, self.components_) if self.pca else X

    def cluster(self, rows: Rows) -> Result:
        xp, squares = rows.xp, mean_squares(rows, self.neighbors_wanted(len(rows)))
        # The density itself can underflow, so the order and the centres come from its logarithm.
        decision = decision_graph(rows, xp.exp(-squares), order_by=-squares)
        log_gamma = xp.log(xp.maximum(decision.delta.astype(float), 1e-300)) - squares
        relative = decision._replace(density=xp.exp(squares.min() - squares))
        centers = self.choose_centers(rows, relative, gamma=log_gamma)
        return Result(assign(rows, decision.parent, centers), decision)

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        if self.pca:
            checked_array(state, "mean_", FLOATS, (self.n_features_in_,))
            checked_array(state, "components_", FLOATS, (self._table.shape[1], self.n_features_in_))
